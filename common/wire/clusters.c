#include "berth/wire/clusters.h"

const char *const cluster_state_names[] = { "not joined", "offline", "scheduler down",
                                            "not yours",  "online",  NULL };

#define RECORD struct gpu_view
static const struct schema gpu_view_schema = SCHEMA(FIELD(model), FIELD(memory_gb), FIELD(free),
                                                    FIELD(total), FIELD(ours), MAYBE_FIELD(queued));
#undef RECORD

#define RECORD struct offer_view
static const struct schema offer_view_schema =
    SCHEMA(FIELD(name), FIELD(partition), FIELD(gpu), FIELD(gpu_mem_gb), FIELD(max_time_s),
           FIELD(gpus_free), FIELD(gpus_total), MAYBE_FIELD(queued), FIELD(preemptible));
#undef RECORD

#define RECORD struct cluster_view
const struct schema cluster_view_schema = SCHEMA(
    FIELD(name), FIELD(scheduler), ENUM_FIELD(state, cluster_state_names), FIELD(online),
    FIELD(serves_you), FIELD(stale), FIELD(gpus_free), FIELD(gpus_total), TIME_FIELD(surveyed_at),
    LIST_FIELD(gpus, gpu_view_schema), LIST_FIELD(offers, offer_view_schema));
#undef RECORD
