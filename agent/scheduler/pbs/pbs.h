/* The functions of struct scheduler that TORQUE and PBS Pro share. The back end's `variant` must be
 * a struct pbs_variant. */
#ifndef AGENT_SCHEDULER_PBS_PBS_H
#define AGENT_SCHEDULER_PBS_PBS_H

#include "scheduler/pbs/variant.h"

/* A listing's for_survey: the load of each server from which the listing has read all users'
 * jobs. */
struct pbs_loads {
    LIST_OF(struct {
        const char *address;
        struct pbs_load load;
    });
};

bool pbs_recognise(struct arena *arena, const struct agent *agent);
int pbs_discover(struct arena *arena, struct agent *agent, struct error *err);
int pbs_list(struct arena *arena, const struct agent *agent, struct tracked_attempts tracked,
             struct listing *listing, struct error *err);
int pbs_submit(struct arena *arena, const struct agent *agent, const struct launch *launch,
               const char **id, struct error *err);
int pbs_cancel(struct arena *arena, const struct agent *agent, const char *tag, struct error *err);
int pbs_cancel_direct(struct arena *arena, const struct agent *agent, struct direct_jobs jobs,
                      struct error *err);

int pbs_describe_nodes(struct arena *arena, const struct agent *agent, struct node_infos *nodes,
                       struct error *err);

/* Only for a variant with has_history. */
int pbs_read_history(struct arena *arena, const struct agent *agent, struct period window,
                     struct scheduler_records *runs, struct error *err);

/* BLOCKED has the numbers of the default server's queued jobs that Moab has blocked. They do not
 * count as waiting for nodes. */
int pbs_survey(struct arena *arena, const struct agent *agent, const struct listing *listing,
               struct name_map blocked, struct survey *survey, struct error *err);

#endif
