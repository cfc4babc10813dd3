#include "store/recovery.h"

#include <inttypes.h>

#include "berth/base/clock.h"
#include "berth/model/spec.h"
#include "core/state/blocked.h"
#include "db/pubsub.h"

/* A restore skips this many ids, since nobody knows how many the old server went on to use. The gap
 * also grows with the backup's age, so that a second restore of the same file starts past the ids
 * of the first. */
#define ID_GAP 1000000
#define ID_GAP_PER_S 10

#define EPOCH "(SELECT coalesce(milliseconds(max(restored_at)), 0) FROM epochs)"
#define NOT_REPLAYED "state IN ('awaited', 'unable')"
#define SAME_AGENT " WHERE agent_id IN ($1, $2) AND cluster = $3 AND owner = $4"
#define BLOCKED_JOBS                                                                               \
    " FROM jobs_awaiting_replay u JOIN jobs j ON j.id = job_id WHERE u.state <> 'given_up'"        \
    " AND j.state = 'waiting' AND permit IS NULL AND origin = 'berth'"

#define RECORD struct known_attempt
static const struct schema known_attempt_schema =
    SCHEMA(FIELD(agent_id), FIELD(handed_over), FIELD(seated), FIELD(ended));
#undef RECORD

#define RECORD struct last_poll
static const struct schema last_poll_schema = SCHEMA(FIELD(epoch), FIELD(polls), TIME_FIELD(at));
#undef RECORD

static int skip_ids(struct tx *tx, int64_t gap, struct error *err)
{
    struct query sequences = QUERY(
        "SELECT setval(format('%I.%I', schemaname, sequencename), coalesce(last_value, 0) + $1)"
        " FROM pg_sequences WHERE schemaname = current_schema()",
        INT(gap));

    if (db_exec(tx, sequences, err) < 0)
        return -1;
    return db_exec(tx,
                   QUERY("UPDATE agents SET version = version + $1, hung_up = true"
                         " RETURNING pg_notify('berth', 'agent/' || id)",
                         INT(gap)),
                   err);
}

/* If the backup was made while an earlier restore still waited for an agent, the new epoch waits
 * for that agent too, and reaches back to the earlier backup's time. */
int store_epoch_begin(struct tx *tx, int64_t backup_ms, struct error *err)
{
    int64_t now = clock_now();
    struct query epoch =
        QUERY("INSERT INTO epochs SELECT greatest($1, max(restored_at) + '1 s'),"
              " least($2, (SELECT since FROM epochs WHERE EXISTS (TABLE recovering_agents)"
              "  ORDER BY restored_at DESC LIMIT 1)), currval(pg_get_serial_sequence('jobs', 'id'))"
              " FROM epochs",
              TIME(now), TIME(backup_ms));
    struct query agents =
        QUERY("INSERT INTO recovering_agents (agent_id, cluster, owner, shared, must_reach)"
              " SELECT a.id, cluster, u.name, shared, CASE WHEN seen_at IS NOT NULL"
              "  THEN greatest($1, seen_at) END FROM agents a JOIN users u ON u.id = owner_id"
              " WHERE joined AND NOT revoked AND NOT disabled"
              " ON CONFLICT (agent_id) DO UPDATE SET state = 'awaited', problem = NULL",
              TIME(backup_ms));

    if (db_lock(tx, err) < 0
        || skip_ids(tx, ID_GAP + MAX(0, now - backup_ms) * ID_GAP_PER_S / SECOND_MS, err) < 0
        || db_exec(tx, QUERY("DELETE FROM recovering_agents WHERE NOT " NOT_REPLAYED), err) < 0
        || db_exec(tx, epoch, err) < 0)
        return -1;
    return db_exec(tx, agents, err);
}

int store_epoch(struct tx *tx, int64_t *epoch, struct error *err)
{
    return db_int(tx, QUERY("SELECT " EPOCH), epoch, err);
}

int store_last_poll(struct tx *tx, int64_t agent_id, struct last_poll *last, struct error *err)
{
    struct query query =
        QUERY("SELECT " EPOCH " AS epoch, polls, coalesce(seen_at, created_at) AS at"
              " FROM agents WHERE id = $1",
              INT(agent_id));

    return db_row(tx, query, &last_poll_schema, last, err);
}

