/* What the batch scripts of TORQUE and PBS Pro have in common. */
#ifndef BERTH_BATCH_PBS_H
#define BERTH_BATCH_PBS_H

#include "dialect.h"

/* A server's name can end in ":port", and a gate's link is parted by colons. */
#define PBS_JOB_ID "${PBS_JOBID%%:*}"
#define PBS_ATTACH "ssh -t {node} \"cd $(printf %q {work}); bash -l\""
#define PBS_HOSTS "awk '!seen[$0]++' \"$PBS_NODEFILE\""

/* COUNT nodes, and what each is asked for. */
struct chunk {
    int64_t count, tasks, cpus, gpus;
};

struct chunks {
    LIST_OF(struct chunk);
};

/* Neither takes a total, so tasks or GPUs that do not divide evenly make more than one chunk. */
struct chunks pbs_chunks(struct arena *arena, const struct shape *shape);

const char *pbs_size(struct arena *arena, int64_t mib); /* "32gb" */

PRINTF_LIKE(2) void pbs_directive(struct buf *script, const char *format, ...);

/* What comes before a dialect's own directives, and what comes after. No directive can follow. */
void pbs_write_opening(struct buf *script, const struct batch *batch);
void pbs_write_closing(struct buf *script, const struct batch *batch, const char *log);

#endif
