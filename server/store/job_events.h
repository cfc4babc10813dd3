/* What there is to tell, and the memory of what has been told. */
#ifndef SERVER_STORE_JOB_EVENTS_H
#define SERVER_STORE_JOB_EVENTS_H

#include "core/text/notify_text.h"
#include "db/pool.h"

#define TOPIC_JOB_EVENTS "job_events" /* published by the trigger that adds one */

/* Gives the oldest notice that is ready, and marks it as told. Returns 0 if there is none.
 * The end of a group is ready once all of its tasks have ended. */
int store_job_event_take(struct tx *tx, struct job_event *event, struct error *err);

/* Returns 1, and remembers it, if the alert is to be told now. So that a thing that comes and goes
 * is not told in a loop, a new episode waits until the last alert is a day old. */
int store_alert_raise(struct tx *tx, const struct alert *alert, struct error *err);

/* Agents in use that have been offline for that long. */
int store_silent_agents(struct tx *tx, int64_t silence_s, struct silent_agents *agents,
                        struct error *err);

#endif
