/* A job's spec: what to run and what it needs. After submission only `berth update` changes a spec,
 * and only before the job starts. */
#ifndef BERTH_MODEL_SPEC_H
#define BERTH_MODEL_SPEC_H

#include "berth/base/credentials.h"
#include "berth/model/environment.h"
#include "berth/model/lines.h"
#include "berth/model/reference.h"

/* The lines of a script's header that name things of one site. NULL where the header has no such
 * line. */
struct site_lines {
    const char *queue; /* or partitions, with commas between */
    const char *qos, *account, *group_list;
};

/* What a job needs of an offer, beyond resources. */
struct needs {
    const char *offer, *account; /* if set, the job may use only this offer, or this account */
    const char *env; /* --env as it was typed: a name in the agent's profile, or a file */
    struct environment_file environment; /* if it is a file */
    struct texts data;                   /* see data_set.h */

    struct site_lines site; /* used on an offer that matches them; else dropped */
    bool prepare;           /* the job is `berth prepare`'s, and must have network */
    struct header_lines lines;
    bool longest;     /* the job states no time limit, and gets the longest that is allowed */
    bool preemptible; /* the job may run where the site can end it to make room for others */

    /* The spec's options that affect the job's price. Only spec_needs() fills this in. */
    struct texts billed_options;
};

/* How the script's own scheduler would have run it. */
struct script_options {
    const char *dialect; /* "slurm", "torque" or "pbspro"; NULL without a header */
    const char *shell;   /* runs the script, in place of its #! line */

    /* The files that get a copy of the script's standard output and error, as patterns of sbatch
     * such as "%x-%j.out". If a pattern names a folder, the file goes into that folder, with the
     * name that PBS would give it. Without `error`, `output` gets both streams. */
    const char *output, *error;
    bool appends;   /* append to those files, and do not truncate them */
    bool berth_ids; /* "%j" is Berth's id of the job, and not the scheduler's */

    const char *input;  /* the file for standard input, also as a pattern of sbatch */
    const char *folder; /* the script starts here; without it, PBS would start in $HOME */

    const char *signal; /* a warning before the time limit, as sbatch takes it: "B:USR1@120" */
    bool signal_is_own; /* the signal comes from the script's header, not from a flag of Berth's */
};

/* The part of a spec that makes it a group of tasks. tasks.h reads it. */
struct tasks {
    const char *array;   /* "1-100:2,200%10" */
    struct texts sweeps; /* NAME=VALUE,VALUE */
    int64_t pack;        /* how many tasks run side by side in one job of the scheduler */
    const char *only;    /* the task indices, from 0, of the tasks to run: "3,7-9"; NULL for all */

    /* Each task waits for the task with the previous array index to end in any way, and continues
     * from that task's files. */
    bool chain;
};

/* When and how often the server runs the job. */
struct policy {
    int64_t race;            /* the most clusters to queue on at once; 0 for the default */
    const char *prefer;      /* "speed" or "credits" */
    struct texts after;      /* the ids of jobs and groups that must succeed first */
    struct texts after_any;  /* ids that must end first, in any way */
    struct texts after_fail; /* ids that must end first, without success */
    struct texts after_each; /* groups; the task with this job's index must succeed first */
    bool singleton;          /* its owner's earlier jobs of the same name must end first */
    bool hold;               /* `berth hold`: the job waits until it is released */
    int64_t begin_at;        /* the job does not start before this time */

    /* The id of a job that must succeed first. This job gets that job's files, and has no files of
     * its own. */
    int64_t from;
    struct texts files_of; /* ids that must end, in any way, and whose files the job takes */
    int64_t continues;     /* an earlier job whose outputs this job takes as its own */
    struct texts takes; /* which files of earlier jobs to take: "ID:PATTERN", "ID:none" or "none" */
    bool move;          /* the job may leave the cluster that has its large inputs */
    int64_t retry, resume;
    bool interactive;    /* the owner submits the job over ssh, and the agent does not */
    struct texts notify; /* the events to notify the owner of; see job_events.h */
};

