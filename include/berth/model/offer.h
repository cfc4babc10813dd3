/* What an agent can ask its scheduler for, and how much of it is free. */
#ifndef BERTH_MODEL_OFFER_H
#define BERTH_MODEL_OFFER_H

#include "berth/model/lines.h"
#include "berth/model/rate.h"

/* For an offer that has neither a default nor a limit: credit can only be held for a known time. */
#define FALLBACK_TIME_S (INT64_C(24) * 3600)

/* A limit of 0 is none. */
struct qos {
    const char *name;
    int64_t max_time_s;
    int64_t min_gpus, max_gpus, min_cpus, max_cpus, min_nodes, max_nodes,
        max_mem_mib;       /* of a job */
    struct texts accounts; /* that have it with these limits; none for all of the offer's */
    bool preemptible, needs_reservation;
    int64_t surcharge; /* as in an allotment */
};

struct qos_list {
    LIST_OF(struct qos);
};

/* Slurm's TRESBillingWeights: amounts for an hour of one GPU, CPU, GiB of memory and node. */
struct weights {
    int64_t gpu, cpu, gib, node;
    enum combine combine;
};

/* What a scheduler adds to a request, and how it bills that. Only discovery fills this in. */
struct site_rules {
    bool whole_nodes;
    int64_t threads; /* CPUs that are only given together, as those of a core */
    int64_t max_mem_per_cpu_mib;
    int64_t cpus_per_gpu, mem_per_gpu_mib, mem_per_cpu_mib, mem_per_node_mib; /* its defaults */
    const char *qos;                                                          /* likewise */
    struct texts barred_qos; /* of the user's, which the partition does not take */
    bool needs_reservation;
    bool is_root_only;
    bool has_weights;
    struct weights weights;
};

/* Whether `berth prepare` may use an offer, since it has network. */
enum prepares {
    PREPARES_NOT,
    PREPARES_ALSO,
    PREPARES_ONLY,
    PREPARES_ON_LOGIN, /* only that, and on the agent's own machine */
};

extern const char *const prepares_names[];

/* 0 and NULL mean "not known" or "no limit". */
struct offer {
    const char *name;
    const char *partition;
    const char *gpu;  /* the model; NULL for an offer without GPUs */
    const char *gres; /* the scheduler's own word for that model, if it has one */
    int64_t gpu_mem_gb;
    int64_t cpus_per_gpu; /* given to a job that names no CPUs */
    int64_t max_time_s, default_time_s;
    int64_t max_gpus; /* that one user may hold at once */
    const char *account;
    struct texts options; /* the site's own, for the scheduler */

    const char *default_account; /* that pays where the profile makes no choice */
    struct texts accounts;       /* others that a job may name */
    bool needs_account;          /* the scheduler's own default account will not do */
    struct qos_list qos;         /* a job gets the first that it fits */
    int64_t min_cpus_per_gpu, max_cpus_per_gpu; /* the site's rule */
    int64_t mem_per_cpu_mib; /* at a site where memory can only be had with CPUs */
    enum prepares prepare;
    bool preemptible;      /* the site may end its jobs to make room for others */
    int64_t gpus_per_node; /* where the scheduler does not count them, and gives whole nodes */
    struct site_rules rules;

    /* As of the survey. */
    const char *feature; /* that picks the model, where the profile names no way to */
    int64_t queued;      /* anyone's jobs that wait for these nodes; an array counts as its tasks */
    bool hides_queue;    /* the site shows only the account's own jobs, so there may be more */
    bool is_stopped;   /* its partition or queue starts no jobs now, whatever its nodes have free */
    int64_t gpus_used; /* by the agent's Unix account, against max_gpus */
    bool ignores_memory; /* the scheduler does not know its nodes' memory, and refuses a request */

    struct texts also; /* during one job's placement: other offers whose nodes that job may get */
};

struct offers {
    LIST_OF(struct offer);
};

/* COUNT nodes that are alike, in what they have and in what is free. A node is listed once,
 * however many offers reach it. One that is down or draining has nothing free. */
struct nodes {
    struct texts offers;
    int64_t count;
    int64_t gpus, cpus, mem_mib; /* of each */
    int64_t gpus_free, cpus_free, mem_free_mib;
    int64_t free_for_s; /* until a reservation takes them; 0 if none is to come */
};

struct node_list {
    LIST_OF(struct nodes);
};

/* The nodes of one partition that a script's lines cannot tell apart, but by name. */
struct node_kind {
    const char *partition;
    struct texts offers, features, gres; /* the last has names such as "gpu" and "shard" */
    struct texts hosts;                  /* ranges; see hostlist.h */
};

struct node_kinds {
    LIST_OF(struct node_kind);
};

/* How people reach the agent's account. */
struct login {
    const char *host, *account; /* the agent's own */
    const char *ssh;            /* what to give ssh, if not ACCOUNT@HOST */
    bool forwards;              /* the site lets ssh forward ports */
};

