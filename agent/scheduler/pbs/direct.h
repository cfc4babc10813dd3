/* Reads the runs in jobs' records, Berth's own and direct ones. Pure. Times must be in UTC. */
#ifndef AGENT_SCHEDULER_PBS_DIRECT_H
#define AGENT_SCHEDULER_PBS_DIRECT_H

#include "scheduler/pbs/variant.h"

/* Whether one of the JOBS has had nodes to itself. */
bool pbs_any_exclusive(struct arena *arena, const struct pbs_variant *variant, struct stanzas jobs);

/* Adds those of the JOBS, as `qstat -f -t` lists them, that are among the IDS, or are tasks of an
 * array that is. SERVER needs its nodes only if one of them has had nodes to itself. */
void pbs_read_direct(struct arena *arena, const struct pbs_server *server, struct stanzas jobs,
                     struct texts ids, struct direct_runs *runs);

/* Adds the server's hosts. */
void pbs_read_node_infos(struct arena *arena, const struct pbs_server *server,
                         struct node_infos *nodes);

#endif
