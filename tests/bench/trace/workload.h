/* From a trace of GPU jobs to the work of one simulated run. Times are in seconds.
 *
 * The trace is data/raw-traces.tar.gz of https://github.com/microsoft/elasticflow-traces, as one
 * file of "cluster,submit_s,gpus,run_s" with its ten clusters numbered.
 *
 * Other people's jobs are the first 56 days of clusters 4, 7, 6 and 2, up to 32 GPUs and cut at 48
 * hours. They run on nodes of 8, 4, 8 and 4 GPUs, as many as give the load. A time limit is 1.2 to
 * 5 times the run time, rounded up to 1, 2, 4, 8, 12, 24 or 48 hours. A seed shifts each cluster's
 * jobs by whole weeks, and the first week is not counted.
 *
 * The lab's jobs are those of clusters 1, 5 and 10. For sweeps, the lab instead sends 64 tasks of
 * one GPU and one hour, once a day. CPUs, memory and credits are left out. cluster.h has the
 * scheduler, and policies.h has Berth's delays and its peers. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "berth/base/text.h"

#define CLUSTERS 4
#define MOST_GPUS 32 /* of a job */
#define MOST_NODE_GPUS 8
#define HOUR INT64_C(3600)
#define WEEK (7 * 24 * HOUR)
#define WARM_UP WEEK /* what is submitted earlier runs, but is not measured */

/* A job, or a sweep of TASKS identical jobs. */
struct work {
    int64_t submitted, gpus, run, limit;
    int64_t tasks;
};

struct works {
    LIST_OF(struct work);
};

/* The jobs of each of the trace's clusters, by its number. */
struct trace {
    struct works jobs[11];
};

struct workload {
    struct site_load {
        int64_t nodes, node_gpus;
        struct works others; /* other people's jobs */
    } sites[CLUSTERS];
    struct works lab;
};

/* Reads lines of "cluster,submit_s,gpus,run_s", after one header line. */
int trace_read(struct arena *arena, const char *path, struct trace *trace, struct error *err);

/* Each cluster is sized so that other people's jobs fill it to PERCENT. The lab's work is its jobs
 * of the trace, or with SWEEPS one sweep a day. */
struct workload workload_make(struct arena *arena, const struct trace *trace, int64_t percent,
                              bool sweeps, uint64_t seed);

#endif
