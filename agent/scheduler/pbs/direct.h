/* Reads runs from PBS's job records, for Berth's own jobs and for direct ones. Pure. Times must be
 * in UTC. */
#ifndef AGENT_SCHEDULER_PBS_DIRECT_H
#define AGENT_SCHEDULER_PBS_DIRECT_H

#include "scheduler/pbs/variant.h"

/* Whether one of the JOBS was given whole nodes exclusively. */
bool pbs_any_exclusive(struct arena *arena, const struct pbs_variant *variant, struct stanzas jobs);

/* Adds the runs of those JOBS (from `qstat -f -t`) that are among the IDS, or are tasks of an array
 * among the IDS. SERVER needs to have its nodes only if pbs_any_exclusive(). */
void pbs_read_direct(struct arena *arena, const struct pbs_server *server, struct stanzas jobs,
                     struct texts ids, struct scheduler_records *runs);

/* Adds the host name and GPU model of each of the server's nodes. */
void pbs_read_node_infos(struct arena *arena, const struct pbs_server *server,
                         struct node_infos *nodes);

#endif
