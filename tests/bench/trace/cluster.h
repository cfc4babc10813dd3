/* A simulated cluster: first come, first served, with EASY backfill. */
#ifndef BENCH_CLUSTER_H
#define BENCH_CLUSTER_H

#include "workload.h"

#define MOST_JOB_NODES 8

/* One job in a scheduler. */
struct batch_job {
    const struct work *work;
    void (*on_start)(struct batch_job *job); /* it has its nodes; may end any job */
    void *owner;

    struct cluster *cluster;
    enum {
        BATCH_NEW,
        BATCH_QUEUED,
        BATCH_RUNNING,
        BATCH_ENDED
    } state;
    int64_t node_count, node_gpus, nodes[MOST_JOB_NODES];
    int64_t deadline; /* of its time limit */
};

struct batch_jobs {
    LIST_OF(struct batch_job *);
};

/* What a survey would show from AT on. */
struct picture {
    int64_t at, queued;
    int64_t nodes_with[MOST_NODE_GPUS + 1]; /* so many GPUs free */
};

struct cluster {
    struct arena *arena;
    int64_t nodes, node_gpus;
    int64_t *free, *free_later; /* GPUs of each node: now, and at the first job's reservation */
    struct batch_jobs queue;    /* ended ones are dropped at the next pass */
    struct batch_jobs running;  /* by deadline */
    bool changed;
    struct picture present;
    struct {
        LIST_OF(struct picture);
    } past;
};

void cluster_init(struct arena *arena, struct cluster *cluster, int64_t nodes, int64_t node_gpus);
void cluster_submit(struct cluster *cluster, struct batch_job *job);

/* Takes a job out of the queue, or off its nodes. */
void cluster_end(struct batch_job *job);

/* Starts what can start, and records the picture. */
void cluster_schedule(struct cluster *cluster, int64_t now);

const struct picture *cluster_picture(const struct cluster *cluster, int64_t at);

#endif
