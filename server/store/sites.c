#include "store/sites.h"

#include "berth/base/limits.h"

int store_site_report_put(struct tx *tx, int64_t agent_id, const struct site_report *report,
                          struct error *err)
{
    struct query put = QUERY("INSERT INTO site_reports VALUES ($1, $2, $3) ON CONFLICT (agent_id)"
                             " DO UPDATE SET cluster_id = $2, profile = $3",
                             INT(agent_id), TEXT(report->cluster_id), TEXT(report->profile));

    return db_exec(tx, put, err);
}

int store_site_list(struct tx *tx, int64_t reader_id, const char *cluster, struct site_views *sites,
                    struct error *err)
{
    struct query query = QUERY(
        "SELECT cluster, u.name AS owner, online(a), host, cluster_id,"
        " coalesce(CASE WHEN owner_id = $1 THEN survey->'login' END, '{}') AS login,"
        " CASE WHEN cluster = $2 AND count(profile) OVER (ORDER BY a.id) <= $3 THEN profile END"
        "  AS profile"
        " FROM agents a JOIN users u ON u.id = owner_id LEFT JOIN site_reports ON agent_id = a.id"
        " WHERE joined AND NOT revoked AND NOT disabled"
        " AND cluster = coalesce($2, cluster) ORDER BY a.id",
        INT(reader_id), TEXT(cluster), INT(LIMIT_SITE_PROFILES));

    return db_rows(tx, query, &site_view_schema, sites, err);
}