int store_epoch_info(struct tx *tx, int64_t agent_id, struct epoch_info *epoch_info,
                     struct error *err)
{
    struct query query = QUERY(
        "SELECT " EPOCH " AS epoch, me.id AS agent_id, $2::bigint AS now,"
        " (SELECT milliseconds(created_at) FROM users ORDER BY id LIMIT 1) AS lab,"
        " (SELECT milliseconds(since) FROM epochs ORDER BY restored_at DESC LIMIT 1) AS since,"
        " (SELECT json_agg(r) FROM (SELECT a.id, cluster, name AS owner, shared"
        "   FROM agents a JOIN users u ON u.id = owner_id"
        "   WHERE joined AND (owner_id = me.owner_id OR shared OR me.shared)"
        "  UNION SELECT agent_id, cluster, owner, shared FROM recovering_agents WHERE " NOT_REPLAYED
        "  ORDER BY id DESC LIMIT 1000) r) AS peers"
        " FROM agents me WHERE id = $1",
        INT(agent_id), INT(clock_now()));

    return db_row(tx, query, &epoch_info_schema, epoch_info, err);
}

int store_attempts_awaiting_server(struct tx *tx, struct texts *attempt_ids, struct error *err)
{
    return db_texts(
        tx,
        QUERY("SELECT attempt_id FROM attempts WHERE stage <> 'ended' AND NOT (handed_over"
              " AND EXISTS (SELECT FROM seats WHERE attempt = attempt_id))"),
        attempt_ids, err);
}

int store_attempts_live(struct tx *tx, int64_t agent_id, struct texts *attempt_ids,
                        struct error *err)
{
    return db_texts(
        tx,
        QUERY("SELECT attempt_id FROM attempts WHERE agent_id = $1 AND stage <> 'ended'",
              INT(agent_id)),
        attempt_ids, err);
}

int store_known_attempt(struct tx *tx, const char *attempt_id, struct known_attempt *known,
                        struct error *err)
{
    struct query query = QUERY("SELECT agent_id, handed_over, stage = 'ended' AS ended,"
                               " EXISTS (SELECT FROM seats WHERE attempt = attempt_id) AS seated"
                               " FROM attempts WHERE attempt_id = $1",
                               TEXT(attempt_id));

    return db_row(tx, query, &known_attempt_schema, known, err);
}

/* If the database has a job of the order, the job's time of submission must equal the order's to
 * the millisecond. All tasks of a group have the same time. If the database lacks the job, its id
 * must be one that the old server can have given. Unless the agent is shared, the job or group must
 * not be stored as another member's. */
int store_order_is_plausible(struct tx *tx, const struct caller *agent, const struct order *order,
                             struct error *err)
{
    const char *json = record_write(tx->arena, &order_schema, order);
    struct query query = QUERY(
        "WITH " ORDER_JOBS ", bound AS (SELECT max(first_job) + $6 AS id FROM epochs)"
        " SELECT FROM named LEFT JOIN jobs j USING (id) LEFT JOIN groups g ON g.id = $2, bound"
        " HAVING bool_and(CASE WHEN j.id IS NULL"
        "  THEN greatest(named.id, $2) < bound.id"
        "   AND (g.id IS NULL OR g.spec = '' AND (g.user_id = $4 OR $5))"
        "  ELSE origin = 'berth' AND milliseconds(submitted_at) = $3"
        "   AND group_id IS NOT DISTINCT FROM $2 AND (j.user_id = $4 OR $5) END)",
        TEXT(json), ID(order->group), INT(order->job_summary.submitted_ms), INT(agent->user_id),
        BOOL(agent->shared), INT(ID_GAP));

    return db_exec(tx, query, err);
}

int store_job_is_recovered(struct tx *tx, int64_t id, struct error *err)
{
    return db_exec(tx, QUERY("SELECT FROM jobs WHERE id = $1 AND recovered", INT(id)), err);
}

int store_replay_is_awaited(struct tx *tx, int64_t agent_id, struct error *err)
{
    return db_exec(tx,
                   QUERY("SELECT FROM recovering_agents WHERE agent_id = $1 AND state = 'awaited'",
                         INT(agent_id)),
                   err);
}

