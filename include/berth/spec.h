/* A job's spec: what to run and what it needs. It names no scheduler, and never changes. */
#ifndef BERTH_SPEC_H
#define BERTH_SPEC_H

#include "berth/record.h"

/* Totals for the whole job. 0 leaves a figure to the cluster; for GPUs it means none. */
struct resources {
    int64_t nodes, tasks, cpus, gpus, mem_mib, time_s;
    struct texts gpu_models; /* any of these */
    int64_t gpu_mem_gb;      /* at least this much on each */
    bool whole_nodes;
};

/* The lines of a header that name things of one site. NULL where it has none. */
struct site_lines {
    const char *queue; /* or partitions, with commas between */
    const char *qos, *account, *group_list;
};

/* What a job needs of an offer, beyond resources. */
struct needs {
    const char *offer, *account; /* only these */
    const char *env;             /* named in the agent's profile, as the data sets are */
    struct texts data;
    struct site_lines site; /* they apply where an offer matches them, and are dropped elsewhere */
    bool prepare;           /* it must have network */
};

/* How the script's own scheduler would have run it. */
struct manner {
    const char *dialect; /* "slurm", "torque" or "pbspro"; NULL without a header */
    const char *shell;   /* in place of its #! line */

    /* Files that get a copy of its streams, as patterns of sbatch such as "%x-%j.out". In a folder,
     * they are named as PBS does. With no ERROR, OUTPUT gets both. */
    const char *output, *error;
    bool appends; /* to what those files hold */
};

struct spec {
    const char *name, *project;
    struct texts tags;
    struct resources resources;
    struct texts clusters;   /* only these; empty for any */
    struct bytes script;     /* no data for a command */
    const char *script_path; /* where it goes in the job's folder */
    struct texts argv;       /* the script's arguments, or the whole command */
    struct texts variables;  /* NAME=VALUE */
    const char *snapshot;    /* digest of the archive of its folder; NULL for an empty one */
    struct needs needs;
    struct manner manner;
    struct texts options; /* CLUSTER:TEXT, for that cluster's scheduler */
    const char *chdir;    /* a folder on the cluster, in place of a snapshot */
    struct texts fetch;   /* patterns of files to bring back, as in .gitignore */
    struct texts secrets; /* only their names: the values travel apart, and are erased */
};

/* NAME=VALUE for each of a spec's secrets. They go in this header, as JSON in base64. */
struct secrets {
    struct texts values;
};

#define SECRETS_HEADER "Berth-Secrets"

extern const struct schema resources_schema, needs_schema, spec_schema, secrets_schema;

/* The CLI checks a spec for a quick answer, the server because it must, and the agent because
 * it runs it. */
int spec_check(const struct spec *spec, struct error *err);

int check_variable(const char *assignment, struct error *err);
int check_option(const char *option, struct error *err);
int check_patterns(struct texts patterns, struct error *err);

/* SECRETS must have a value for each of the spec's, and nothing else. */
int secrets_check(const struct spec *spec, const struct secrets *secrets, struct error *err);

/* "2 GPUs (a100 or v100), 8 CPUs, 40G, 4h" */
const char *resources_describe(struct arena *arena, const struct resources *resources);

#endif
