#include "store/orders.h"

#include "berth/base/limits.h"
#include "db/pubsub.h"

/* The agent stages a job with more files or bytes than this in a separate thread, so that it delays
 * no small job. */
#define LARGE_JOB_FILES 2000
#define LARGE_JOB_BYTES (16 * MIB)

int store_orders_changed(struct tx *tx, int64_t id, struct error *err)
{
    if (db_queue(tx, QUERY("UPDATE agents SET version = version + 1 WHERE id = $1", INT(id)), err)
        < 0)
        return -1;
    return pubsub_publish(tx, topic_of_agent(tx->arena, id), err);
}

int store_order_changed(struct tx *tx, int64_t agent_id, const char *attempt_id, struct error *err)
{
    struct query mark =
        QUERY("WITH raised AS (UPDATE agents SET version = version + 1 WHERE id = $1"
              "  RETURNING version)"
              " UPDATE attempts SET order_version = version FROM raised WHERE attempt_id = $2",
              INT(agent_id), TEXT(attempt_id));

    if (db_queue(tx, mark, err) < 0)
        return -1;
    return pubsub_publish(tx, topic_of_agent(tx->arena, agent_id), err);
}

int store_orders_changed_for(struct tx *tx, struct texts ids, struct error *err)
{
    int64_t id;

    FOR_EACH (text, ids)
        if (read_integer(*text, &id) && store_orders_changed(tx, id, err) < 0)
            return -1;
    return 0;
}

int store_orders_changed_by(struct tx *tx, struct query statement, struct error *err)
{
    struct texts ids;

    return db_texts(tx, statement, &ids, err) < 0 ? -1 : store_orders_changed_for(tx, ids, err);
}

int store_orders_unsent(struct tx *tx, int64_t id, struct texts *attempt_ids, struct error *err)
{
    struct query query =
        QUERY("SELECT attempt_id FROM attempts WHERE agent_id = $1 AND stage <> 'ended'"
              " AND NOT handed_over ORDER BY job_id",
              INT(id));

    return db_texts(tx, query, attempt_ids, err);
}

static int load_page(struct tx *tx, int64_t id, const struct poll *poll, struct orders *orders,
                     struct error *err)
{
    /* A group's attempt can run any pooled task, so it has no task or tries of its own, and takes
     * the pinned folder that the pooled tasks share. A job that is resumed by the agent of its last
     * run gets that run's folder as its pinned folder. */
    struct query query = QUERY(
        "WITH changed AS MATERIALIZED (SELECT attempt_id FROM attempts"
        "  WHERE agent_id = $1 AND order_version > $4 AND stage <> 'ended' AND handed_over)"
        " SELECT attempt_id, job_id, want, rival, offer, shape, seats, seats IS NOT NULL AS permit,"
        " stage <> 'assigned' AS submitted, j.group_id AS group, pack,"
        " json_build_object('user', (SELECT name FROM users WHERE id = j.user_id),"
        "  'name', coalesce(g.name, j.name), 'project', project, 'private', private,"
        "  'submitted_ms', milliseconds(submitted_at)) AS job_summary,"
        " CASE WHEN g.id IS NULL THEN task END AS task,"
        " CASE WHEN g.id IS NULL THEN retries + resumes END AS tries,"
        " CASE WHEN g.id IS NULL THEN coalesce(pinned_folder, (SELECT coalesce(s.folder, p.folder)"
        "   FROM fetches f JOIN seats s ON (s.attempt, number) = (f.attempt, seat)"
        "   JOIN attempts p ON p.attempt_id = f.attempt"
        "   WHERE for_job = j.id AND s.job_id = j.id AND p.agent_id = $1))"
        "  WHEN in_place THEN"
        "   (SELECT pinned_folder FROM jobs WHERE group_id = g.id AND pooled LIMIT 1)"
        "  END AS pinned_folder, in_place,"
        " g.id IS NULL AND resumes > 0 AS resumed, has_inputs,"
        " " JOB_DATA_VERSIONS " AS data,"
        " has_inputs OR code_files > $2 OR code_bytes > $3 AS is_large,"
        " milliseconds(t.created_at) AS placed_ms, milliseconds(log_followed_until)"
        "  AS followed_until_ms, CASE WHEN log_is_asked THEN order_version END AS log_request"
        " FROM (SELECT * FROM changed WHERE attempt_id > $5 ORDER BY 1 LIMIT $6) page"
        " JOIN attempts t USING (attempt_id) JOIN jobs j ON j.id = job_id LEFT JOIN groups g ON "
        "g.id = t.group_id,"
        " LATERAL (SELECT json_agg(json_build_object('job_id', s.job_id, 'task', k.task,"
        "  'stop', stop) ORDER BY number) AS seats FROM seats s JOIN jobs k ON k.id = s.job_id"
        "  WHERE attempt = attempt_id) seated,"
        " LATERAL (SELECT g.id IS NULL AND resumes > 0"
        "  OR EXISTS (SELECT FROM follows f WHERE f.job_id = link_id(j.id)) AS has_inputs) chain"
        " ORDER BY attempt_id",
        INT(id), INT(LARGE_JOB_FILES), INT(LARGE_JOB_BYTES), INT(poll->since),
        TEXT(text_or(poll->after, "")), INT(ORDERS_PER_PAGE));

    return db_rows(tx, query, &order_schema, &orders->orders, err);
}

int store_orders_load(struct tx *tx, int64_t id, const struct poll *poll, struct orders *orders,
                      struct error *err)
{
    struct query version = QUERY("SELECT version FROM agents WHERE id = $1", INT(id));
    struct query dropped =
        QUERY("SELECT attempt_id FROM attempts WHERE agent_id = $1 AND order_version > $2"
              " AND stage = 'ended'",
              INT(id), INT(poll->since));
    struct query count = QUERY(
        "SELECT count(*) FROM attempts WHERE agent_id = $1 AND stage <> 'ended' AND handed_over",
        INT(id));

    if (db_int(tx, version, &orders->version, err) < 0 || load_page(tx, id, poll, orders, err) < 0)
        return -1;
    if (orders->orders.count == ORDERS_PER_PAGE) {
        orders->next = LIST_LAST(orders->orders)->attempt_id;
        return 0;
    }
    if (poll->since > 0 && db_texts(tx, dropped, &orders->dropped, err) < 0)
        return -1;
    return db_int(tx, count, &orders->count, err);
}
