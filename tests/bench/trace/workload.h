/* From a trace of GPU jobs to the work of one simulated run. Times are in seconds. */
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
