#include "store/placement_queue.h"

#define UNSTARTED "state IN ('waiting', 'queued')"
#define SINGLES "FROM jobs WHERE " UNSTARTED " AND NOT pooled AND origin = 'berth'"

#define RECORD struct turn
static const struct schema turn_schema =
    SCHEMA(FIELD(job), FIELD(group), FIELD(user_id), FIELD(kind));
#undef RECORD

/* Each recursion leaps through an index, from one kind or group to the next. */
int store_turns(struct tx *tx, struct turns *turns, struct error *err)
{
    struct query query = QUERY(
        "WITH RECURSIVE kinds AS (SELECT 0::bigint AS id, 0::bigint AS user_id, '' AS kind"
        "  UNION ALL SELECT next.* FROM kinds k, LATERAL (SELECT id, user_id, kind " SINGLES
        "   AND kind > k.kind ORDER BY kind, id LIMIT 1) next),"
        " lines AS (SELECT 0::bigint AS id UNION ALL SELECT next.* FROM lines l,"
        "  LATERAL (SELECT group_id FROM jobs WHERE " UNSTARTED " AND pooled AND group_id > l.id"
        "   ORDER BY group_id LIMIT 1) next)"
        " SELECT id AS job, 0 AS group, user_id, kind FROM kinds WHERE id > 0"
        " UNION ALL SELECT id, 0, user_id, NULL " SINGLES " AND kind IS NULL"
        "  AND NOT EXISTS (SELECT FROM jobs a WHERE a.id = jobs.awaits AND a.ended_at IS NULL)"
        " UNION ALL SELECT lead_id, id, user_id, NULL FROM groups JOIN lines USING (id)"
        " ORDER BY 1, 2");

    return db_rows(tx, query, &turn_schema, turns, err);
}

int store_oldest_of_kind(struct tx *tx, const char *kind, int64_t *job_id, struct error *err)
{
    return db_int(tx, QUERY("SELECT id FROM oldest_of_kind($1)", TEXT(kind)), job_id, err);
}

#define RECORD struct newest_of_kind
static const struct schema newest_schema =
    SCHEMA(TIME_FIELD(submitted_at), RECORD_FIELD(resources, resources_schema));
#undef RECORD

int store_newest_of_kind(struct tx *tx, const char *kind, struct newest_of_kind *newest,
                         struct error *err)
{
    struct query query =
        QUERY("SELECT submitted_at, resources " SINGLES " AND kind = $1 ORDER BY id DESC LIMIT 1",
              TEXT(kind));

    return db_row(tx, query, &newest_schema, newest, err);
}
