#include "store/agents.h"

#include <inttypes.h>

#include "berth/base/clock.h"
#include "db/pubsub.h"
#include "store/orders.h"

#define RECORD struct lease
static const struct schema lease_schema = SCHEMA(FIELD(version), FIELD(lease_s), FIELD(polls));
#undef RECORD

static int list_clusters(struct tx *tx, struct texts *names, struct error *err)
{
    return db_texts(tx, QUERY("SELECT name FROM clusters ORDER BY name"), names, err);
}

int store_cluster_find(struct tx *tx, const char **name, struct error *err)
{
    struct texts names;

    if (list_clusters(tx, &names, err) < 0)
        return -1;
    const char *known = texts_find_any_case(names, *name);

    if (known) {
        *name = known;
        return 0;
    }
    return fail(err, ERROR_NOT_FOUND,
                "the lab has no cluster %.80s (it has %s); `berth agent add` adds one", *name,
                names.count > 0 ? texts_join(tx->arena, names, ", ") : "none");
}

int store_agent_add(struct tx *tx, int64_t owner_id, const struct new_agent *agent, int64_t *id,
                    struct error *err)
{
    const char *cluster = agent->cluster;

    if (db_lock(tx, err) < 0
        || db_exec(tx,
                   QUERY("INSERT INTO clusters VALUES ($1) ON CONFLICT DO NOTHING", TEXT(cluster)),
                   err)
               < 0
        || store_cluster_find(tx, &cluster, err) < 0)
        return -1;

    /* Reuses an agent that never joined, and voids its old invite; or else inserts an agent. */
    struct query add =
        QUERY("WITH unjoined AS (SELECT id FROM agents WHERE cluster = $1 AND owner_id = $2"
              "  AND shared = $3 AND NOT joined AND NOT revoked),"
              " replaced AS (DELETE FROM invites WHERE agent_id IN (TABLE unjoined)),"
              " added AS (INSERT INTO agents (cluster, owner_id, shared)"
              "  SELECT $1, $2, $3 WHERE NOT EXISTS (TABLE unjoined) RETURNING id)"
              " TABLE unjoined UNION ALL TABLE added",
              TEXT(cluster), INT(owner_id), BOOL(agent->shared));

    return db_int(tx, add, id, err);
}

int store_agent_list(struct tx *tx, struct agent_views *agents, struct error *err)
{
    struct query query =
        QUERY("SELECT a.id, cluster, u.name AS owner, host, shared, seen_at,"
              " survey->>'scheduler' AS scheduler, survey->'serves' AS serves,"
              " CASE WHEN revoked THEN 'revoked' WHEN NOT joined THEN 'invited'"
              "      WHEN online(a) THEN 'online' ELSE 'offline' END AS state"
              " FROM agents a JOIN users u ON u.id = owner_id ORDER BY cluster, a.id");

    return db_rows(tx, query, &agent_view_schema, agents, err);
}

int store_agent_owner(struct tx *tx, int64_t id, int64_t *owner_id, struct error *err)
{
    int found =
        db_int(tx, QUERY("SELECT owner_id FROM agents WHERE id = $1", INT(id)), owner_id, err);

    if (found == 0)
        return fail(err, ERROR_NOT_FOUND, "there is no agent %" PRId64 "; see `berth agent ls`",
                    id);
    return found;
}

int store_agent_revoke(struct tx *tx, int64_t id, struct error *err)
{
    struct query revoke = QUERY("WITH invited AS (DELETE FROM invites WHERE agent_id = $1),"
                                " ended AS (DELETE FROM tokens WHERE agent_id = $1)"
                                " UPDATE agents SET revoked = true WHERE id = $1",
                                INT(id));

    if (db_lock(tx, err) < 0 || db_exec(tx, revoke, err) < 0
        || store_orders_changed(tx, id, err) < 0)
        return -1;
    return pubsub_publish(tx, TOPIC_PLACEMENT, err);
}

static int is_online(struct tx *tx, int64_t id, struct error *err)
{
    return db_exec(tx, QUERY("SELECT FROM agents a WHERE id = $1 AND online(a)", INT(id)), err);
}

int store_lease_check(struct tx *tx, int64_t id, const struct agent_instance *sender,
                      struct error *err)
{
    struct query other_copy =
        QUERY("SELECT host FROM agents a WHERE id = $1 AND lease_holds(a) AND instance <> $2",
              INT(id), TEXT(sender->instance));
    const char *host;
    int taken = db_text(tx, other_copy, &host, err);

    if (taken > 0)
        return fail(err, ERROR_CONFLICT,
                    "another copy of this agent is active on %s; this one stays idle until that "
                    "has been silent for a minute",
                    host);
    return taken;
}

/* An agent that has joined again from its old folder has a new id, and takes over the attempts of
 * its old id. */
static int come_online(struct tx *tx, int64_t id, const struct agent_instance *sender,
                       struct error *err)
{
    struct query adopt =
        QUERY("UPDATE attempts SET agent_id = $1 WHERE agent_id IN (SELECT old.id FROM agents old"
              " JOIN agents new USING (owner_id, cluster) WHERE new.id = $1 AND old.id < $1"
              " AND old.instance = $2)",
              INT(id), TEXT(sender->instance));
    int adopted = db_exec(tx, adopt, err);

    if (adopted < 0 || (adopted > 0 && store_orders_changed(tx, id, err) < 0))
        return -1;
    return pubsub_publish(tx, TOPIC_PLACEMENT, err);
}

int store_lease_renew(struct tx *tx, int64_t id, const struct agent_instance *sender,
                      struct lease *lease, struct error *err)
{
    struct query renew =
        QUERY("UPDATE agents SET instance = $2, host = $3, seen_at = now(),"
              " hung_up = false, polls = polls + 1 WHERE id = $1 RETURNING version, polls,"
              " lease_seconds() AS lease_s",
              INT(id), TEXT(sender->instance), TEXT(sender->host));

    if (db_lock(tx, err) < 0 || store_lease_check(tx, id, sender, err) < 0)
        return -1;
    int was_online = is_online(tx, id, err);

    if (was_online < 0 || (!was_online && come_online(tx, id, sender, err) < 0))
        return -1;
    return db_row(tx, renew, &lease_schema, lease, err);
}

int store_agent_hung_up(struct tx *tx, int64_t id, struct error *err)
{
    /* If the agent has restarted already, publishing its topic wakes its new long poll, which
     * renews the lease. */
    if (db_lock(tx, err) < 0
        || db_exec(tx, QUERY("UPDATE agents SET hung_up = true WHERE id = $1", INT(id)), err) < 0)
        return -1;
    return pubsub_publish(tx, topic_of_agent(tx->arena, id), err);
}

int store_survey_put(struct tx *tx, int64_t id, const struct survey *survey, struct error *err)
{
    struct query update = QUERY("UPDATE agents SET survey = $2, surveyed_at = $3 WHERE id = $1",
                                INT(id), TEXT(record_write(tx->arena, &survey_schema, survey)),
                                TIME(clock_now() - survey->age_ms));

    return db_exec(tx, update, err) < 0 ? -1 : pubsub_publish(tx, TOPIC_PLACEMENT, err);
}