int store_replay_count(struct tx *tx, const struct caller *agent, int64_t former_id,
                       int64_t taken_back, const char *unmatched, struct error *err)
{
    struct query count =
        QUERY("UPDATE recovering_agents SET taken_back = taken_back + $5,"
              " unmatched = CASE WHEN NOT unmatched ? $6 AND jsonb_array_length(unmatched) < 100"
              " THEN unmatched || to_jsonb($6::text) ELSE unmatched END" SAME_AGENT,
              INT(agent->agent_id), INT(former_id), TEXT(agent->cluster), TEXT(agent->user),
              INT(taken_back), TEXT(unmatched));

    return db_exec(tx, count, err);
}

/* The agent has answered if its journal reaches back far enough. If not, it is marked as unable,
 * but an admin's override stays. */
int store_replay_finish(struct tx *tx, const struct caller *agent,
                        const struct journal_replay *last, struct error *err)
{
    struct query finish = QUERY(
        "UPDATE recovering_agents SET (state, problem) = (SELECT"
        "  CASE WHEN whole THEN 'answered' WHEN " NOT_REPLAYED " THEN 'unable' ELSE state END,"
        "  CASE WHEN NOT whole THEN $6 END"
        "  FROM (SELECT must_reach IS NULL OR $5::bigint BETWEEN 1 AND milliseconds(must_reach))"
        "  journal (whole))" SAME_AGENT " AND state <> 'answered'",
        INT(agent->agent_id), INT(last->agent_id), TEXT(agent->cluster), TEXT(agent->user),
        INT(last->since), TEXT(PROBLEM_SHORT_JOURNAL));

    return db_exec(tx, finish, err) < 0 ? -1 : pubsub_publish(tx, TOPIC_PLACEMENT, err);
}

int store_recovering_agents_add(struct tx *tx, struct peer_agents peers, struct error *err)
{
    struct query add = QUERY(
        "INSERT INTO recovering_agents (agent_id, cluster, owner, shared, problem)"
        " SELECT r.*, $2"
        " FROM json_to_recordset($1) AS r (id bigint, cluster text, owner text, shared boolean)"
        " WHERE NOT EXISTS (SELECT FROM agents WHERE id = r.id AND joined) ON CONFLICT DO NOTHING",
        TEXT(list_write(tx->arena, &peer_agent_schema, &peers)), TEXT(PROBLEM_JOINED_LATER));

    return db_exec(tx, add, err);
}

int store_recovery_override(struct tx *tx, int64_t agent_id,
                            const struct recovery_override *override, const char *admin,
                            struct error *err)
{
    struct query update =
        QUERY("UPDATE recovering_agents SET state = $2, settled_by = $3"
              " WHERE agent_id = $1 AND state <> 'answered'",
              INT(agent_id), TEXT(override->give_up ? "given_up" : "released"), TEXT(admin));
    int found = db_lock(tx, err) < 0 ? -1 : db_exec(tx, update, err);

    if (found == 0)
        return fail(err, ERROR_NOT_FOUND,
                    "no restore waits for agent %" PRId64 "; see `berth recovery`", agent_id);
    return found < 0 ? -1 : pubsub_publish(tx, TOPIC_PLACEMENT, err);
}

int store_recovery_view(struct tx *tx, struct recovery_view *view, struct error *err)
{
    struct query epoch = QUERY("SELECT restored_at, since AS backup_at, NULL AS agents,"
                               " (SELECT count(DISTINCT job_id)" BLOCKED_JOBS ") AS held"
                               " FROM epochs ORDER BY restored_at DESC LIMIT 1");
    struct query agents = QUERY("SELECT agent_id AS id, r.*, (SELECT count(*)" BLOCKED_JOBS
                                " AND u.agent_id = r.agent_id) AS held"
                                " FROM recovering_agents r ORDER BY cluster, agent_id");

    if (db_row(tx, epoch, &recovery_view_schema, view, err) < 0)
        return -1;
    return db_rows(tx, agents, &recovering_agent_view_schema, &view->agents, err);
}
