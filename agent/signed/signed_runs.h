/* The agent's own count of what each signature has run here. DIR/signed/NONCE only ever grows:
 *
 *     run TASK WARRANT FOLDER    before a permit is written; FOLDER is a digest of its real path
 *     void WARRANT               that attempt surely never ran
 *
 * It is apart from work_dir, which sites purge. Only the watcher writes it. */
#ifndef AGENT_SIGNED_SIGNED_RUNS_H
#define AGENT_SIGNED_SIGNED_RUNS_H

#include "berth/model/tasks.h"
#include "signed/verify.h"

/* ERROR_REFUSED if other warrants have used up the runs of one of the TASKS. */
int runbook_check(struct arena *arena, const struct agent *agent,
                  const struct verified_order *verified_order, struct indices tasks,
                  struct error *err);

/* The TASKS are those of the seats of the attempt's FOLDER. */
int runbook_add(struct arena *arena, const struct agent *agent,
                const struct verified_order *verified_order, struct indices tasks,
                const char *folder, struct error *err);

/* Gives back what the warrant has counted, if anything. */
int runbook_void(struct arena *arena, const struct agent *agent,
                 const struct verified_order *verified_order, struct error *err);

/* Whether that task, or with NULL any, was given the folder REAL to run in. */
bool runbook_ran_in(struct arena *arena, const struct agent *agent, const char *nonce,
                    const int64_t *task, const char *real);

/* Removes the books of signatures that expired long ago. */
void runbook_tidy(const struct agent *agent);

#endif
