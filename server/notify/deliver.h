/* Sends the messages in the outbox. Each receiver gets one message at a time, from a thread of its
 * own, so a receiver that hangs delays no other. */
#ifndef SERVER_NOTIFY_DELIVER_H
#define SERVER_NOTIFY_DELIVER_H

#include "db/pool.h"
#include "notify/mail.h"

/* Freeing the arena waits for the messages that are being sent. */
struct deliveries *deliveries_open(struct arena *arena, struct db *db, const struct mailer *mailer);

/* Leases the next receiver that has a message due, and starts a thread that sends the message
 * outside any transaction. Returns 0 if none is due. Only one thread may call this. */
int deliveries_start_next(struct deliveries *deliveries, struct error *err);

#endif
