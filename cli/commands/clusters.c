#include <inttypes.h>

#include "berth/wire/clusters.h"
#include "berth/wire/views.h"
#include "client/session.h"
#include "commands/commands.h"
#include "output/table.h"

static const char *count_now(struct arena *arena, const struct cluster_view *cluster, int64_t count)
{
    return cluster->stale || count == NONE ? "unknown" : format_integer(arena, count);
}

/* GPU is NULL for a cluster that has no GPUs. */
static void add_row(struct table *table, const struct cluster_view *cluster,
                    const struct gpu_view *gpu)
{
    struct arena *arena = table->arena;

    table_add(table, cluster->name);
    table_add(table, cluster->scheduler);
    table_add_coloured(table, cluster_state_names[cluster->state],
                       cluster->state == CLUSTER_ONLINE ? GREEN : YELLOW);
    table_add(table, gpu ? gpu->model : NULL);
    table_add(table,
              gpu && gpu->memory_gb ? text_format(arena, "%" PRId64 "G", gpu->memory_gb) : NULL);
    table_add(table, gpu ? count_now(arena, cluster, gpu->free) : NULL);
    table_add(table, gpu ? format_integer(arena, gpu->total) : NULL);
    table_add(table, gpu ? count_now(arena, cluster, gpu->queued) : NULL);
    table_add(table, format_age(arena, cluster->surveyed_at));
}

static int clusters(struct invocation *call, struct error *err)
{
    static const struct column columns[] = {
        { "CLUSTER", ELASTIC }, { "SCHEDULER" },     { "AGENT" },
        { "GPU", ELASTIC },     { "MEMORY", RIGHT }, { "FREE", RIGHT },
        { "TOTAL", RIGHT },     { "QUEUED", RIGHT }, { "AS OF" },
    };
    struct table table = TABLE(call->arena, columns);
    struct cluster_views views;
    struct call get = { .path = "/v1/clusters", .schema = &cluster_view_schema, .list = &views };

    if (call_server(call->arena, &get, err) < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, get.answer_json);
    FOR_EACH (cluster, views) {
        if (cluster->gpus.count == 0)
            add_row(&table, cluster, NULL);
        FOR_EACH (gpu, cluster->gpus)
            add_row(&table, cluster, gpu);
    }
    return table_print(&table,
                       "The lab has no cluster yet. Add one with `berth connect USER@HOST`.");
}

const struct command clusters_command = {
    .name = "clusters",
    .summary = "Show each cluster's free GPUs",
    .example = "berth clusters",
    .has_json = true,
    .everyday = true,
    .run = clusters,
};
