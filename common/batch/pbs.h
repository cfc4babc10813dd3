/* What the batch scripts of TORQUE and PBS Pro have in common. */
#ifndef BERTH_BATCH_PBS_H
#define BERTH_BATCH_PBS_H

#include "dialect.h"

/* A PBS job id ends in its server's name, which can end in ":port". That is cut off, since colons
 * separate the fields of a gate's link. */
#define PBS_JOB_ID "${PBS_JOBID%%:*}"
#define PBS_ATTACH "ssh -t {node} \"cd $(printf %q {work}); bash $(printf %q {shell})\""
#define PBS_HOSTS "awk '!seen[$0]++' \"$PBS_NODEFILE\""

/* A request for `count` nodes, each with these tasks, CPUs and GPUs. */
struct chunk {
    int64_t count, tasks, cpus, gpus;
};

struct chunks {
    LIST_OF(struct chunk);
};

/* Neither TORQUE nor PBS Pro takes a total for the job, so tasks or GPUs that do not divide evenly
 * among the nodes make more than one chunk. */
struct chunks pbs_chunks(struct arena *arena, const struct shape *shape);

const char *pbs_size(struct arena *arena, int64_t mib); /* "32gb" */

PRINTF_LIKE(2) void pbs_directive(struct buf *script, const char *format, ...);

/* Writes the user's #PBS lines for nodes, tasks, CPUs, GPUs and memory. If any of them does not
 * match the placed shape, writes nothing and returns false. SELECTOR, which may be NULL, is the
 * site's word for the GPU model. It is added to each chunk that asks for GPUs and lacks it. */
bool pbs_write_own_shape(struct buf *script, const struct batch *batch, const char *selector);

/* The script's items inside a chunk that are not quantities, each with its leading ':'. */
const char *pbs_chunk_items(struct arena *arena, const struct batch *batch);

/* The opening is the directives before a dialect's resource lines, and the closing is those after
 * them. The closing ends with a shell command, so no directive can follow it. */
void pbs_write_opening(struct buf *script, const struct batch *batch);
void pbs_write_closing(struct buf *script, const struct batch *batch, const char *log);

#endif
