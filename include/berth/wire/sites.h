/* What agents tell the lab about their clusters, so that `berth connect` can set up the next
 * member's agent the same way. */
#ifndef BERTH_WIRE_SITES_H
#define BERTH_WIRE_SITES_H

#include "berth/model/offer.h"

struct site_report {
    const char *cluster_id; /* as in struct profile; NULL if it is not known */
    const char *profile;    /* the YAML that agent/profile/site_profile.h makes; or NULL */
};

/* An agent that has joined and is not revoked, with its last report. */
struct site_view {
    const char *cluster, *owner;
    bool online;
    const char *host;
    struct login_node login; /* only its owner is shown this */
    const char *cluster_id;
    const char *profile; /* only in the list of one cluster */
};

struct site_views {
    LIST_OF(struct site_view);
};

extern const struct schema site_report_schema, site_view_schema;

int site_report_check(const struct site_report *report, struct error *err);

#endif
