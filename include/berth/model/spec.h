/* A job's spec: what to run and what it needs. Only `berth update` changes it, before the start. */
#ifndef BERTH_MODEL_SPEC_H
#define BERTH_MODEL_SPEC_H

#include "berth/base/credentials.h"
#include "berth/model/lines.h"
#include "berth/model/reference.h"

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
    struct header_lines lines;
    bool longest;     /* with no time limit of its own: it gets the longest that is allowed */
    bool preemptible; /* it may run where the site can end it to make room for others */

    /* Those of the spec's options that bear on its price; only spec_needs() fills this in. */
    struct texts billed_options;
};

/* How the script's own scheduler would have run it. */
struct script_options {
    const char *dialect; /* "slurm", "torque" or "pbspro"; NULL without a header */
    const char *shell;   /* in place of its #! line */

    /* Files that get a copy of its streams, as patterns of sbatch such as "%x-%j.out". In a folder,
     * they are named as PBS does. With no ERROR, OUTPUT gets both. */
    const char *output, *error;
    bool appends;   /* to what those files hold */
    bool berth_ids; /* "%j" is Berth's id of the job, and not the scheduler's */

    const char *input;  /* a file for its standard input, as such a pattern */
    const char *folder; /* to change into first; without one, PBS starts a script in $HOME */

    const char *signal; /* a warning before the time limit, as sbatch takes it: "B:USR1@120" */
    bool signal_is_own; /* it is the header's, and not an option of Berth's */
};

/* What makes a spec a group's. tasks.h reads it. */
struct tasks {
    const char *array;   /* "1-100:2,200%10" */
    struct texts sweeps; /* NAME=VALUE,VALUE */
    int64_t pack;        /* this many side by side in one allocation */
    const char *only;    /* the places, from 0, of the tasks to run: "3,7-9"; NULL for all */
    bool chain; /* each index goes on from the files of the one before, however that ended */
};

/* When and how often the server runs it. */
struct policy {
    int64_t race;       /* the most clusters to queue on at once; 0 for the default */
    const char *prefer; /* "speed" or "credits" */
    struct texts after; /* the ids of jobs and groups that must succeed first */
    struct texts after_any, after_fail; /* that must end in any way; and without success */
    struct texts after_each; /* groups, whose task of the same index must succeed first */
    bool singleton;          /* its owner's earlier jobs of the same name must end first */
    bool hold;               /* until it is released */
    int64_t begin_at;        /* not before this moment */
    int64_t from;          /* a job that must succeed, and whose files it has in place of its own */
    struct texts files_of; /* ids that must only end first, in whatever way */
    int64_t continues;     /* one such job, whose outputs count as its own */
    struct texts takes;    /* "ID:PATTERN", "ID:none" or "none": what it takes of their files */
    bool move;             /* it may leave the cluster that has its large inputs */
    int64_t retry, resume;
    bool interactive;    /* its owner's ssh submits it */
    struct texts notify; /* the moments to be told of; see notify.h */
};

/* Of the folder that a job was sent from. */
struct revision {
    const char *commit; /* NULL outside a repository */
    bool dirty;
    const char *branch; /* only where it is read: it is in no spec */
};

bool is_commit(const char *text);

struct spec {
    const char *name, *project;
    struct texts tags;
    struct resources resources;
    struct texts clusters;   /* only these; empty for any */
    struct bytes script;     /* no data for a command */
    const char *script_path; /* where it goes in the job's folder */
    struct texts argv;       /* the script's arguments, or the whole command */
    struct texts variables;  /* NAME=VALUE */
    const char *files;       /* digest of the tree of its folder, */
    const char *snapshot;    /* or of a tar archive of it; both are NULL for an empty one */
    const char *start;       /* the folder in there that it starts in; NULL for the top */
    struct needs needs;
    struct script_options script_options;
    struct texts options; /* CLUSTER:TEXT, for that cluster's scheduler */
    const char *chdir;    /* a folder on the cluster, in place of a snapshot */
    struct texts fetch;   /* patterns of files to bring back, as in .gitignore */
    struct texts secrets; /* only their names: the values travel apart, and are erased */
    struct tasks tasks;
    struct policy policy;
    struct revision git;
    bool private;                        /* only its owner sees its script, log and files */
    struct credential_files credentials; /* of its folder, which the snapshot leaves out */

    /* These mark a colleague's copy that cannot be submitted as it is; see shared_spec.h. */
    bool masked;          /* a credential that it needs is missing */
    bool borrowed_folder; /* it runs in a folder that its owner chose */
};

/* NAME=VALUE for each of a spec's secrets. They go in this header, as JSON in base64. */
struct secrets {
    struct texts values;
    const char *salt; /* see signing.h */
};

#define SECRETS_HEADER "Berth-Secrets"

extern const struct schema needs_schema, policy_schema, spec_schema, secrets_schema;

/* The CLI checks a spec for a quick answer, the server because it must, and the agent because
 * it runs it. */
int spec_check(const struct spec *spec, struct error *err);

/* What placement goes by. */
struct needs spec_needs(struct arena *arena, const struct spec *spec);

/* The ids of all the jobs and groups that it names as coming before it. */
struct texts policy_ids(struct arena *arena, const struct policy *policy);

/* Whether it waits for other jobs; and whether it takes files of theirs. */
bool policy_waits(const struct policy *policy);
bool policy_takes_files(const struct policy *policy);

struct take {
    struct reference of; /* zeros for all */
    const char *pattern; /* NULL for no files */
};

parse_fn parse_take; /* one of a policy's takes, into a struct take */

/* The path of its script from the folder that it starts in. */
const char *spec_script_from_start(struct arena *arena, const struct spec *spec);

struct warning {
    const char *name; /* "USR1" */
    int64_t number, lead_s;
    bool to_script;      /* else only to what the script has started */
    bool by_reservation; /* also before a reservation takes its nodes */
};

parse_fn parse_warning; /* a manner's signal, into a struct warning */

int check_variable(const char *assignment, struct error *err);
int check_option(const char *option, struct error *err);
int check_patterns(struct texts patterns, struct error *err);

/* SECRETS must have a value for each of the spec's, and nothing else. */
int secrets_check(const struct spec *spec, const struct secrets *secrets, struct error *err);

#endif
