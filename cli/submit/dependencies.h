/* From the dependencies of sbatch and qsub to Berth's own ids. */
#ifndef CLI_SUBMIT_DEPENDENCIES_H
#define CLI_SUBMIT_DEPENDENCIES_H

#include "client/session.h"
#include "script/header.h"

/* An id on a command line is Berth's. One in a header may have been written for either, so it must
 * match exactly one of the member's jobs, by Berth's id or by its scheduler's. */
int dependencies_resolve(struct session *session, const struct course *course, struct spec *spec,
                         struct error *err);

#endif
