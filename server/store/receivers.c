#include "store/receivers.h"

#include "berth/base/limits.h"
#include "db/pubsub.h"
#include "store/outbox.h"
#include "store/vault.h"

#define VIEWS                                                                                      \
    "SELECT r.name, u.name AS user, shown AS address, about, delivered, delivered_at, problem,"    \
    " (SELECT count(*) FROM outbox WHERE receiver_id = r.id) AS waiting"                           \
    " FROM receivers r LEFT JOIN users u ON u.id = user_id"

int store_receivers_of(struct tx *tx, struct audience audience, struct texts *ids,
                       struct error *err)
{
    struct query query =
        QUERY("SELECT r.id FROM receivers r LEFT JOIN users u ON u.id = user_id WHERE about ? $1"
              " AND (user_id IS NULL OR NOT disabled AND (user_id = $2 OR admin AND $3))",
              TEXT(subject_names[audience.about]), INT(audience.user_id), BOOL(audience.admins));

    return db_texts(tx, query, ids, err);
}

int store_receiver_view(struct tx *tx, int64_t id, struct receiver_view *view, struct error *err)
{
    return db_row(tx, QUERY(VIEWS " WHERE r.id = $1", INT(id)), &receiver_view_schema, view, err);
}

int store_receiver_retry(struct tx *tx, int64_t id, struct error *err)
{
    struct query retry = QUERY(
        "UPDATE receivers SET due_at = now(), failures = 0, problem = NULL WHERE id = $1", INT(id));

    return db_exec(tx, retry, err) < 0 ? -1 : pubsub_publish(tx, TOPIC_OUTBOX, err);
}

int store_receiver_remove(struct tx *tx, int64_t id, struct error *err)
{
    return db_exec(tx, QUERY("DELETE FROM receivers WHERE id = $1", INT(id)), err);
}

int store_receiver_set_subjects(struct tx *tx, int64_t id, struct texts about, struct error *err)
{
    struct query update = QUERY("UPDATE receivers SET about = $2 WHERE id = $1", INT(id),
                                TEXT(texts_write(tx->arena, about)));

    return about.count > 0 ? db_exec(tx, update, err) : 0;
}

int store_webhook_add(struct tx *tx, const struct new_webhook *webhook, const char *origin,
                      int64_t user_id, int64_t *id, struct error *err)
{
    struct query add = QUERY("INSERT INTO receivers (name, user_id, address, shown)"
                             " VALUES ($1, $2, '', '') ON CONFLICT DO NOTHING RETURNING id",
                             TEXT(webhook->name), ID(user_id));
    int64_t count;

    if (db_int(tx, add, id, err) < 0
        || db_int(tx, QUERY("SELECT count(name) FROM receivers"), &count, err) < 0)
        return -1;
    if (!*id)
        return fail(err, ERROR_CONFLICT,
                    "the lab already has a webhook %s; `berth webhook set %s` changes its address",
                    webhook->name, webhook->name);
    if (count > LIMIT_WEBHOOKS)
        return fail(err, ERROR_REFUSED, "a lab can have at most %d webhooks; remove one first",
                    LIMIT_WEBHOOKS);
    if (store_webhook_set_url(tx, *id, webhook->url, origin, err) < 0)
        return -1;
    return store_receiver_set_subjects(tx, *id, webhook->about, err);
}

int store_webhook_set_url(struct tx *tx, int64_t id, const char *url, const char *origin,
                          struct error *err)
{
    const char *stored;

    if (vault_encrypt(tx, VAULT_WEBHOOK, id, bytes_of(url), &stored, err) < 0)
        return -1;
    struct query update = QUERY("UPDATE receivers SET address = $2, shown = $3 WHERE id = $1",
                                INT(id), TEXT(stored), TEXT(origin));

    return db_exec(tx, update, err) < 0 ? -1 : store_receiver_retry(tx, id, err);
}

int store_webhook_find(struct tx *tx, const char *name, int64_t *id, struct error *err)
{
    int found = db_int(
        tx, QUERY("SELECT id FROM receivers WHERE lower(name) = lower($1)", TEXT(name)), id, err);

    if (found == 0)
        return fail(err, ERROR_NOT_FOUND, "the lab has no webhook %.80s; see `berth webhook ls`",
                    name);
    return found;
}

int store_webhook_list(struct tx *tx, struct receiver_views *webhooks, struct error *err)
{
    return db_rows(tx, QUERY(VIEWS " WHERE r.name IS NOT NULL ORDER BY r.name"),
                   &receiver_view_schema, webhooks, err);
}

int store_mailbox_find(struct tx *tx, int64_t user_id, int64_t *id, struct error *err)
{
    return db_int(
        tx, QUERY("SELECT id FROM receivers WHERE user_id = $1 AND name IS NULL", INT(user_id)), id,
        err);
}

int store_mailbox_put(struct tx *tx, int64_t user_id, const char *address, int64_t *id,
                      struct error *err)
{
    struct query put = QUERY("INSERT INTO receivers (user_id, address, shown) VALUES ($1, $2, $2)"
                             " ON CONFLICT (user_id) WHERE name IS NULL"
                             " DO UPDATE SET address = $2, shown = $2 RETURNING id",
                             INT(user_id), TEXT(address));

    return db_int(tx, put, id, err) < 0 ? -1 : store_receiver_retry(tx, *id, err);
}
