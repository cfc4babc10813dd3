#include "berth/wire/sites.h"

#include <string.h>

#include "berth/base/limits.h"

#define RECORD struct site_report
const struct schema site_report_schema = SCHEMA(FIELD(cluster_id), FIELD(profile));
#undef RECORD

#define RECORD struct site_view
const struct schema site_view_schema =
    SCHEMA(FIELD(cluster), FIELD(owner), FIELD(online), FIELD(host),
           RECORD_FIELD(login, login_node_schema), FIELD(cluster_id), FIELD(profile));
#undef RECORD

int site_report_check(const struct site_report *report, struct error *err)
{
    if (strlen(text_or(report->cluster_id, "")) > LIMIT_LINE
        || strlen(text_or(report->profile, "")) > LIMIT_SITE_PROFILE)
        return fail(err, ERROR_TOO_LARGE, "cluster_id can have %d bytes, and profile %d KiB",
                    LIMIT_LINE, (int)(LIMIT_SITE_PROFILE / KIB));
    return 0;
}
