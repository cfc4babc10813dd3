#include "store/metrics.h"

#include "db/migrate.h"
#include "store/access.h"

#define SETTING_SCRAPER "scraper" /* the digest of the scraper's token */

#define RECORD struct sample
static const struct schema sample_schema = SCHEMA(FIELD(labels), FIELD(value));
#undef RECORD

/* Both arguments are SQL: the sample's number, and its labels as name, value, name, value... */
#define SAMPLE(value, labels)                                                                      \
    "SELECT " value " AS value, to_json(ARRAY[" labels "]::text[]) AS labels"

/* Every state is listed for every cluster, so that a series is there before its first job. */
#define JOBS(states)                                                                               \
    SAMPLE("coalesce(sum(jobs), 0)", "'cluster', c.name, 'state', s")                              \
    " FROM (SELECT name FROM clusters UNION SELECT '') c"                                          \
    " CROSS JOIN unnest('{" states "}'::text[]) s"                                                 \
    " LEFT JOIN job_counts t ON coalesce(t.cluster, '') = c.name AND t.state = s"                  \
    " GROUP BY c.name, s ORDER BY c.name, s"

#define AGENTS(value)                                                                              \
    SAMPLE(value, "'cluster', cluster, 'agent', a.id::text, 'owner', u.name")                      \
    " FROM agents a JOIN users u ON u.id = owner_id"                                               \
    " WHERE joined AND NOT revoked AND NOT disabled ORDER BY a.id"

#define RECEIVERS(value)                                                                           \
    SAMPLE(value, "'channel', CASE WHEN r.name IS NULL THEN 'mail' ELSE 'webhook' END,"            \
                  " 'receiver', coalesce(r.name, u.name)")                                         \
    " FROM receivers r LEFT JOIN users u ON u.id = user_id ORDER BY r.id"

static const struct {
    const char *name, *help, *sql;
} sources[] = {
    { "berth_jobs", "Jobs that have not ended.", JOBS("waiting, queued, running") },
    { "berth_jobs_ended_total", "Jobs that have ended.",
      JOBS("succeeded, failed, timeout, cancelled, lost") },
    { "berth_agent_online", "1 if the agent is polling the server.", AGENTS("online(a)::int") },
    { "berth_agent_last_seen_timestamp_seconds", "When the agent last polled; 0 for never.",
      AGENTS("coalesce(milliseconds(seen_at) / 1000, 0)") },
    { "berth_notifications_waiting", "Messages in the outbox.",
      RECEIVERS("(SELECT count(*) FROM outbox WHERE receiver_id = r.id)") },
    { "berth_notifications_oldest_seconds", "The age of the oldest of them.",
      RECEIVERS("(SELECT coalesce(milliseconds(now()) - milliseconds(min(created_at)), 0) / 1000"
                " FROM outbox WHERE receiver_id = r.id)") },
    { "berth_notifications_delivered_total", "Messages that the receiver has taken.",
      RECEIVERS("delivered") },
    { "berth_database_size_bytes", "The size of the database on disk.",
      SAMPLE("pg_database_size(current_database())", "") },
};

int store_metrics(struct tx *tx, struct metrics *metrics, struct error *err)
{
    static const struct parameter none[] = { { PARAMETER_END } };

    *metrics = (struct metrics){ 0 };
    for (size_t i = 0; i < COUNT(sources); i++) {
        LIST_ADD(tx->arena, *metrics, { sources[i].name, sources[i].help });
        if (db_rows(tx, (struct query){ sources[i].sql, none }, &sample_schema,
                    &LIST_LAST(*metrics)->samples, err)
            < 0)
            return -1;
    }
    return 0;
}

int store_job_counts_fold(struct tx *tx, struct error *err)
{
    struct query fold =
        QUERY("WITH old AS (DELETE FROM job_counts WHERE (SELECT count(*) >"
              "  count(DISTINCT (cluster, state)) FROM job_counts) RETURNING *)"
              " INSERT INTO job_counts SELECT cluster, state, sum(jobs) FROM old GROUP BY 1, 2");

    return db_queue(tx, fold, err);
}

int store_scraper_put(struct tx *tx, const char *token, struct error *err)
{
    return store_setting_put(tx, SETTING_SCRAPER, token ? secret_digest(tx, token) : "", err);
}

int store_scraper_check(struct tx *tx, const char *token, struct error *err)
{
    if (!token)
        return 0;
    return db_exec(tx,
                   QUERY("SELECT FROM settings WHERE name = '" SETTING_SCRAPER "' AND value = $1",
                         TEXT(secret_digest(tx, token))),
                   err);
}
