/* Reads what qsub answers. Pure. */
#ifndef AGENT_SCHEDULER_PBS_QSUB_H
#define AGENT_SCHEDULER_PBS_QSUB_H

#include "scheduler/pbs/variant.h"

/* The new job's id, or an error as scheduler.submit describes. */
int pbs_read_qsub(struct arena *arena, const struct pbs_variant *variant,
                  const struct process_result *result, const char **id, struct error *err);

#endif
