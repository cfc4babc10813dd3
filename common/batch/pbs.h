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

/* Writes the script's own lines for its figures, if they all stand, with SELECTOR added to each
 * chunk that lacks it. That may be NULL. Returns whether it did. */
bool pbs_write_own_shape(struct buf *script, const struct batch *batch, const char *selector);

/* The script's items inside a chunk that are no figures, each after its ':'. */
const char *pbs_chunk_items(struct arena *arena, const struct batch *batch);

/* What comes before a dialect's own directives, and what comes after. No directive can follow. */
void pbs_write_opening(struct buf *script, const struct batch *batch);
void pbs_write_closing(struct buf *script, const struct batch *batch, const char *log);

#endif
