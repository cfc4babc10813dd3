/* Empties the outbox. Each receiver gets one message at a time, from a thread of its own, so one
 * that hangs holds up no other. */
#ifndef SERVER_NOTIFY_DELIVER_H
#define SERVER_NOTIFY_DELIVER_H

#include "db/pubsub.h"
#include "notify/mail.h"

/* The arena stops it, once the messages that are under way have been settled. */
void postman_start(struct arena *arena, struct db *db, struct pubsub *pubsub,
                   const struct mailer *mailer);

#endif
