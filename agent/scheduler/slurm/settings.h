/* Reads what scontrol prints about the cluster and its partitions. Pure. */
#ifndef AGENT_SCHEDULER_SLURM_SETTINGS_H
#define AGENT_SCHEDULER_SLURM_SETTINGS_H

#include "scheduler/slurm/nodes.h"

/* From `scontrol show config`; "" if it is not there or not set. */
const char *slurm_config(struct arena *arena, const char *config, const char *key);

/* From one line of `scontrol -o show`; "" if it is not there or not set. */
const char *slurm_field(struct arena *arena, const char *line, const char *key);

/* That partition's line of `scontrol -o show partition`, or "". */
const char *slurm_partition(struct arena *arena, const char *partitions, const char *name);

/* Whether the partition's AllowKIND and DenyKIND let in any of NAMES. KIND is "Qos", "Accounts" or
 * "Groups". */
bool slurm_partition_admits(struct arena *arena, const char *partition, const char *kind,
                            struct texts names);

/* Whether a PreemptMode ends a job, and does not merely suspend it. */
bool slurm_mode_ends_jobs(struct arena *arena, const char *mode);

/* The site's rules for NODE in its PARTITION, except those about QoS. */
struct site_rules slurm_rules(struct arena *arena, const char *config, const char *partition,
                              const struct slurm_node *node);

#endif
