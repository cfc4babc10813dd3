#include "store/outbox.h"

#include "db/pubsub.h"
#include "store/vault.h"

#define RECORD struct message
static const struct schema message_schema = SCHEMA(FIELD(headline), FIELD(name), FIELD(body));
#undef RECORD

#define RECORD struct delivery
static const struct schema delivery_schema =
    SCHEMA(FIELD(id), FIELD(receiver_id), FIELD(webhook), FIELD(user), FIELD(address),
           FIELD(failures), RECORD_FIELD(message, message_schema), TIME_FIELD(created_at));
#undef RECORD

int store_outbox_add(struct tx *tx, struct texts receivers, const struct message *message,
                     struct error *err)
{
    struct query add = QUERY("INSERT INTO outbox (receiver_id, headline, name, body)"
                             " SELECT unnest(string_to_array($1, ','))::bigint, $2, $3, $4",
                             TEXT(texts_join(tx->arena, receivers, ",")), TEXT(message->headline),
                             TEXT(message->name), TEXT(message->body));

    return db_exec(tx, add, err) < 0 ? -1 : pubsub_publish(tx, TOPIC_OUTBOX, err);
}

int store_delivery_claim(struct tx *tx, int64_t lease_s, struct delivery *delivery,
                         struct error *err)
{
    struct query due =
        QUERY("SELECT id FROM receivers r WHERE greatest(due_at, leased_until) <= now()"
              " AND (SELECT true FROM outbox WHERE receiver_id = r.id LIMIT 1)"
              " ORDER BY due_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED");
    int64_t id;
    int found = db_int(tx, due, &id, err);

    /* A second statement, so that it does not pick a message that another server has just
     * delivered. */
    struct query lease =
        QUERY("UPDATE receivers r SET leased_until = now() + $2 * interval '1 second',"
              " due_at = now() + $2 * interval '1 second'"
              " FROM (SELECT * FROM outbox WHERE receiver_id = $1 ORDER BY refusals, id LIMIT 1) o"
              " WHERE r.id = $1 RETURNING o.id, receiver_id, r.name AS webhook, address, failures,"
              " (SELECT name FROM users WHERE id = user_id) AS user, to_json(o) AS message,"
              " created_at",
              INT(id), INT(lease_s));

    if (found > 0)
        found = db_row(tx, lease, &delivery_schema, delivery, err);
    if (found > 0 && delivery->webhook)
        delivery->address = vault_decrypt(tx, VAULT_WEBHOOK, id, delivery->address);
    return found;
}

/* The receiver's row is locked before the message's, as when a receiver is removed, so that the two
 * cannot deadlock. */

int store_delivery_done(struct tx *tx, const struct delivery *delivery, int64_t pause_s,
                        struct error *err)
{
    struct query release =
        QUERY("UPDATE receivers SET leased_until = NULL, failures = 0,"
              " due_at = now() + $2 * interval '1 second',"
              " problem = NULL, delivered = delivered + 1, delivered_at = now() WHERE id = $1",
              INT(delivery->receiver_id), INT(pause_s));

    if (db_exec(tx, release, err) < 0
        || db_exec(tx, QUERY("DELETE FROM outbox WHERE id = $1", INT(delivery->id)), err) < 0)
        return -1;
    return pubsub_publish(tx, TOPIC_OUTBOX, err);
}

int store_delivery_failed(struct tx *tx, const struct delivery *delivery,
                          const struct error *problem, int64_t pause_s, struct error *err)
{
    /* If due_at has changed during the lease, someone has asked for a new try, perhaps at a new
     * address. This failure must then not postpone that try. */
    struct query postpone =
        QUERY("UPDATE receivers SET failures = failures + 1, problem = $2,"
              " due_at = now() + $3 * interval '1 second' WHERE id = $1 AND due_at = leased_until",
              INT(delivery->receiver_id), TEXT(problem->text), INT(pause_s));
    struct query release =
        QUERY("UPDATE receivers SET leased_until = NULL WHERE id = $1", INT(delivery->receiver_id));
    struct query count_refusal =
        QUERY("UPDATE outbox SET refusals = refusals + 1 WHERE id = $1", INT(delivery->id));

    if (db_exec(tx, postpone, err) < 0 || db_exec(tx, release, err) < 0
        || (problem->kind == ERROR_REFUSED && db_exec(tx, count_refusal, err) < 0))
        return -1;
    return pubsub_publish(tx, TOPIC_OUTBOX, err);
}
