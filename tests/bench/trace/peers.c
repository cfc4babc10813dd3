/* The two policies that Berth is measured against. Neither has the delay of HAND_OVER. */
#include "policies.h"

struct direct {
    struct lab_job lab_job;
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
    struct lab_job *lab_job = &direct->lab_job;

    lab_job_start_task(lab_job);
    world_at(lab_job->world, lab_job->world->now + job->work->run, end_task, job);
    FOR_EACH (other, direct->jobs)
        if (lab_job->started == job->work->tasks && (*other)->state == BATCH_QUEUED)
            cluster_end(*other);
}

static void submit(void *object)
{
    struct direct *direct = object;
    struct world *world = direct->lab_job.world;
    const struct batch_job job = { direct->lab_job.work, start_task, direct };

    for (int i = 0; i < CLUSTERS; i++) {
        if (direct->only != EVERY_CLUSTER && direct->only != i)
            continue;
        for (int64_t task = 0; task < job.work->tasks; task++) {
            LIST_ADD(world->arena, direct->jobs, arena_copy(world->arena, &job, sizeof job));
            cluster_submit(&world->clusters[i], *LIST_LAST(direct->jobs));
            direct->lab_job.totals.submissions++;
        }
    }
}

static struct totals run_direct(const struct workload *load, int only)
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
        lab_job_close(&all[i].lab_job);
    struct totals totals = world->totals;

    arena_free(&arena);
    return totals;
}

struct totals run_best_single(const struct workload *load)
{
    struct totals best = run_direct(load, 0);

    for (int i = 1; i < CLUSTERS; i++) {
        struct totals totals = run_direct(load, i);

        best = totals.total < best.total ? totals : best;
    }
    return best;
}

struct totals run_bound(const struct workload *load)
{
    return run_direct(load, EVERY_CLUSTER);
}
