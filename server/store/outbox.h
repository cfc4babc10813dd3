/* The outbox: notifications that have not been delivered yet. */
#ifndef SERVER_STORE_OUTBOX_H
#define SERVER_STORE_OUTBOX_H

#include "core/text/message.h"
#include "db/pool.h"

#define TOPIC_OUTBOX "outbox" /* a message was added, delivered or put off */

/* Adds a copy of the message for each of RECEIVERS, which are ids. */
int store_outbox_add(struct tx *tx, struct texts receivers, const struct message *message,
                     struct error *err);

/* Leases a receiver that is due, and gives its next message. Returns 0 if there is none. While the
 * lease lasts, no server sends anything else to that receiver. A webhook's address is NULL if the
 * key that encrypted it is lost. */
int store_delivery_claim(struct tx *tx, int64_t lease_s, struct delivery *delivery,
                         struct error *err);

/* These end the lease, and leave the receiver alone for PAUSE_S. After a PROBLEM that is
 * ERROR_REFUSED, the message goes behind the receiver's other messages. */
int store_delivery_done(struct tx *tx, const struct delivery *delivery, int64_t pause_s,
                        struct error *err);
int store_delivery_failed(struct tx *tx, const struct delivery *delivery,
                          const struct error *problem, int64_t pause_s, struct error *err);

#endif
