#include "store/job_events.h"

#include "store/access.h"

static const char *const job_event_names[] = { "start", "idle", "end", NULL };

#define RECORD struct state_count
static const struct schema state_count_schema =
    SCHEMA(ENUM_FIELD(state, job_state_names), FIELD(count));
#undef RECORD

#define RECORD struct job_event
static const struct schema job_event_schema =
    SCHEMA(FIELD(job_id), FIELD(user_id), FIELD(group_id), ENUM_FIELD(kind, job_event_names),
           FIELD(wanted), FIELD(private), TIME_FIELD(idle_since), FIELD(server), FIELD(task),
           LIST_FIELD(counts, state_count_schema));
#undef RECORD

#define RECORD struct job_view
static const struct schema job_outline_schema =
    SCHEMA(FIELD(id), FIELD(name), FIELD(user), ENUM_FIELD(state, job_state_names), FIELD(cluster),
           FIELD(gpu_model), FIELD(gpus), MAYBE_FIELD(exit_code), FIELD(reason), FIELD(detail),
           FIELD(advice), TIME_FIELD(started_at), TIME_FIELD(ended_at), AMOUNT_FIELD(gpu_hours));
#undef RECORD

#define RECORD struct silent_agent
static const struct schema silent_agent_schema =
    SCHEMA(FIELD(id), FIELD(owner_id), FIELD(cluster), FIELD(owner), FIELD(host), FIELD(shared),
           TIME_FIELD(seen_at), FIELD(attempts));
#undef RECORD

/* In SQL, the jobs that the event "e" is about: its group's tasks, or its single job. */
#define EVENT_JOBS                                                                                 \
    "(SELECT id, state FROM jobs WHERE group_id = e.group_id"                                      \
    " UNION ALL SELECT id, state FROM jobs WHERE id = e.job_id AND e.group_id IS NULL)"

int store_job_event_take(struct tx *tx, struct job_event *event, struct error *err)
{
    struct query take =
        QUERY("UPDATE job_events SET enqueued = true"
              " WHERE id = (SELECT id FROM job_events e WHERE NOT enqueued"
              " AND (kind <> 'end' OR (SELECT true FROM jobs WHERE group_id = e.group_id"
              "  AND state IN ('waiting', 'queued', 'running') LIMIT 1) IS NULL)"
              " ORDER BY id LIMIT 1 FOR UPDATE) RETURNING id");
    int64_t id;
    int found = db_int(tx, take, &id, err);

    /* The end of a group is described by one task: a failed task if there is any, else a cancelled
     * task, else the first. */
    struct query about = QUERY(
        "SELECT j.id AS job_id, user_id, e.group_id, kind, policy->'notify' AS wanted,"
        " (SELECT split_part(value, ',', 1) FROM settings"
        "  WHERE name = '" SETTING_ADDRESS "') AS server, private, idle_since, label AS task,"
        " (SELECT json_agg(s ORDER BY count DESC, state) FROM"
        "  (SELECT state, count(*) FROM " EVENT_JOBS " t GROUP BY state) s) AS counts"
        " FROM job_events e JOIN jobs j ON j.id = CASE WHEN kind <> 'end' THEN e.job_id ELSE"
        "  (SELECT id FROM " EVENT_JOBS " t ORDER BY state = 'succeeded', state = 'cancelled', id"
        "   LIMIT 1) END WHERE e.id = $1",
        INT(id));

    if (found <= 0 || db_row(tx, about, &job_event_schema, event, err) < 0)
        return found == 0 ? 0 : -1;

    struct query job = QUERY(
        "SELECT j.id, coalesce(g.name, j.name) AS name, u.name AS user, state, cluster, gpu_model,"
        " resources->>'gpus' AS gpus, exit_code, j.reason, detail, advice, started_at, ended_at,"
        " (SELECT round(sum(gpu_ms) / 3.6) FROM uses JOIN " EVENT_JOBS " t ON t.id = uses.job_id)"
        " AS gpu_hours FROM job_events e, jobs j JOIN users u ON u.id = user_id"
        " LEFT JOIN groups g ON g.id = j.group_id WHERE e.id = $1 AND j.id = $2",
        INT(id), INT(event->job_id));

    return db_row(tx, job, &job_outline_schema, &event->job, err) < 0 ? -1 : 1;
}

int store_alert_raise(struct tx *tx, const struct alert *alert, struct error *err)
{
    /* NOT EXISTS avoids a row lock when the alert has been sent already. The condition of ON
     * CONFLICT decides between two servers. */
    struct query raise =
        QUERY("INSERT INTO alerts AS a SELECT $1, $2"
              " WHERE NOT EXISTS (SELECT FROM alerts WHERE key = $1 AND episode = $2)"
              " ON CONFLICT (key) DO UPDATE SET episode = $2, raised_at = now()"
              " WHERE a.episode <> $2 AND a.raised_at < now() - interval '1 day'",
              TEXT(alert->key), TEXT(alert->episode));

    return db_exec(tx, raise, err);
}

int store_silent_agents(struct tx *tx, int64_t silence_s, struct silent_agents *agents,
                        struct error *err)
{
    /* An agent is left out if it has joined again from the same folder, under a new id. */
    struct query query =
        QUERY("SELECT a.id, owner_id, cluster, u.name AS owner, host, shared, seen_at,"
              " (SELECT count(*) FROM attempts WHERE agent_id = a.id AND stage <> 'ended')"
              " AS attempts FROM agents a JOIN users u ON u.id = owner_id"
              " WHERE NOT online(a) AND NOT revoked AND NOT disabled"
              " AND seen_at < now() - $1 * interval '1 second' AND NOT EXISTS (SELECT FROM agents"
              "  WHERE id > a.id AND instance = a.instance AND cluster = a.cluster) ORDER BY a.id",
              INT(silence_s));

    return db_rows(tx, query, &silent_agent_schema, agents, err);
}
