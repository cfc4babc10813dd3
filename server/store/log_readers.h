/* Tells agents which logs somebody reads. To spare its file system, an agent looks at any other log
 * only a few times a minute. */
#ifndef SERVER_STORE_LOG_READERS_H
#define SERVER_STORE_LOG_READERS_H

#include "db/pool.h"

/* Has the agent of a running job send its log as it grows, for at least the next long poll. */
int store_log_follow(struct tx *tx, int64_t job_id, struct error *err);

/* Asks the agent of a running job for the rest of its log, unless the agent has answered that
 * within the last second. Returns 1 while an answer is to come. */
int store_log_ask(struct tx *tx, int64_t job_id, struct error *err);

/* Records the agent's answer, and wakes the requests that wait for it. */
int store_log_is_current(struct tx *tx, const char *attempt_id, struct error *err);

#endif
