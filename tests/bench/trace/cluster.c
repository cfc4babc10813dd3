#include "cluster.h"

#include <string.h>

/* The backfill reservation of the first job in the queue, which no later job may delay. */
struct reservation {
    const struct batch_job *job;
    int64_t at;
    int64_t spare; /* nodes that would suit the job at that time, beyond those that it needs */
};

void cluster_init(struct arena *arena, struct cluster *cluster, int64_t nodes, int64_t node_gpus)
{
    *cluster = (struct cluster){ arena, nodes, node_gpus, arena_alloc(arena, nodes * sizeof nodes),
                                 arena_alloc(arena, nodes * sizeof nodes) };
    for (int64_t node = 0; node < nodes; node++)
        cluster->free[node] = node_gpus;
    cluster->present.nodes_with[node_gpus] = nodes;
    LIST_ADD(arena, cluster->past, cluster->present);
}

void cluster_submit(struct cluster *cluster, struct batch_job *job)
{
    job->cluster = cluster;
    job->state = BATCH_QUEUED;
    job->node_count = DIVIDE_UP(job->work->gpus, cluster->node_gpus);
    job->node_gpus = DIVIDE_UP(job->work->gpus, job->node_count);
    LIST_ADD(cluster->arena, cluster->queue, job);
    cluster->present.queued++;
    cluster->changed = true;
}

static void add_free(struct cluster *cluster, const struct batch_job *job, int64_t gpus)
{
    for (int64_t i = 0; i < job->node_count; i++) {
        int64_t *free = &cluster->free[job->nodes[i]];

        cluster->present.nodes_with[*free]--;
        cluster->present.nodes_with[ *free += gpus]++;
    }
}

void cluster_end(struct batch_job *job)
{
    struct cluster *cluster = job->cluster;

    if (job->state == BATCH_RUNNING) {
        struct batch_job **at = cluster->running.items, **last = LIST_LAST(cluster->running);

        while (*at != job)
            at++;
        for (; at < last; at++)
            at[0] = at[1];
        cluster->running.count--;
        add_free(cluster, job, job->node_gpus);
    }
    if (job->state == BATCH_QUEUED || job->state == BATCH_RUNNING) {
        cluster->present.queued -= job->state == BATCH_QUEUED;
        cluster->changed = true;
    }
    job->state = BATCH_ENDED;
}

static int64_t nodes_that_suit(const struct cluster *cluster, const struct batch_job *job)
{
    int64_t count = 0;

    for (int64_t free = job->node_gpus; free <= cluster->node_gpus; free++)
        count += cluster->present.nodes_with[free];
    return count;
}

/* The scheduler knows only time limits, not when jobs will really end. */
static struct reservation reserve(struct cluster *cluster, const struct batch_job *first)
{
    struct reservation reserved = { first,
                                    .spare = nodes_that_suit(cluster, first) - first->node_count };

    memcpy(cluster->free_later, cluster->free, cluster->nodes * sizeof *cluster->free);
    FOR_EACH (running, cluster->running) {
        const struct batch_job *job = *running;

        if (reserved.spare >= 0 && job->deadline > reserved.at)
            break;
        reserved.at = job->deadline;
        for (int64_t i = 0; i < job->node_count; i++) {
            int64_t *free = &cluster->free_later[job->nodes[i]];

            reserved.spare +=
                *free < first->node_gpus && *free + job->node_gpus >= first->node_gpus;
            *free += job->node_gpus;
        }
    }
    return reserved;
}

/* Chooses the fullest nodes that will do. RESERVED is a reservation that begins before the job's
 * time limit ends, or NULL. */
static bool choose_nodes(struct cluster *cluster, struct batch_job *job,
                         struct reservation *reserved)
{
    int64_t chosen = 0, spare = reserved ? reserved->spare : 0;

    for (int64_t free = job->node_gpus; free <= cluster->node_gpus; free++) {
        for (int64_t node = 0; node < cluster->nodes && chosen < job->node_count; node++) {
            int64_t later = cluster->free_later[node];
            bool spoils = reserved && later >= reserved->job->node_gpus
                          && later - job->node_gpus < reserved->job->node_gpus;

            if (cluster->free[node] == free && spare >= spoils) {
                spare -= spoils;
                job->nodes[chosen++] = node;
            }
        }
    }
    if (chosen == job->node_count && reserved) {
        reserved->spare = spare;
        for (int64_t i = 0; i < chosen; i++)
            cluster->free_later[job->nodes[i]] -= job->node_gpus;
    }
    return chosen == job->node_count;
}

static void start(struct cluster *cluster, struct batch_job *job, int64_t now)
{
    job->state = BATCH_RUNNING;
    job->deadline = now + job->work->limit;
    cluster->present.queued--;
    add_free(cluster, job, -job->node_gpus);
    LIST_ADD(cluster->arena, cluster->running, job);
    for (struct batch_job **at = LIST_LAST(cluster->running);
         at > cluster->running.items && at[-1]->deadline > job->deadline; at--) {
        at[0] = at[-1];
        at[-1] = job;
    }
    job->on_start(job);
}

void cluster_schedule(struct cluster *cluster, int64_t now)
{
    struct reservation reserved = { 0 };
    uint64_t barred = 0; /* as bits: GPU counts that could start only on reserved nodes */
    size_t kept = 0;

    cluster->changed = false;
    FOR_EACH (queued, cluster->queue) {
        struct batch_job *job = *queued;
        bool outlasts = reserved.job && now + job->work->limit > reserved.at;
        uint64_t size = outlasts ? UINT64_C(1) << job->work->gpus : 0;

        if (job->state != BATCH_QUEUED)
            continue;
        if (!(barred & size) && nodes_that_suit(cluster, job) >= job->node_count
            && choose_nodes(cluster, job, outlasts ? &reserved : NULL)) {
            start(cluster, job, now);
            continue;
        }
        barred |= size;
        if (!reserved.job)
            reserved = reserve(cluster, job);
        cluster->queue.items[kept++] = job;
    }
    cluster->queue.count = kept;
    cluster->present.at = now;
    LIST_ADD(cluster->arena, cluster->past, cluster->present);
}

const struct snapshot *cluster_snapshot(const struct cluster *cluster, int64_t at)
{
    const struct snapshot *snapshot = LIST_LAST(cluster->past);

    while (snapshot > cluster->past.items && snapshot->at > at)
        snapshot--;
    return snapshot;
}
