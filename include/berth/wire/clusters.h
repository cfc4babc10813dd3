/* Clusters, as members see them. */
#ifndef BERTH_WIRE_CLUSTERS_H
#define BERTH_WIRE_CLUSTERS_H

#include "berth/base/record.h"

struct gpu_view {
    const char *model;
    int64_t memory_gb, free, total;
    int64_t ours;   /* of those that are not free, how many run the lab's jobs */
    int64_t queued; /* NONE where the site hides its queue */
};

struct offer_view {
    const char *name, *partition, *gpu;
    int64_t gpu_mem_gb, max_time_s, gpus_free, gpus_total;
    int64_t queued; /* NONE where the site hides its queue */
    bool preemptible;
};

/* Whether a member can use a cluster now, and why not. The names are shown as they are. */
enum cluster_state {
    CLUSTER_NOT_JOINED,
    CLUSTER_OFFLINE,
    CLUSTER_SCHEDULER_DOWN, /* the agent is online, but has had no answer for a survey lately */
    CLUSTER_NOT_YOURS,      /* it works, but none of its agents serves this member */
    CLUSTER_ONLINE,
};

extern const char *const cluster_state_names[];

struct cluster_view {
    const char *name, *scheduler;
    enum cluster_state state;
    bool online; /* anyone's agent there is */
    bool serves_you;
    bool stale; /* the survey is too old to say what is free or queued */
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
