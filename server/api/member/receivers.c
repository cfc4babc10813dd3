/* Where notifications go: the lab's webhooks, and members' email addresses. */
#include "store/receivers.h"
#include "api/api.h"
#include "core/text/notify_text.h"
#include "db/migrate.h"
#include "notify/mail.h"
#include "notify/webhook.h"
#include "store/outbox.h"
#include "store/users.h"

static int reply_receiver(struct request *req, int status, int64_t id, struct error *err)
{
    struct receiver_view view;

    if (store_receiver_view(req->tx, id, &view, err) < 0)
        return -1;
    return reply_record(req, status, &receiver_view_schema, &view);
}

/* A long poll. The handler's first pass puts a test message into the outbox. Later passes reply
 * once the message has been delivered or has failed. */
static int test_receiver(struct request *req, int64_t id, struct error *err)
{
    struct message test = notify_text_test(req->arena, req->caller.user);
    bool is_first = !req->is_long_poll;
    struct receiver_view view;

    request_watch(req, TOPIC_OUTBOX);
    if (is_first
        && (store_receiver_retry(req->tx, id, err) < 0
            || store_outbox_add(req->tx, TEXTS(format_integer(req->arena, id)), &test, err) < 0))
        return -1;
    if (store_receiver_view(req->tx, id, &view, err) < 0)
        return -1;
    if (view.waiting > 0 && !view.problem && request_can_wait(req))
        return 0;
    return reply_record(req, 200, &receiver_view_schema, &view);
}

/* GET /v1/webhooks */
int api_webhook_list(struct request *req, struct error *err)
{
    struct receiver_views webhooks;

    if (store_webhook_list(req->tx, &webhooks, err) < 0)
        return -1;
    return reply_list(req, &receiver_view_schema, &webhooks);
}

/* POST /v1/webhooks */
int api_webhook_add(struct request *req, struct error *err)
{
    struct new_webhook webhook;
    int64_t user_id = 0, id;
    const char *origin;

    if (request_body(req, &new_webhook_schema, &webhook, err) < 0
        || check_name("a webhook's name", webhook.name, err) < 0
        || webhook_origin(req->arena, webhook.url, &origin, err) < 0
        || check_subjects(webhook.about, err) < 0
        || (webhook.user && store_user_find(req->tx, webhook.user, &user_id, err) < 0)
        || store_webhook_add(req->tx, &webhook, origin, user_id, &id, err) < 0)
        return -1;
    return reply_receiver(req, 201, id, err);
}

/* POST /v1/webhooks/{name} */
int api_webhook_set(struct request *req, struct error *err)
{
    struct webhook_change change;
    const char *origin;
    int64_t id;

    if (store_webhook_find(req->tx, req->parameter, &id, err) < 0
        || request_body(req, &webhook_change_schema, &change, err) < 0
        || check_subjects(change.about, err) < 0
        || store_receiver_set_subjects(req->tx, id, change.about, err) < 0)
        return -1;
    if (change.url
        && (webhook_origin(req->arena, change.url, &origin, err) < 0
            || store_webhook_set_url(req->tx, id, change.url, origin, err) < 0))
        return -1;
    return reply_receiver(req, 200, id, err);
}

/* POST /v1/webhooks/{name}/test */
int api_webhook_test(struct request *req, struct error *err)
{
    int64_t id;

    return store_webhook_find(req->tx, req->parameter, &id, err) < 0 ? -1
                                                                     : test_receiver(req, id, err);
}

/* POST /v1/webhooks/{name}/remove */
int api_webhook_remove(struct request *req, struct error *err)
{
    int64_t id;

    if (store_webhook_find(req->tx, req->parameter, &id, err) < 0
        || store_receiver_remove(req->tx, id, err) < 0)
        return -1;
    return reply_nothing(req);
}

/* The caller's mailbox, or that of the user whom the query names. */
static int find_mailbox(struct request *req, int64_t *user_id, int64_t *id, struct error *err)
{
    const char *name = req->caller.user;

    if (request_query(req, "user", parse_name, &name, err) < 0
        || store_user_find(req->tx, name, user_id, err) < 0
        || require_owner(req, *user_id, "only an admin can see or set someone else's address", err)
               < 0)
        return -1;
    return store_mailbox_find(req->tx, *user_id, id, err);
}

static int require_mailbox(int64_t id, struct error *err)
{
    return id ? 0 : fail(err, ERROR_CONFLICT, "no address is set; give one with `--email ADDRESS`");
}

/* GET /v1/contact */
int api_contact_show(struct request *req, struct error *err)
{
    struct audience audience = { ABOUT_JOBS };
    struct contact contact;
    struct texts receivers;
    int64_t id;

    if (find_mailbox(req, &audience.user_id, &id, err) < 0
        || store_receiver_view(req->tx, id, &contact.mail, err) < 0
        || store_receivers_of(req->tx, audience, &receivers, err) < 0)
        return -1;
    contact.reachable = receivers.count > 0;
    return reply_record(req, 200, &contact_schema, &contact);
}

static int set_address(struct request *req, int64_t user_id, const char *address, int64_t *id,
                       struct error *err)
{
    const char *domains;
    int64_t old = *id;

    *id = 0;
    if (!*address)
        return store_receiver_remove(req->tx, old, err);
    if (check_email(address, err) < 0
        || store_setting_get(req->tx, SETTING_MAIL_DOMAINS, &domains, err) < 0
        || mail_check_domain(req->arena, text_words(req->arena, domains, ","), address, err) < 0)
        return -1;
    return store_mailbox_put(req->tx, user_id, address, id, err);
}

/* POST /v1/contact */
int api_contact_set(struct request *req, struct error *err)
{
    struct contact_change change;
    int64_t user_id, id;

    if (find_mailbox(req, &user_id, &id, err) < 0
        || request_body(req, &contact_change_schema, &change, err) < 0
        || check_subjects(change.about, err) < 0
        || (change.email && set_address(req, user_id, change.email, &id, err) < 0)
        || (change.about.count > 0 && require_mailbox(id, err) < 0)
        || store_receiver_set_subjects(req->tx, id, change.about, err) < 0)
        return -1;
    return api_contact_show(req, err);
}

/* POST /v1/contact/test */
int api_contact_test(struct request *req, struct error *err)
{
    int64_t user_id, id;

    if (find_mailbox(req, &user_id, &id, err) < 0 || require_mailbox(id, err) < 0)
        return -1;
    return test_receiver(req, id, err);
}
