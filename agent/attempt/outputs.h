/* Chooses the files of a job's folder that go back to the server. */
#ifndef AGENT_ATTEMPT_OUTPUTS_H
#define AGENT_ATTEMPT_OUTPUTS_H

#include "berth/os/archive.h"
#include "config/agent.h"

/* At staging, notes in the attempt's FOLDER what may come back later: the real path that `work` is
 * a LINK to, or NULL; and the PATTERNS of the job's spec. */
int harvest_prepare(struct arena *arena, const char *folder, const char *link,
                    struct texts patterns, struct error *err);

/* For files that were staged after the wrapper: what is there now is not the job's own work. */
int harvest_from_now(struct arena *arena, const char *folder, struct error *err);

struct crop {
    const char *root; /* the job's folder, with no link in its path */
    struct members members;
    struct members credentials; /* and files with a secret of the job, for its owner alone */
};

/* Only plain files are taken and no link is followed, so nothing comes from outside the folder that
 * the job was given. Fills in the haul's counts, and what was left out.
 *
 * The small new files are those that the job wrote, less hidden ones and Python's caches. They are
 * not taken from a folder of the user's own, where anyone may have written them. Nor are Berth's or
 * ssh's keys; and with `signers`, nothing is but what the job itself named.
 *
 * What a site's purge has left of the folder is still taken. The copies of the log that a header
 * asks for are masked as the log is. */
int harvest(struct arena *arena, const struct agent *agent, const struct fetch_order *order,
            struct crop *crop, struct haul *haul, struct error *err);

#endif
