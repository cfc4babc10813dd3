/* All users' jobs on one server, summed by what they request. A queue can have far more jobs than
 * the agent has memory for, so each job is added to its sum as it is read, and then dropped.
 * Pure. */
#ifndef AGENT_SCHEDULER_PBS_LOAD_H
#define AGENT_SCHEDULER_PBS_LOAD_H

#include "scheduler/name_map.h"
#include "scheduler/pbs/stanza.h"

struct pbs_variant;

/* What one job asks for. */
struct pbs_request {
    struct texts wants;
    int64_t gpus, cpus;
    int64_t queued, running; /* 0 or 1; more for an array that is listed as a whole */
};

/* The jobs of one queue that could be given the same nodes. */
struct pbs_demand {
    const char *queue;
    struct texts wants;
    bool needs_gpus;
    int64_t waiting;  /* jobs that wait for nodes, not for a hold, a dependency or a limit */
    int64_t own_gpus; /* GPUs in use by the agent's own account */
};

/* What a running job uses. Only for TORQUE, whose nodes list their jobs, but not what those jobs
 * use. */
struct pbs_use {
    const char *gpus; /* as in exec_gpus */
    int64_t mem_mib;  /* on each of its nodes */
};

struct pbs_load {
    struct arena *arena;
    const struct pbs_variant *variant;
    const char *user;
    struct name_map blocked; /* the numbers of queued jobs that Moab has blocked */

    bool shows_others; /* the server listed a job of another user */
    struct {
        LIST_OF(struct pbs_demand);
    } demands;
    struct {
        LIST_OF(struct pbs_use);
    } uses;
    struct name_map demand_by_request, use_by_number;
};

struct pbs_load pbs_load_make(struct arena *arena, const struct pbs_variant *variant,
                              const char *user);

/* Adds a job of `qstat -f` to a struct pbs_load; for a stanza_reader. */
void pbs_add_job(void *load, struct arena *scratch, const struct stanza *job);

/* What the job ID uses, or NULL if it was not listed as running. */
const struct pbs_use *pbs_find_use(struct arena *arena, const struct pbs_load *load,
                                   const char *id);

/* The words of a request such as "1:ppn=8:gpus=1:v100" that may be a node's traits. */
struct texts pbs_wants(struct arena *arena, const char *request);

#endif
