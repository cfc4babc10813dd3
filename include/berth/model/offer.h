/* Offers and surveys: what an agent can ask its scheduler for, and how much of it is free.
 *
 * An offer is one way to submit, usually a partition and a GPU model, with the site's limits. A
 * survey is all of an agent's offers and nodes at one time. A shape is what one job asks of one
 * offer, and an allotment is what the scheduler then gives the job. */
#ifndef BERTH_MODEL_OFFER_H
#define BERTH_MODEL_OFFER_H

#include "berth/model/lines.h"
#include "berth/model/rate.h"

/* The time limit of a job that states none, on an offer with no default. Every job needs a limit,
 * since Berth reserves credit for the whole of it. */
#define FALLBACK_TIME_S (INT64_C(24) * 3600)

/* A QoS and its limits. A limit of 0 means no limit. */
struct qos {
    const char *name;
    int64_t max_time_s;

    /* The limits on one job. */
    int64_t min_gpus, max_gpus, min_cpus, max_cpus, min_nodes, max_nodes, max_mem_mib;

    struct texts accounts; /* the accounts with these limits; empty for all of the offer's */
    bool preemptible, needs_reservation;
    int64_t surcharge; /* see struct allotment */
};

struct qos_list {
    LIST_OF(struct qos);
};

/* Slurm's TRESBillingWeights, in millionths: the price of an hour of one GPU, one CPU, one GiB of
 * memory and one node. */
struct weights {
    int64_t gpu, cpu, gib, node;
    enum combine combine;
};

/* What a scheduler adds to a job's request, and how it bills the job. These rules come only from
 * the agent's discovery, never from the profile. */
struct site_rules {
    bool whole_nodes;
    int64_t threads; /* the scheduler gives CPUs in multiples of this, as whole cores */
    int64_t max_mem_per_cpu_mib;

    /* The scheduler's defaults, for a job that does not say. */
    int64_t cpus_per_gpu, mem_per_gpu_mib, mem_per_cpu_mib, mem_per_node_mib;
    const char *qos;         /* the QoS of a job that names none */
    struct texts barred_qos; /* the user's QoS that the partition does not accept */
    bool needs_reservation;
    bool is_root_only;
    bool has_weights;
    struct weights weights;
};

/* Whether the jobs of `berth prepare`, and the builds of environments, may use an offer. Those need
 * nodes with a network. */
enum prepares {
    PREPARES_NOT,
    PREPARES_ALSO,
    PREPARES_ONLY,
    PREPARES_ON_LOGIN, /* as PREPARES_ONLY, but the job runs on the agent's own machine */
};

extern const char *const prepares_names[];

/* 0 and NULL mean "not known" or "no limit". */
struct offer {
    const char *name;
    const char *partition;
    const char *gpu;  /* the model; NULL for an offer without GPUs */
    const char *gres; /* the scheduler's own word for that model, if it has one */
    int64_t gpu_mem_gb;
    const char *cuda;     /* the newest version that the driver runs; see environment_cuda() */
    int64_t cpus_per_gpu; /* given to a job that names no CPUs */
    int64_t max_time_s, default_time_s;
    int64_t max_gpus; /* that one user may use at once */
    const char *account;
    struct texts options; /* extra options for the scheduler, which every job here gets */

    const char *default_account; /* the account that pays if the profile names none */
    struct texts accounts;       /* other accounts that a job may name */
    bool needs_account;  /* a job must name an account; the scheduler's default will not do */
    struct qos_list qos; /* a job gets the first QoS whose limits it fits */
    int64_t min_cpus_per_gpu, max_cpus_per_gpu; /* the site's rule */
    int64_t mem_per_cpu_mib; /* set if a job gets memory only by asking for CPUs */
    enum prepares prepare;
    bool preemptible;      /* the site may end jobs here to make room for others */
    int64_t gpus_per_node; /* set where the scheduler counts no GPUs, and gives whole nodes */
    struct site_rules rules;

