/* Where notifications go: webhooks, and members' mailboxes. */
#ifndef SERVER_STORE_RECEIVERS_H
#define SERVER_STORE_RECEIVERS_H

#include "berth/wire/notify.h"
#include "db/pool.h"

#define SETTING_MAIL_DOMAINS "mail_domains" /* with commas between; empty for any */

/* Whom a message concerns. The lab's own webhooks hear of everyone. */
struct audience {
    enum subject about;
    int64_t user_id; /* or 0 */
    bool admins;
};

/* The ids of those that take such a message. A disabled member's take none. */
int store_receivers_of(struct tx *tx, struct audience audience, struct texts *ids,
                       struct error *err);

/* An id of 0 gives an empty view. */
int store_receiver_view(struct tx *tx, int64_t id, struct receiver_view *view, struct error *err);

/* Forgets its failures, so that it is tried at once. */
int store_receiver_retry(struct tx *tx, int64_t id, struct error *err);

/* What still waits for it goes too. */
int store_receiver_remove(struct tx *tx, int64_t id, struct error *err);

/* ORIGIN is what may be shown of the address. USER_ID is 0 for the whole lab. */
int store_webhook_add(struct tx *tx, const struct new_webhook *webhook, const char *origin,
                      int64_t user_id, int64_t *id, struct error *err);
int store_webhook_move(struct tx *tx, int64_t id, const char *url, const char *origin,
                       struct error *err);
int store_webhook_find(struct tx *tx, const char *name, int64_t *id, struct error *err);
int store_webhook_list(struct tx *tx, struct receiver_views *webhooks, struct error *err);

/* ID is 0 if the member has set no address. */
int store_mailbox_find(struct tx *tx, int64_t user_id, int64_t *id, struct error *err);

/* What waits for the old address goes to the new one. */
int store_mailbox_put(struct tx *tx, int64_t user_id, const char *address, int64_t *id,
                      struct error *err);

/* An empty ABOUT changes nothing. */
int store_receiver_choose(struct tx *tx, int64_t id, struct texts about, struct error *err);

#endif