/* The git state of the folder that a job was submitted from. */
struct revision {
    const char *commit; /* NULL outside a repository */
    bool dirty;
    const char *branch; /* known only to the CLI: it is not in the schema, so never sent */
};

/* Whether TEXT is a commit's whole hash, by SHA-1 or SHA-256. */
bool is_commit(const char *text);

struct spec {
    const char *name, *project;
    struct texts tags;
    struct resources resources;
    struct texts clusters;   /* only these; empty for any */
    struct bytes script;     /* no data for a command */
    const char *script_path; /* the script's path in the job's folder */
    struct texts argv;       /* the script's arguments, or the whole command */
    struct texts variables;  /* NAME=VALUE */
    const char *files;       /* the digest of the tree of the job's folder, or NULL */
    const char *snapshot;    /* the digest of a tar archive, in place of `files`; or NULL */
    const char *start;       /* the subfolder that the job starts in; NULL for the top */
    struct needs needs;
    struct script_options script_options;
    struct texts options; /* CLUSTER:TEXT, for that cluster's scheduler */
    /* A folder on the cluster, in place of a snapshot. Any `files` then serve only to build the
     * job's environment. */
    const char *chdir;
    struct texts fetch;   /* patterns of files to bring back, as in .gitignore */
    struct texts secrets; /* only names: the values are sent apart, and later erased */
    struct tasks tasks;
    struct policy policy;
    struct revision git;
    bool private;                        /* only its owner sees its script, log and files */
    struct credential_files credentials; /* the credential files that the snapshot leaves out */

    bool fetch_is_default; /* `fetch` is from berth.yaml, so the job need not write such files */

    /* The server sets these in the copy of a spec that it gives to a member other than the owner.
     * Either one means that the copy cannot be submitted unchanged. See shared_spec.h. */
    bool masked;          /* a credential that the job needs has been masked */
    bool borrowed_folder; /* the job runs in a folder that its owner chose */
};

/* NAME=VALUE for each of a spec's secrets. A request carries them in the HTTP header
 * SECRETS_HEADER, as JSON in base64. */
struct secrets {
    struct texts values;
    const char *salt; /* see signing.h */
};

#define SECRETS_HEADER "Berth-Secrets"

extern const struct schema needs_schema, policy_schema, spec_schema, secrets_schema;

/* All three programs check a spec: the CLI for a quick answer, the server because it trusts no
 * client, and the agent because it runs the job. */
int spec_check(const struct spec *spec, struct error *err);

/* The spec's needs with billed_options filled in, as placement uses them. */
struct needs spec_needs(struct arena *arena, const struct spec *spec);

/* The ids of all the jobs and groups in the policy's `after` lists and in `files_of`. */
struct texts policy_ids(struct arena *arena, const struct policy *policy);

/* Whether the job waits for other jobs; and whether it takes files of theirs. */
bool policy_waits(const struct policy *policy);
bool policy_takes_files(const struct policy *policy);

/* One --take: which files a job takes from an earlier job or group. */
struct take {
    struct reference of; /* zeros for all earlier jobs */
    const char *pattern; /* NULL for no files */
};

parse_fn parse_take; /* one of a policy's takes, into a struct take */

/* The path of the spec's script, relative to the folder that the job starts in. */
const char *spec_script_from_start(struct arena *arena, const struct spec *spec);

/* The signal that warns a job `lead_s` seconds before its time limit, as sbatch's --signal has
 * it. */
struct warning_signal {
    const char *name; /* "USR1" */
    int64_t number, lead_s;
    bool to_script;      /* "B:": signal the script itself, not only what it has started */
    bool by_reservation; /* "R:": also warn before a reservation takes the job's nodes */
};

parse_fn parse_warning; /* script_options.signal, into a struct warning_signal */

/* These check one NAME=VALUE of --set, one CLUSTER:OPTION of --option, and the patterns of
 * --fetch. */
int check_variable(const char *assignment, struct error *err);
int check_option(const char *option, struct error *err);
int check_patterns(struct texts patterns, struct error *err);

/* SECRETS must have a value for each secret that the spec names, and nothing else. */
int secrets_check(const struct spec *spec, const struct secrets *secrets, struct error *err);

#endif
