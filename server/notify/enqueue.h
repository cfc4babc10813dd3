/* Fills the outbox: with the notices of jobs as they come, and with the alerts that it looks for.
 */
#ifndef SERVER_NOTIFY_ENQUEUE_H
#define SERVER_NOTIFY_ENQUEUE_H

#include "db/pubsub.h"

/* An agent that has been offline for SILENCE_S is silent. The arena stops the thread. */
void herald_start(struct arena *arena, struct db *db, struct pubsub *pubsub, int64_t silence_s);

#endif