/* An agent's picture of its cluster, sent once per poll. */
struct survey {
    const char *scheduler;
    const char *work_dir;
    struct texts serves; /* members' names, or "all" */
    int64_t poll_s, max_queued;
    int64_t age_ms; /* when it was sent */
    struct offers offers;
    struct node_list nodes;
    struct node_kinds kinds; /* none where the scheduler is left to judge those lines */
    struct texts envs, data; /* their names */
    bool races;              /* a job may queue here and elsewhere at once */
    struct login login;
    struct rates rates;
    struct texts signers; /* if there are any, it runs only what these keys have signed */
    int64_t keep_s;       /* an ended job's folder; 0 for ever */
    bool keeps_outputs;   /* what jobs write may not leave the site */
    struct qos_list qos;  /* those of the site that have a surcharge */
};

/* How a job's GPUs are asked for. A site may forbid one of Slurm's two ways. */
enum gpu_form {
    GPUS_AS_WRITTEN, /* or as the next, for a job that has no lines for this scheduler */
    GPUS_BY_GRES,
    GPUS_BY_COUNT,
};

/* The site's own names that one job gets. NULL leaves each to the offer. */
struct site_options {
    const char *qos, *account, *group_list;
    struct texts dropped;             /* the script's site-only lines that do not apply here */
    const char *avoid;                /* nodes that have failed under it, with commas between */
    const char *exclude, *constraint; /* what applies here of the script's */
    bool away;                        /* the script names a queue, and this is another */

    /* If there are any, the job is not kept to the offer's kind of node: all of the partition's
     * that it could get are those of these offers. */
    struct texts any_of;
    enum gpu_form gpu_form;
    bool runs_anyway; /* although it would miss a module or a file here */
};

/* What a scheduler gives a job, on all its nodes together. That can be more than it asked for. */
struct allotment {
    int64_t gpus, cpus, mem_mib;
    bool has_billing;
    int64_t billing;   /* Slurm's own price of an hour, as a whole number */
    int64_t surcharge; /* an amount: its QoS's UsageFactor less 1, so that 0 is the plain price */
    bool whole_nodes;
};

/* A job's resources as one offer is asked for them. */
struct shape {
    int64_t nodes, gpus, time_s;
    int64_t tasks, cpus_per_task, mem_per_node_mib; /* 0 leaves it to the scheduler */
    bool whole_nodes;
    struct site_options site_options;
    struct allotment expected; /* read it with shape_allotment() */
};

extern const struct schema offer_schema, login_schema, survey_schema, shape_schema,
    allotment_schema, qos_schema;

int offer_check(const struct offer *offer, struct error *err);
int site_options_check(const struct site_options *site_options, struct error *err);
int survey_check(const struct survey *survey, struct error *err);

/* For a UsageFactor from 0 to LIMIT_RATE. */
bool is_surcharge(int64_t amount);

/* Whether its CPUs are whole cores, although the scheduler counts their threads. */
bool offer_sells_cores(const struct offer *offer);

/* Whether TEXT can go into a scheduler's directives unquoted. */
bool is_site_word(const char *text);

/* The value of an offer's option for Slurm, if that is a constraint; else NULL. */
const char *option_constraint(const char *option);

/* NULL if there is none of that name. */
const struct qos *qos_named(struct qos_list list, const char *name);

/* Whether a job that ACCOUNT pays for may have this QoS at all. ACCOUNT may be NULL. */
bool qos_is_allowed(const struct qos *qos, const char *account, bool has_reservation,
                    bool accepts_preemption);

/* Whether the shape's time and size are within the limits of this QoS. */
bool qos_fits(const struct qos *qos, const struct shape *shape);

struct offer *offer_named(struct offers offers, const char *name);

/* Adds one node, to a group of its like if there is one. Its GPUs are not free if all of its CPUs
 * or memory are taken. */
void nodes_add(struct arena *arena, struct node_list *list, struct nodes node);

bool offer_reaches(const struct offer *offer, const struct nodes *nodes);

/* The account that a job with these terms is charged to, or NULL if that is not known. */
const char *paying_account(const struct offer *offer, const struct site_options *site_options);

/* What a job comes to on that many NODES of an offer of SCHEDULER. */
struct resources resources_on(int64_t nodes, const char *scheduler, const struct offer *offer,
                              const struct resources *asked, const struct header_lines *lines);

/* The CPUs that the offer's rules give a job in all; 0 leaves them to the scheduler. */
int64_t offer_cpus(const struct offer *offer, const struct resources *asked);

/* What the offer is asked for, if the job is spread over that many NODES. It has no terms yet. */
struct shape shape_on(int64_t nodes, const struct offer *offer, const struct resources *asked);

/* The CPUs that a shape takes in all. */
int64_t shape_cpus(const struct shape *shape);

/* What the shape asks for. */
struct allotment shape_request(const struct shape *shape);

/* What placement expects the scheduler to give it; or its request, if nothing was predicted. */
struct allotment shape_allotment(const struct shape *shape);

#endif
