/* The options of qsub, as TORQUE and PBS Pro read them. Which of the two a header was written for
 * is guessed from the options that it uses. */
#ifndef CLI_SCRIPT_QSUB_H
#define CLI_SCRIPT_QSUB_H

#include "script/request.h"

extern const struct syntax qsub_syntax;

/* Reads the DIRECTIVES into REQUEST. An error quotes the faulty line. */
int qsub_read(struct arena *arena, struct directives directives, struct request *request,
              struct error *err);

#endif
