#include "store/placement_queue.h"

#define UNSTARTED "state IN ('waiting', 'queued')"
#define SINGLES "FROM jobs WHERE " UNSTARTED " AND NOT pooled AND origin = 'berth'"

#define RECORD struct placement_item
static const struct schema placement_item_schema =
    SCHEMA(FIELD(job), FIELD(group), FIELD(user_id), FIELD(request_class));
#undef RECORD

/* The queue has the oldest job of each request class; the single jobs without a class, unless they
 * await an unfinished job; and the groups with pooled tasks. Each step of a recursion jumps through
 * an index to the next class or group, so the work does not grow with their jobs. The awaited
 * job is read by its id: as a join, a plan made for a small table reads all unfinished jobs. */
int store_placement_queue(struct tx *tx, struct placement_queue *queue, struct error *err)
{
    struct query query = QUERY(
        "WITH RECURSIVE classes AS"
        " (SELECT 0::bigint AS id, 0::bigint AS user_id, '' AS request_class"
        "  UNION ALL SELECT next.* FROM classes c,"
        " LATERAL (SELECT id, user_id, request_class " SINGLES
        "   AND request_class > c.request_class ORDER BY request_class, id LIMIT 1) next),"
        " pools AS (SELECT 0::bigint AS id UNION ALL SELECT next.* FROM pools p,"
        "  LATERAL (SELECT group_id FROM jobs WHERE " UNSTARTED " AND pooled AND group_id > p.id"
        "   ORDER BY group_id LIMIT 1) next)"
        " SELECT id AS job, 0 AS group, user_id, request_class FROM classes WHERE id > 0"
        " UNION ALL SELECT id, 0, user_id, NULL " SINGLES " AND request_class IS NULL"
        "  AND (SELECT ended_at IS NULL FROM jobs a WHERE a.id = jobs.awaits) IS NOT TRUE"
        " UNION ALL SELECT lead_id, id, user_id, NULL FROM groups JOIN pools USING (id)"
        " ORDER BY 1, 2");

    return db_rows(tx, query, &placement_item_schema, queue, err);
}

int store_oldest_of_class(struct tx *tx, const char *request_class, int64_t *job_id,
                          struct error *err)
{
    return db_int(tx, QUERY("SELECT id FROM oldest_of_class($1)", TEXT(request_class)), job_id,
                  err);
}

#define RECORD struct newest_of_class
static const struct schema newest_schema =
    SCHEMA(TIME_FIELD(submitted_at), RECORD_FIELD(resources, resources_schema));
#undef RECORD

int store_newest_of_class(struct tx *tx, const char *request_class, struct newest_of_class *newest,
                          struct error *err)
{
    struct query query = QUERY("SELECT submitted_at, resources " SINGLES
                               " AND request_class = $1 ORDER BY id DESC LIMIT 1",
                               TEXT(request_class));

    return db_row(tx, query, &newest_schema, newest, err);
}
