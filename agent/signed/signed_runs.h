/* The agent's own count of what each signature has run here. The file DIR/signed/NONCE only grows:
 *
 *     run TASK ID FOLDER    before a permit is written; FOLDER is a digest of its real path
 *     void ID               that attempt surely never ran
 *
 * ID is that of a verified order. The file is outside work_dir, which sites purge. Only the watch
 * loop writes it. */
#ifndef AGENT_SIGNED_SIGNED_RUNS_H
#define AGENT_SIGNED_SIGNED_RUNS_H

#include "berth/model/tasks.h"
#include "signed/verify.h"

/* ERROR_REFUSED if other verified orders have used up the runs of one of the TASKS. */
int signed_runs_check(struct arena *arena, const struct agent *agent,
                      const struct verified_order *verified_order, struct indices tasks,
                      struct error *err);

/* Counts a run of each of the TASKS, which are in the order of the seats in the attempt's
 * FOLDER. */
int signed_runs_add(struct arena *arena, const struct agent *agent,
                    const struct verified_order *verified_order, struct indices tasks,
                    const char *folder, struct error *err);

/* Gives back the runs that were counted for this verified order, if any. */
int signed_runs_void(struct arena *arena, const struct agent *agent,
                     const struct verified_order *verified_order, struct error *err);

/* Whether TASK, or with NULL any task of that signature, was given the folder REAL to run in. */
bool signed_runs_ran_in(struct arena *arena, const struct agent *agent, const char *nonce,
                        const int64_t *task, const char *real);

/* Removes the files of signatures that expired long ago. */
void signed_runs_tidy(const struct agent *agent);

#endif
