/* Removes what old attempts left under work_dir. By default that is only what can be made again:
 *
 *     the folder of an attempt that never ran     after a week
 *     the job's files in such a folder            within the hour
 *     the pieces in the cache                     after a week without use
 *     a closed gate                               after a year, when no duplicate can be queued
 *     an attempt's secrets                        once the agent no longer follows the attempt
 *
 * The folder of a job that ran goes only if the profile has `keep`, and nothing in it has changed
 * for that long, and it is not in use. */
#ifndef AGENT_ATTEMPT_TIDY_H
#define AGENT_ATTEMPT_TIDY_H

#include "attempt/outputs.h"
#include "config/agent.h"

/* What keeps a folder from being removed, besides the attempts that this agent follows. */
struct folder_use {
    struct texts attempt_ids; /* the attempts whose folders the server needs */
    struct texts paths;       /* the folders that the account's unfinished direct jobs came from */
};

/* For a job that has ended for good, once its results have been sent: removes the files that the
 * job left unchanged, and the attempt's working files that nothing reads any more. */
void tidy_ended(struct arena *arena, const struct agent *agent, const struct fetch_order *order,
                const struct job_files *files);

/* For `berth clean`. tidy_remove_seat() removes a job's folder with all that the job wrote.
 * tidy_cache_now() removes from the cache what no job needs. */
int tidy_remove_seat(struct arena *arena, const struct agent *agent,
                     const struct fetch_order *order, struct error *err);
void tidy_cache_now(struct arena *arena, const struct agent *agent);

/* Returns how many attempts' folders there were. EXPIRED gets the attempt ids of the folders that
 * it removed. */
int64_t tidy_work_dir(struct arena *arena, const struct agent *agent, struct folder_use use,
                      struct texts *expired);

#endif
