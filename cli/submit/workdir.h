/* Where a job's files come from: a folder that is on the cluster already, or earlier jobs. */
#ifndef CLI_SUBMIT_WORKDIR_H
#define CLI_SUBMIT_WORKDIR_H

#include "berth/wire/views.h"
#include "client/session.h"
#include "submit/draft.h"

/* Whether --here or --chdir was given, so that no folder is uploaded. */
bool runs_in_place(const struct job_settings *settings);

/* For --here, sets the spec's chdir and the cluster that has that folder. Also adds the jobs that
 * --from and --take name to the spec's policy. */
int workdir_resolve(struct session *session, const struct job_settings *settings, struct spec *spec,
                    struct error *err);

/* The jobs and groups whose files a job with this POLICY takes. */
struct references chain_ids(struct arena *arena, const struct policy *policy);

/* Returns 1 if one of the jobs of chain_ids() has a tar archive as its snapshot. The paths in such
 * an archive are relative to the folder that the job was sent from, and not to the top of the work
 * tree. */
int chain_has_archive(struct session *session, const struct policy *policy, struct error *err);

/* Who sent a job or group, and how far it has got. */
struct job_outline {
    const char *user;
    enum job_state state;
    bool has_started;
};

int outline_fetch(struct session *session, struct reference id, struct job_outline *outline,
                  struct error *err);

#endif