    /* The rest is filled in at each survey. */
    const char *feature; /* the node feature that selects the GPU model, if the profile has none */
    int64_t queued;      /* anyone's jobs that wait for these nodes; an array counts as its tasks */
    bool hides_queue;    /* the site shows only the account's own jobs, so there may be more */
    bool is_stopped;     /* the partition or queue starts no jobs now, even on free nodes */
    int64_t gpus_used;   /* GPUs that the agent's Unix account uses; they count against max_gpus */

    /* The scheduler does not know its nodes' memory, and refuses a job that asks for memory. */
    bool ignores_memory;

    /* Set only while one job is being placed: the other offers whose nodes that job may also
     * get. */
    struct texts also;
};

struct offers {
    LIST_OF(struct offer);
};

/* A set of `count` nodes that are alike, in what they have and in what is free. A node is counted
 * once, however many offers include it. A node that is down or draining has nothing free. */
struct nodes {
    struct texts offers;
    int64_t count;
    int64_t gpus, cpus, mem_mib; /* of each node */
    int64_t gpus_free, cpus_free, mem_free_mib;
    int64_t free_for_s; /* until a reservation takes the nodes; 0 if none is planned */
};

struct node_list {
    LIST_OF(struct nodes);
};

/* Nodes of one partition that have the same features and gres, so that a script's lines can tell
 * them apart only by name. */
struct node_kind {
    const char *partition;
    struct texts offers, features, gres; /* gres has names such as "gpu" and "shard" */
    struct texts hosts;                  /* ranges; see hostlist.h */
};

struct node_kinds {
    LIST_OF(struct node_kind);
};

/* How members reach the agent's Unix account with ssh. */
struct login_node {
    const char *host, *account; /* where the agent itself runs */
    const char *ssh;            /* what to give ssh, if not ACCOUNT@HOST */
    bool forwards;              /* the site lets ssh forward ports */
};

/* An agent's picture of its cluster, sent once in each survey interval. */
struct survey {
    const char *scheduler;
    const char *work_dir;
    struct texts serves; /* members' names, or "all" */
    /* poll_s is the survey interval, which the profile calls `poll`. */
    int64_t poll_s, max_queued;
    int64_t age_ms; /* how old the survey was when it was sent */
    struct offers offers;
    struct node_list nodes;

    /* For checking a script's lines that select nodes. If this is empty, Berth leaves that check to
     * the scheduler. */
    struct node_kinds kinds;
    struct texts envs, data; /* the names of the profile's environments and data sets */
    bool races;              /* a job may queue here and elsewhere at once */
    struct login_node login;
    struct rates rates;
    struct texts signers;  /* if there are any, the agent runs only jobs that these keys signed */
    int64_t keep_s;        /* how long an ended job's folder is kept; 0 for ever */
    bool keeps_outputs;    /* what jobs write may not leave the site */
    struct qos_list qos;   /* the site's QoS that have a surcharge */
    int64_t direct_queued; /* the account's direct jobs that wait for their first start */
};

/* How a job's GPUs are asked for. A site may forbid one of Slurm's two ways. */
enum gpu_form {
    GPUS_AS_WRITTEN, /* by the script's own lines; by --gres if it has none for this scheduler */
    GPUS_BY_GRES,
    GPUS_BY_COUNT,
};

/* The site-specific options that placement chose for one job on one offer. Where a member is NULL,
 * the offer's own setting applies. */
struct site_options {
    const char *qos, *account, *group_list;
    struct texts dropped;             /* the script's site-only lines that do not apply here */
    const char *avoid;                /* nodes on which this job has failed, with commas between */
    const char *exclude, *constraint; /* the parts of the script's lines that apply here */
    bool away;                        /* the script names a queue, and this offer is in another */

