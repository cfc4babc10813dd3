#include "store/lab.h"

#define HAS_JOINED "survey IS NOT NULL AND NOT revoked AND NOT disabled"
#define UNREADY "coalesce(cause, '') = '" WAITS_AS_UNREADY "'"
#define LAB_AGENTS                                                                                 \
    "SELECT a.id AS agent_id, cluster, u.name AS owner, shared, online(a), survey, surveyed_at,"   \
    " (SELECT count(*) FROM attempts WHERE agent_id = a.id AND want = 'run' AND online(a) AND"     \
    "  (stage = 'queued' AND reason IS NOT NULL OR stage = 'assigned' AND " UNREADY                \
    ")) AS pending,"                                                                               \
    " (SELECT jsonb_agg(build - '{id,file,platform,folder,used_at}'::text[]) FROM builds"          \
    "  WHERE agent_id = a.id AND NOT unwanted) AS builds"                                          \
    " FROM agents a JOIN users u ON u.id = owner_id WHERE " HAS_JOINED

struct cluster {
    const char *name;
    bool joined;
};

#define RECORD struct cluster
static const struct schema cluster_schema = SCHEMA(FIELD(name), FIELD(joined));
#undef RECORD

static int load_clusters(struct tx *tx, struct lab *lab, struct error *err)
{
    struct query query =
        QUERY("SELECT name, (SELECT true FROM agents JOIN users u ON u.id = owner_id"
              " WHERE cluster = c.name AND " HAS_JOINED " LIMIT 1) AS joined"
              " FROM clusters c ORDER BY name");
    struct {
        LIST_OF(struct cluster);
    } clusters;

    if (db_rows(tx, query, &cluster_schema, &clusters, err) < 0)
        return -1;
    FOR_EACH (cluster, clusters) {
        LIST_ADD(tx->arena, lab->clusters, cluster->name);
        if (!cluster->joined)
            LIST_ADD(tx->arena, lab->unjoined, cluster->name);
    }
    return 0;
}

int store_lab_agents(struct tx *tx, int64_t user_id, struct lab *lab, struct error *err)
{
    struct query agents =
        user_id ? QUERY(LAB_AGENTS " AND (owner_id = $1 OR shared) ORDER BY a.id", INT(user_id))
                : QUERY(LAB_AGENTS " ORDER BY a.id");

    return load_clusters(tx, lab, err) < 0
               ? -1
               : db_rows(tx, agents, &lab_agent_schema, &lab->agents, err);
}

/* The attempts of all agents on those clusters count, since they all take the same nodes. A survey
 * may have missed an attempt whose scheduler has not yet said why it waits, and a run that began
 * after the oldest survey. An attempt that waits for its files or its environment takes no nodes.
 */
int store_unseen_attempts(struct tx *tx, const struct lab *lab, struct sent_attempts *sent,
                          struct error *err)
{
    struct texts clusters = { 0 };
    int64_t oldest_survey = lab->now;

    FOR_EACH (agent, lab->agents) {
        texts_add_once(tx->arena, &clusters, agent->cluster);
        oldest_survey = MIN(oldest_survey, agent->surveyed_at);
    }
    struct query query = QUERY(
        "SELECT agent_id, cluster, offer->>'name' AS offer, shape, started_at FROM"
        " (SELECT job_id, agent_id, offer, shape, NULL AS started_at FROM attempts"
        "  WHERE (stage = 'assigned' OR stage = 'queued' AND reason IS NULL) AND want = 'run'"
        "  AND NOT " UNREADY
        "  UNION ALL SELECT t.job_id, agent_id, offer, shape, started_at FROM runs r"
        "  JOIN attempts t ON attempt_id = attempt"
        "  WHERE r.ended_at IS NULL AND started_at >= $2) unseen"
        " JOIN agents a ON a.id = agent_id WHERE online(a) AND $1::jsonb ? cluster ORDER BY job_id",
        TEXT(texts_write(tx->arena, clusters)), TIME(oldest_survey));

    return db_rows(tx, query, &sent_schema, sent, err);
}
