/* Clusters, as members see them. */
#ifndef BERTH_WIRE_CLUSTERS_H
#define BERTH_WIRE_CLUSTERS_H

#include "berth/base/record.h"

struct gpu_view {
    const char *model;
    int64_t memory_gb, free, total;
    int64_t queued; /* NONE where the site hides its queue */
};

struct offer_view {
    const char *name, *partition, *gpu;
    int64_t gpu_mem_gb, max_time_s, gpus_free, gpus_total;
    int64_t queued; /* NONE where the site hides its queue */
    bool preemptible;
};

struct cluster_view {
    const char *name, *scheduler;
    bool online, serves_you;
    int64_t gpus_free, gpus_total, surveyed_at;
    struct {
        LIST_OF(struct gpu_view);
    } gpus;
    struct {
        LIST_OF(struct offer_view);
    } offers;
};

struct cluster_views {
    LIST_OF(struct cluster_view);
};

extern const struct schema cluster_view_schema;

#endif
