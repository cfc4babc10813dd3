/* The options of qsub, as TORQUE and PBS Pro read them. The lines themselves tell which of the
 * two they were written for. */
#ifndef CLI_SCRIPT_QSUB_H
#define CLI_SCRIPT_QSUB_H

#include "script/request.h"

extern const struct syntax qsub_syntax;

int qsub_read(struct arena *arena, struct directives directives, struct request *request,
              struct error *err);

#endif
