/* Turns the dependencies of sbatch and qsub into ids of Berth's jobs. */
#ifndef CLI_SUBMIT_DEPENDENCIES_H
#define CLI_SUBMIT_DEPENDENCIES_H

#include "client/session.h"
#include "script/header.h"

/* An id on the command line is Berth's. An id in a header may be Berth's or a scheduler's, so it
 * must match exactly one of the member's jobs, by either kind of id. */
int dependencies_resolve(struct session *session, const struct control *control, struct spec *spec,
                         struct error *err);

#endif
