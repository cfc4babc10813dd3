#include "store/job_status.h"

#include "store/jobs.h"

#define RECORD struct job_status
static const struct schema job_status_schema =
    SCHEMA(FIELD(lead_id), FIELD(user_id), FIELD(group_id), FIELD(user), FIELD(has_started),
           FIELD(has_ended), FIELD(is_held), FIELD(is_seated), FIELD(has_task_links),
           FIELD(is_interactive));
#undef RECORD

int store_job_status(struct tx *tx, struct reference id, struct job_status *status,
                     struct error *err)
{
    struct query query = QUERY(
        "SELECT min(j.id) AS lead_id, user_id, group_id, u.name AS user,"
        " bool_or(started_at IS NOT NULL) AS has_started,"
        " bool_and(ended_at IS NOT NULL) AS has_ended,"
        " bool_or(held AND ended_at IS NULL) AS is_held,"
        " bool_or(permit IS NOT NULL AND started_at IS NULL AND ended_at IS NULL) AS is_seated,"
        " bool_or(task_policy IS NOT NULL) AS has_task_links,"
        " bool_or(policy ? 'interactive') AS is_interactive"
        " FROM jobs j JOIN users u ON u.id = user_id WHERE j.id = $1 OR group_id = $2"
        " GROUP BY user_id, group_id, u.name",
        ID(id.job), ID(id.group));
    int found = db_lock(tx, err) < 0 ? -1 : db_row(tx, query, &job_status_schema, status, err);

    if (found == 0)
        return store_reference_unknown(id, err);
    return found;
}