    /* If not empty, the scheduler may give the job the nodes of any of these offers, which share a
     * partition. If empty, the job is confined to the nodes of the offer that it was placed on. */
    struct texts any_of;
    enum gpu_form gpu_form;
    bool runs_anyway; /* run the job although it would miss a module or a file here */
};

/* What a scheduler gives a job, on all its nodes together. That can be more than it asked for. */
struct allotment {
    int64_t gpus, cpus, mem_mib;
    bool has_billing;
    int64_t billing;   /* Slurm's own price of an hour, as a whole number */
    int64_t surcharge; /* in millionths: the QoS's UsageFactor less 1, so 0 is the plain price */
    bool whole_nodes;
};

/* The resources that Berth asks the scheduler for, for one job on one offer. */
struct shape {
    int64_t nodes, gpus, time_s;
    int64_t tasks, cpus_per_task, mem_per_node_mib; /* 0 leaves it to the scheduler */
    bool whole_nodes;
    struct site_options site_options;
    struct allotment expected; /* read it with shape_allotment() */
};

extern const struct schema offer_schema, login_node_schema, survey_schema, shape_schema,
    allotment_schema, qos_schema;

int offer_check(const struct offer *offer, struct error *err);
int site_options_check(const struct site_options *site_options, struct error *err);
int survey_check(const struct survey *survey, struct error *err);

/* Whether AMOUNT is a valid surcharge: its UsageFactor is from 0 to LIMIT_RATE. */
bool is_surcharge(int64_t amount);

/* Whether a CPU of this offer is a whole core, although the scheduler counts threads. */
bool offer_sells_cores(const struct offer *offer);

/* Whether TEXT can go into a scheduler's directives unquoted. */
bool is_site_word(const char *text);

/* The value of OPTION if it is Slurm's --constraint or -C; else NULL. */
const char *option_constraint(const char *option);

/* NULL if there is none of that name. */
const struct qos *qos_named(struct qos_list list, const char *name);

/* Whether a job that ACCOUNT pays for may have this QoS at all. ACCOUNT may be NULL. */
bool qos_is_allowed(const struct qos *qos, const char *account, bool has_reservation,
                    bool accepts_preemption);

/* Whether the shape's time and size are within the limits of this QoS. */
bool qos_fits(const struct qos *qos, const struct shape *shape);

struct offer *offer_named(struct offers offers, const char *name);

/* Adds one node to LIST, counting it with identical nodes if there are any. Its GPUs do not count
 * as free if all of its CPUs or memory are taken. */
void nodes_add(struct arena *arena, struct node_list *list, struct nodes node);

/* Whether a job on OFFER may get these NODES: they belong to OFFER, or to an offer in its
 * `also`. */
bool offer_reaches(const struct offer *offer, const struct nodes *nodes);

/* The account that a job with these site options is charged to, or NULL if that is not known. */
const char *paying_account(const struct offer *offer, const struct site_options *site_options);

/* The job's resources ASKED, rescaled for a run on NODES nodes of this offer. A quantity that the
 * header's LINES state per node grows with the nodes. */
struct resources resources_on(int64_t nodes, const char *scheduler, const struct offer *offer,
                              const struct resources *asked, const struct header_lines *lines);

/* The total of CPUs to request for a job under the offer's rules. 0 leaves it to the scheduler. */
int64_t offer_cpus(const struct offer *offer, const struct resources *asked);

/* The shape of the job on NODES nodes of this offer. Its site options are left empty. */
struct shape shape_on(int64_t nodes, const struct offer *offer, const struct resources *asked);

/* The CPUs that a shape takes in all. */
int64_t shape_cpus(const struct shape *shape);

/* The shape's request as an allotment, with nothing that the scheduler would add. */
struct allotment shape_request(const struct shape *shape);

/* What placement expects the scheduler to give the job; or shape_request() if it predicted
 * nothing. */
struct allotment shape_allotment(const struct shape *shape);

#endif
