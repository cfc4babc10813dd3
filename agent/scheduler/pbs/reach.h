/* Which of a server's nodes a request can be given. Pure. The answers are sets of bits, so that a
 * survey can cheaply compare every kind of waiting job with every offer. */
#ifndef AGENT_SCHEDULER_PBS_REACH_H
#define AGENT_SCHEDULER_PBS_REACH_H

#include "scheduler/pbs/server.h"

/* Indexes into the server's nodes. */
struct node_set {
    uint64_t *words;
    size_t count; /* of words */
};

struct node_set node_set_empty(struct arena *arena, const struct pbs_server *server);
void node_set_add(struct node_set set, size_t node);
bool node_set_has(struct node_set set, size_t node);
bool node_sets_meet(struct node_set a, struct node_set b);

/* Takes out of SET what is not in OTHER. */
void node_set_keep(struct node_set set, struct node_set other);

/* Where the jobs of one queue go, through any routing queues. */
struct pbs_reach {
    struct node_set nodes;
    bool is_started; /* the jobs that are already in the queue get started */
    bool is_open;    /* the queue also accepts new jobs */
};

/* One for each of the server's queues, in their order. */
const struct pbs_reach *pbs_queue_reaches(struct arena *arena, const struct pbs_server *server);

/* Those of the nodes AMONG that have what a request WANTS. */
struct node_set pbs_matching_nodes(struct arena *arena, const struct pbs_server *server,
                                   struct node_set among, struct texts wants);

/* Those of the nodes AMONG that a job with GPUs of MODEL can be given: the nodes that have such
 * GPUs, and the vnodes beside them that have only CPUs or memory. NULL is any model, and a node
 * that does not say what its GPUs are has any model. */
struct node_set pbs_gpu_nodes(struct arena *arena, const struct pbs_server *server,
                              struct node_set among, const char *model);

#endif
