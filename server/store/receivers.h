/* Receivers, where notifications go: webhooks, and members' email addresses (mailboxes). */
#ifndef SERVER_STORE_RECEIVERS_H
#define SERVER_STORE_RECEIVERS_H

#include "berth/wire/notify.h"
#include "db/pool.h"

#define SETTING_MAIL_DOMAINS "mail_domains" /* with commas between; empty for any */

/* Whom a message concerns. A webhook for the whole lab is in every audience. */
struct audience {
    enum subject about;
    int64_t user_id; /* or 0 */
    bool admins;
};

/* The receivers in the audience that have chosen its subject, except those of disabled members. */
int store_receivers_of(struct tx *tx, struct audience audience, struct texts *ids,
                       struct error *err);

/* An id of 0 gives an empty view. */
int store_receiver_view(struct tx *tx, int64_t id, struct receiver_view *view, struct error *err);

/* Forgets the receiver's failures, so that its next message is tried at once. */
int store_receiver_retry(struct tx *tx, int64_t id, struct error *err);

/* Also deletes the receiver's messages in the outbox. */
int store_receiver_remove(struct tx *tx, int64_t id, struct error *err);

/* ORIGIN is what may be shown of the address. USER_ID is 0 for the whole lab. */
int store_webhook_add(struct tx *tx, const struct new_webhook *webhook, const char *origin,
                      int64_t user_id, int64_t *id, struct error *err);
int store_webhook_set_url(struct tx *tx, int64_t id, const char *url, const char *origin,
                          struct error *err);
int store_webhook_find(struct tx *tx, const char *name, int64_t *id, struct error *err);
int store_webhook_list(struct tx *tx, struct receiver_views *webhooks, struct error *err);

/* ID is 0 if the member has set no address. */
int store_mailbox_find(struct tx *tx, int64_t user_id, int64_t *id, struct error *err);

/* Messages that wait for the old address go to the new address. */
int store_mailbox_put(struct tx *tx, int64_t user_id, const char *address, int64_t *id,
                      struct error *err);

/* Sets the subjects that the receiver gets messages about. An empty ABOUT changes nothing. */
int store_receiver_set_subjects(struct tx *tx, int64_t id, struct texts about, struct error *err);

#endif
