/* --here, --chdir and --from: a job that runs in a folder that is on the cluster already. */
#ifndef CLI_SUBMIT_WORKDIR_H
#define CLI_SUBMIT_WORKDIR_H

#include "client/session.h"
#include "submit/draft.h"

bool runs_in_place(const struct job_settings *settings);

/* Sets the spec's chdir, and the cluster that has that folder; or, for the folder of a job that has
 * yet to run, its policy's `from`. */
int place_resolve(struct session *session, const struct job_settings *settings, struct spec *spec,
                  struct error *err);

#endif
