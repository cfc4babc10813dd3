/* Reads what qselect, qstat and pbsnodes print, for direct jobs. Pure. Times must be in UTC. */
#ifndef AGENT_SCHEDULER_PBS_DIRECT_H
#define AGENT_SCHEDULER_PBS_DIRECT_H

#include "scheduler/pbs/flavour.h"

/* Adds those of the JOBS, as `qstat -f -t` lists them, that are among the IDS, or are tasks of an
 * array that is. */
void pbs_read_direct(struct arena *arena, const struct flavour *flavour, struct stanzas jobs,
                     struct texts ids, struct direct_runs *runs);

void pbs_read_hosts(struct arena *arena, const struct flavour *flavour, const char *output,
                    struct hosts *hosts);

#endif
