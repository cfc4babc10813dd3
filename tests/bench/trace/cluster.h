/* A simulated cluster: first come, first served, with EASY backfill. */
#ifndef BENCH_CLUSTER_H
#define BENCH_CLUSTER_H

#include "workload.h"

#define MOST_JOB_NODES 8

/* One job in a scheduler. */
struct batch_job {
    const struct work *work;
    void (*on_start)(struct batch_job *job); /* called once the job has nodes; may end any job */
    void *owner;

    struct cluster *cluster;
    enum {
        BATCH_NEW,
        BATCH_QUEUED,
        BATCH_RUNNING,
        BATCH_ENDED
    } state;
    int64_t node_count, node_gpus, nodes[MOST_JOB_NODES];
    int64_t deadline; /* when its time limit ends */
};

struct batch_jobs {
    LIST_OF(struct batch_job *);
};

/* What a survey would show from AT on. */
struct snapshot {
    int64_t at, queued;
    int64_t nodes_with[MOST_NODE_GPUS + 1]; /* by index: how many nodes have that many GPUs free */
};

struct cluster {
    struct arena *arena;
    int64_t nodes, node_gpus;
    /* The free GPUs of each node: now, and when the first job's reservation begins. */
    int64_t *free, *free_later;
    struct batch_jobs queue;   /* ended jobs are dropped at the next pass */
    struct batch_jobs running; /* by deadline */
    bool changed;
    struct snapshot present;
    struct {
        LIST_OF(struct snapshot);
    } past;
};

void cluster_init(struct arena *arena, struct cluster *cluster, int64_t nodes, int64_t node_gpus);
void cluster_submit(struct cluster *cluster, struct batch_job *job);

/* Takes a job out of the queue, or off its nodes. */
void cluster_end(struct batch_job *job);

/* Starts the jobs that can start, and records a snapshot. */
void cluster_schedule(struct cluster *cluster, int64_t now);

const struct snapshot *cluster_snapshot(const struct cluster *cluster, int64_t at);

#endif
