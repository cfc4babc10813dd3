/* Runs one job on each cluster, where there is network. */
#ifndef CLI_SUBMIT_EVERYWHERE_H
#define CLI_SUBMIT_EVERYWHERE_H

#include "submit/draft.h"

/* Submits the draft, which must have needs.prepare set, to each of its clusters, or to each that
 * serves the user, and prints the jobs' logs. A cluster that refuses its job does not stop the
 * others. Returns 0 if all succeeded, and else 1. */
int prepare_everywhere(struct session *session, struct draft *draft, bool is_dry_run,
                       struct error *err);

#endif
