#include "world.h"

#include <inttypes.h>
#include <stdlib.h>

#include "berth/os/log.h"

static bool is_before(const struct timer *a, const struct timer *b)
{
    return a->at != b->at ? a->at < b->at : a->number < b->number;
}

void world_at(struct world *world, int64_t time, action_fn *action, void *object)
{
    struct timer added = { time, world->timers_set++, action, object };
    size_t at = world->timers.count;

    LIST_ADD(world->arena, world->timers, added);
    struct timer *heap = world->timers.items;

    for (; at > 0 && is_before(&added, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = added;
}

static struct timer take_first(struct world *world)
{
    size_t count = --world->timers.count, at = 0;
    struct timer *heap = world->timers.items, first = heap[0], last = heap[count];

    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

static struct cluster *changed_cluster(struct world *world)
{
    for (size_t i = 0; i < CLUSTERS; i++)
        if (world->clusters[i].changed)
            return &world->clusters[i];
    return NULL;
}

void world_run(struct world *world)
{
    while (world->timers.count > 0) {
        world->now = world->timers.items[0].at;
        while (world->timers.count > 0 && world->timers.items[0].at == world->now) {
            struct timer timer = take_first(world);

            timer.action(timer.object);
        }
        for (struct cluster *cluster; (cluster = changed_cluster(world));) {
            cluster_schedule(cluster, world->now);
            if (world->on_change)
                world->on_change(world->observer);
        }
    }
}

static void end_other(void *job)
{
    cluster_end(job);
}

static void start_other(struct batch_job *job)
{
    struct world *world = job->owner;

    world_at(world, world->now + job->work->run, end_other, job);
}

static void submit_other(void *job)
{
    cluster_submit(((struct batch_job *)job)->cluster, job);
}

struct world *world_make(struct arena *arena, const struct workload *load, int only)
{
    struct world *world = arena_alloc(arena, sizeof *world);

    world->arena = arena;
    for (int i = 0; i < CLUSTERS; i++) {
        const struct site_load *site = &load->sites[i];

        cluster_init(arena, &world->clusters[i], site->nodes, site->node_gpus);
        if (only != EVERY_CLUSTER && only != i)
            continue;
        FOR_EACH (work, site->others) {
            struct batch_job job = { work, start_other, world, &world->clusters[i] };

            world_at(world, work->submitted, submit_other, arena_copy(arena, &job, sizeof job));
        }
    }
    return world;
}

void lab_job_start_task(struct lab_job *lab_job)
{
    const struct work *work = lab_job->work;

    lab_job->started++;
    lab_job->totals.total =
        lab_job->world->now - work->submitted + (work->tasks > 1 ? work->run : 0);
}

void lab_job_close(const struct lab_job *lab_job)
{
    const struct work *work = lab_job->work;
    struct totals totals = lab_job->totals;

    if (lab_job->started != work->tasks) {
        log_line("%" PRId64 " tasks were submitted at %" PRId64 " s, but %" PRId64 " started",
                 work->tasks, work->submitted, lab_job->started);
        abort();
    }
    totals.count = 1;
    totals.tasks = work->tasks;
    totals.gpu_seconds = work->tasks * work->gpus * work->run;
    if (work->submitted >= WARM_UP)
        totals_add(&lab_job->world->totals, totals);
}

void totals_add(struct totals *sum, struct totals more)
{
    sum->count += more.count;
    sum->total += more.total;
    sum->tasks += more.tasks;
    sum->submissions += more.submissions;
    sum->gpu_seconds += more.gpu_seconds;
    sum->gate_gpu_seconds += more.gate_gpu_seconds;
}
