/* One PBS server's queues and nodes. Pure.
 *
 * A "trait" is something of a node that a job can ask for by name: a TORQUE property such as
 * "v100", or a PBS Pro resource such as "gpu_model=v100". A job's "wants" are the traits that it
 * asks for.
 *
 * PBS Pro can show one host as several nodes, its "vnodes": one for each NUMA domain, and a
 * "natural" one that has only what they share. A job's chunk can span the vnodes of a host. */
#ifndef AGENT_SCHEDULER_PBS_SERVER_H
#define AGENT_SCHEDULER_PBS_SERVER_H

#include "berth/model/gpu.h"
#include "scheduler/pbs/load.h"
#include "scheduler/scheduler.h"

struct pbs_node {
    const char *name, *host;
    size_t first_of_host; /* the index of the host's first node */
    const char *queue;    /* the queue that the node is reserved for, or NULL */
    struct gpu gpu;
    const char *gres; /* the trait that names its GPUs, as the site spells it; or NULL */
    struct nodes size;
};

/* The indexes of the nodes that have one trait. */
struct pbs_trait {
    LIST_OF(size_t);
};

struct pbs_queue {
    struct stanza stanza;
    struct texts wants;  /* the traits that the queue adds to each job's request */
    struct texts routes; /* the queues that it passes its jobs on to */
};

struct pbs_server {
    struct arena *arena;
    const struct pbs_variant *variant;
    const struct pbs_load *load; /* must have all jobs before a node is added */

    struct stanza stanza;
    struct texts addresses; /* the server's names in offers, after '@'; "" for the default one */
    struct {
        LIST_OF(struct pbs_queue);
    } queues;
    struct {
        LIST_OF(struct pbs_node);
    } nodes;
    struct {
        LIST_OF(struct pbs_trait);
    } traits;
    struct name_map
        trait_by_name;         /* in lower case: "v100" on TORQUE, "gpu_model=v100" on PBS Pro */
    struct name_map resources; /* the set of resource names in traits, such as "gpu_model" */
    struct name_map node_by_name, node_by_host;
};

/* An empty server, without a name, settings or jobs. */
struct pbs_server pbs_server_make(struct arena *arena, const struct pbs_variant *variant);

/* These add to a struct pbs_server, from `qstat -Qf` and from pbsnodes; for a stanza_reader. */
void pbs_add_queue(void *server, struct arena *scratch, const struct stanza *stanza);
void pbs_add_node(void *server, struct arena *scratch, const struct stanza *stanza);

/* The queue of that name, or the default one for "". NULL if there is none. */
const struct pbs_queue *pbs_find_queue(struct arena *arena, const struct pbs_server *server,
                                       const char *name);

/* The parts of an offer's "queue@server". Each is "" if it is left to the default. */
const char *pbs_queue_of(struct arena *arena, const struct offer *offer);
const char *pbs_address_of(const struct offer *offer);

/* Sets the node's GPU model and size from TEXT, if TEXT tells more than the node has so far.
 * Returns whether it did. */
bool pbs_learn_gpu(struct arena *arena, struct pbs_node *node, const char *text);

/* Sets what is free, given what is in use. A node can be oversubscribed. */
void pbs_leave_free(struct nodes *size, int64_t gpus, int64_t cpus, int64_t mem_mib);

/* Adds one more vnode's total and free resources to SUM. */
void pbs_add_size(struct nodes *sum, const struct nodes *size);

#endif
