/* One PBS server's queues, nodes and jobs, and which nodes a request can be given. Pure. */
#ifndef AGENT_SCHEDULER_PBS_SERVER_H
#define AGENT_SCHEDULER_PBS_SERVER_H

#include "berth/model/gpu.h"
#include "scheduler/pbs/stanza.h"
#include "scheduler/scheduler.h"

struct flavour;

/* Anyone's, if it has not finished. */
struct pbs_job {
    const char *number; /* its id without the server */
    const char *owner, *queue;
    struct texts wants;
    int64_t gpus, cpus;
    int64_t running; /* 0 or 1; more for an array that is listed as a whole */
    bool contends;   /* it waits for nodes, not for a hold, a dependency or a limit */
    struct stanza stanza;
};

struct pbs_node {
    const char *queue;   /* that it is set aside for, or NULL */
    struct texts traits; /* in lower case: "v100" on TORQUE, "gpu_model=v100" on PBS Pro */
    struct gpu gpu;
    const char *gres; /* the trait that names its GPUs, as the site spells it; or NULL */
    struct nodes size;
};

struct pbs_queue {
    struct stanza stanza;
    struct texts wants; /* which it adds to each job's */
    bool has_own_nodes;
};

struct pbs_server {
    struct stanza stanza;
    struct texts addresses; /* what offers call it after the '@'; "" for the default server */
    struct texts resources; /* the names in its nodes' traits, such as "gpu_model" */
    struct {
        LIST_OF(struct pbs_queue);
    } queues;
    struct {
        LIST_OF(struct pbs_node);
    } nodes;
    struct {
        LIST_OF(struct pbs_job);
    } jobs;
};

struct pbs_servers {
    LIST_OF(struct pbs_server);
};

/* What `qstat -Qf`, pbsnodes and `qstat -f` printed. */
struct pbs_answers {
    const char *queues, *nodes, *jobs;
};

/* Fills in all but the server's stanza and addresses. */
void pbs_read_server(struct arena *arena, const struct flavour *flavour,
                     const struct pbs_answers *answers, struct pbs_server *server);

/* The job with this id or number, or NULL. */
struct pbs_job *pbs_find_job(struct arena *arena, const struct pbs_server *server, const char *id);

/* The queue of that name, or the default one for "". NULL if there is none. */
const struct pbs_queue *pbs_find_queue(struct arena *arena, const struct pbs_server *server,
                                       const char *name);

/* The parts of an offer's "queue@server". Each is "" if it is left to the default. */
const char *pbs_queue_of(struct arena *arena, const struct offer *offer);
const char *pbs_address_of(const struct offer *offer);

/* The words of a request such as "1:ppn=8:gpus=1:v100" that may be a node's traits. */
struct texts pbs_wants(struct arena *arena, const char *request);

/* Whether a job in QUEUE, which may be NULL, could be given the node. */
bool pbs_reaches(const struct pbs_server *server, const struct pbs_queue *queue, struct texts wants,
                 const struct pbs_node *node);

/* Takes what the node does not know yet about its GPUs from TEXT. Says if there was anything. */
bool pbs_learn_gpu(struct arena *arena, struct pbs_node *node, const char *text);

/* Sets what is free, given what is in use. A node can be oversubscribed. */
void pbs_leave_free(struct nodes *size, int64_t gpus, int64_t cpus, int64_t mem_mib);

#endif
