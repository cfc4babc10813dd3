/* What Berth is measured against. Neither pays for a hand-over. */
#include "policies.h"

struct direct {
    struct errand errand;
    int only; /* the cluster, or EVERY_CLUSTER */
    struct batch_jobs jobs;
};

static void end_task(void *job)
{
    cluster_end(job);
}

static void start_task(struct batch_job *job)
{
    struct direct *direct = job->owner;
    struct errand *errand = &direct->errand;

    errand_start_task(errand);
    world_at(errand->world, errand->world->now + job->work->run, end_task, job);
    FOR_EACH (other, direct->jobs)
        if (errand->started == job->work->tasks && (*other)->state == BATCH_QUEUED)
            cluster_end(*other);
}

static void submit(void *object)
{
    struct direct *direct = object;
    struct world *world = direct->errand.world;
    const struct batch_job job = { direct->errand.work, start_task, direct };

    for (int i = 0; i < CLUSTERS; i++) {
        if (direct->only != EVERY_CLUSTER && direct->only != i)
            continue;
        for (int64_t task = 0; task < job.work->tasks; task++) {
            LIST_ADD(world->arena, direct->jobs, arena_copy(world->arena, &job, sizeof job));
            cluster_submit(&world->clusters[i], *LIST_LAST(direct->jobs));
            direct->errand.tally.submissions++;
        }
    }
}

static struct tally run_direct(const struct workload *load, int only)
{
    struct arena arena = { 0 };
    struct world *world = world_make(&arena, load, only);
    struct direct *all = arena_alloc(&arena, load->lab.count * sizeof *all);

    for (size_t i = 0; i < load->lab.count; i++) {
        all[i] = (struct direct){ { world, &load->lab.items[i] }, only };
        world_at(world, load->lab.items[i].submitted, submit, &all[i]);
    }
    world_run(world);
    for (size_t i = 0; i < load->lab.count; i++)
        errand_close(&all[i].errand);
    struct tally tally = world->tally;

    arena_free(&arena);
    return tally;
}

struct tally run_best_single(const struct workload *load)
{
    struct tally best = run_direct(load, 0);

    for (int i = 1; i < CLUSTERS; i++) {
        struct tally tally = run_direct(load, i);

        best = tally.total < best.total ? tally : best;
    }
    return best;
}

struct tally run_bound(const struct workload *load)
{
    return run_direct(load, EVERY_CLUSTER);
}
