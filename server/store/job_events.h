/* The sources of notifications: job events, which triggers add; silent agents; and a record of the
 * alerts that have been sent. */
#ifndef SERVER_STORE_JOB_EVENTS_H
#define SERVER_STORE_JOB_EVENTS_H

#include "core/text/notify_text.h"
#include "db/pool.h"

#define TOPIC_JOB_EVENTS "job_events" /* published by the trigger that adds an event */

/* Gives the oldest event that is ready, and marks it as enqueued. Returns 0 if there is none. The
 * end of a group is ready once all of its tasks have ended. */
int store_job_event_take(struct tx *tx, struct job_event *event, struct error *err);

/* Returns 1, and records the alert, if it is to be sent now. An alert is sent once for each episode
 * of its problem. A new episode waits until the last alert is a day old, so that a problem which
 * comes and goes does not flood anyone. */
int store_alert_raise(struct tx *tx, const struct alert *alert, struct error *err);

/* The agents that have been offline for SILENCE_S, except revoked ones and disabled members'. */
int store_silent_agents(struct tx *tx, int64_t silence_s, struct silent_agents *agents,
                        struct error *err);

#endif
