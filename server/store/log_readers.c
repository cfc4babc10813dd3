#include "store/log_readers.h"

#include "berth/base/limits.h"
#include "db/pubsub.h"
#include "store/orders.h"

#define FOLLOW_S (2 * LIMIT_WAIT_S + 10)

struct readers {
    const char *attempt_id;
    int64_t agent_id;
    bool is_followed, is_asked, is_current;
};

#define RECORD struct readers
static const struct schema readers_schema = SCHEMA(
    FIELD(attempt_id), FIELD(agent_id), FIELD(is_followed), FIELD(is_asked), FIELD(is_current));
#undef RECORD

/* Returns 0 unless the job runs, and its agent is online. */
static int load(struct tx *tx, int64_t job_id, struct readers *readers, struct error *err)
{
    struct query query = QUERY(
        "SELECT attempt_id, a.id AS agent_id, log_is_asked AS is_asked,"
        " log_followed_until > now() + $2 * interval '1 second' AS is_followed,"
        " log_current_at > now() - interval '1 second' AS is_current"
        " FROM jobs j JOIN attempts t ON attempt_id = permit JOIN agents a ON a.id = t.agent_id"
        " WHERE j.id = $1 AND j.state = 'running' AND online(a)",
        INT(job_id), INT(FOLLOW_S / 2));

    return db_row(tx, query, &readers_schema, readers, err);
}

static int change_order(struct tx *tx, const struct readers *readers, struct query update,
                        struct error *err)
{
    if (db_lock(tx, err) < 0 || db_queue(tx, update, err) < 0)
        return -1;
    return store_order_changed(tx, readers->agent_id, readers->attempt_id, err);
}

int store_log_follow(struct tx *tx, int64_t job_id, struct error *err)
{
    struct readers readers;
    int runs = load(tx, job_id, &readers, err);

    if (runs <= 0 || readers.is_followed)
        return MIN(runs, 0);
    return change_order(tx, &readers,
                        QUERY("UPDATE attempts SET log_followed_until = now() + $2 * interval"
                              " '1 second' WHERE attempt_id = $1",
                              TEXT(readers.attempt_id), INT(FOLLOW_S)),
                        err);
}

int store_log_ask(struct tx *tx, int64_t job_id, struct error *err)
{
    struct readers readers;
    int runs = load(tx, job_id, &readers, err);

    if (runs <= 0 || readers.is_current)
        return MIN(runs, 0);
    struct query ask = QUERY("UPDATE attempts SET log_is_asked = true WHERE attempt_id = $1",
                             TEXT(readers.attempt_id));

    return !readers.is_asked && change_order(tx, &readers, ask, err) < 0 ? -1 : 1;
}

int store_log_is_current(struct tx *tx, const char *attempt_id, struct error *err)
{
    struct query answer =
        QUERY("WITH answered AS (UPDATE attempts SET log_is_asked = false, log_current_at = now()"
              "  WHERE attempt_id = $1) SELECT job_id FROM seats WHERE attempt = $1",
              TEXT(attempt_id));
    struct texts job_ids;
    int64_t job_id;

    if (db_texts(tx, answer, &job_ids, err) < 0)
        return -1;
    FOR_EACH (text, job_ids)
        if (read_integer(*text, &job_id)
            && pubsub_publish(tx, topic_of_job(tx->arena, job_id), err) < 0)
            return -1;
    return 0;
}
