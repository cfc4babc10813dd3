/* Chooses the files of a job's folder that go back to the server. */
#ifndef AGENT_ATTEMPT_OUTPUTS_H
#define AGENT_ATTEMPT_OUTPUTS_H

#include "berth/os/archive.h"
#include "config/agent.h"
#include "files/written.h"

/* At staging, for an attempt whose `work` is a LINK to that real path: notes in its FOLDER what may
 * come back later. The PATTERNS are those of the job's spec. */
int harvest_prepare(struct arena *arena, const char *folder, const char *link,
                    struct texts patterns, struct error *err);

/* The folder that a fetch is about. */
struct job_files {
    const char *folder, *seat; /* of the attempt */
    bool is_copy; /* and not a folder of the user's own, of which `written` has no files */
    struct written written;
};

/* Refuses a folder that leads elsewhere than the job was given. Berth's and ssh's keys are not
 * listed. With `signers`, nothing of a user's own folder is, but what the job itself named. */
int job_files_open(struct arena *arena, const struct agent *agent, const struct fetch_order *order,
                   struct job_files *files, struct fetch_result *fetched, struct error *err);

struct crop {
    struct manifest files;
    struct members credentials; /* and files with a secret of the job, for its owner alone */
};

/* Takes what the patterns name, and then for results the small files that the job wrote. Only plain
 * files are taken. Fills in the haul's counts, what is left out, and what is missing.
 *
 * The copies of the log that a header asks for are masked as the log is. */
int harvest(struct arena *arena, const struct agent *agent, const struct fetch_order *order,
            const struct job_files *files, struct crop *crop, struct fetch_result *fetched,
            struct error *err);

#endif
