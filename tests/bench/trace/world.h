/* The simulated clusters under other people's load, a clock, and the totals of the lab's work. */
#ifndef BENCH_WORLD_H
#define BENCH_WORLD_H

#include "cluster.h"

#define EVERY_CLUSTER (-1)

typedef void action_fn(void *object);

struct timer {
    int64_t at, number;
    action_fn *action;
    void *object;
};

struct totals {
    int64_t count; /* of the jobs or sweeps that were measured */
    int64_t total; /* seconds until a job started, or until a sweep's last task ended */
    int64_t tasks, submissions;
    int64_t gpu_seconds, gate_gpu_seconds;
};

struct world {
    struct arena *arena;
    int64_t now;
    struct cluster clusters[CLUSTERS];
    action_fn *on_change; /* gets OBSERVER whenever a cluster has changed; or NULL */
    void *observer;
    struct totals totals;

    struct {
        LIST_OF(struct timer);
    } timers; /* a heap */
    int64_t timers_set;
};

/* A job or sweep of the lab's. */
struct lab_job {
    struct world *world;
    const struct work *work;
    int64_t started; /* tasks */
    struct totals totals;
};

/* Others' jobs come only to the cluster ONLY, unless that is EVERY_CLUSTER. */
struct world *world_make(struct arena *arena, const struct workload *load, int only);

/* Of two actions at one time, the one that was set first comes first. */
void world_at(struct world *world, int64_t time, action_fn *action, void *object);

/* Runs until no timer is left. */
void world_run(struct world *world);

/* Counts a task as started now. */
void lab_job_start_task(struct lab_job *lab_job);

/* After the run, adds the job to the world's totals. Aborts unless each task started exactly
 * once. */
void lab_job_close(const struct lab_job *lab_job);

void totals_add(struct totals *sum, struct totals more);

#endif
