/* A draft is a job that is ready to be sent: its spec, its secrets and the list of its files. The
 * functions here make a draft from the command line of `submit` or `run`. */
#ifndef CLI_SUBMIT_DRAFT_H
#define CLI_SUBMIT_DRAFT_H

#include "berth/cmdline/command.h"
#include "berth/files/content.h"
#include "berth/model/spec.h"
#include "files/saved_state.h"
#include "files/scan.h"
#include "script/header.h"
#include "submit/project.h"
#include "submit/sign.h"

struct job_settings {
    struct spec spec; /* what the flags give; they win over the script's header */
    bool dry_run, here, notify, large;
    struct texts from, without, no_defaults;
};

struct draft {
    struct spec spec; /* complete but for the digests of its files and credentials */
    struct secrets secrets;
    struct signing signing;
    struct scan scan; /* for a job with --here or --chdir, only its environment's files */
    bool is_here;     /* the job runs in the current folder, or in a copy of it */
    bool may_be_large;
    bool keeps_data;        /* the spec's data sets are those of an earlier job, as that had them */
    const char *rerun_of;   /* the id of the job or group that it repeats or continues; or NULL */
    struct control control; /* from the script's header */
    struct project project; /* with only the options that this job takes from it */

    /* If set, send_job() calls this with true before each request that may make the job, and with
     * false when the server has made none and wants the files first. */
    void (*on_posting)(bool may_have_job);

    /* draft_pack() fills in the rest. */
    struct fetched_files fetched;
    struct manifest earlier; /* the manifest of the same folder when it was last sent */
    struct piece_index *index;
    int credential_archive; /* the descriptor of a temporary file */
};

/* The members of a struct command that takes a job. */
#define TAKES_A_JOB                                                                                \
    .arguments = "SCRIPT [ARG...], or -- COMMAND [ARG...]", .min_args = 1, .max_args = ANY_NUMBER, \
    .flags = new_job_flags, .settings_size = sizeof(struct job_settings),                          \
    .defaults = &job_defaults, .passes_rest = true

#define FILES_HEADING "Its files" /* in the help */

/* request_flags say what a job asks for and where it may run. job_flags include those, and add the
 * flags that only a batch job has. project_flags are for the commands that read berth.yaml, and
 * new_job_flags are all of these. */
extern const struct flag request_flags[], job_flags[], project_flags[], new_job_flags[];
extern const struct job_settings job_defaults;

parse_fn parse_secret; /* the value of --secret, into a struct texts */

/* Whether --after, --after-any or --after-fail was given. */
bool names_predecessors(const struct job_settings *settings);

/* Whether the user has set an array's index with --set. That means they want that one task, and not
 * the whole array. */
bool names_an_index(const struct spec *given);

/* Takes the values of the spec's secrets from the environment. */
int draft_secrets(struct arena *arena, struct draft *draft, struct error *err);

/* Reads a script. Refuses an empty one, and one in a language such as Python that has no #!
 * line. */
int draft_read_script(struct arena *arena, const char *path, const char **text, struct error *err);

/* Scans the current folder, and sets the subfolder that the job starts in. The spec must already
 * name the jobs whose files it takes. */
int draft_scan(struct session *session, const struct job_settings *settings, struct draft *draft,
               struct error *err);

/* What a job runs. */
struct job_source {
    const char *path;   /* the script's path, or a name such as "wrap"; NULL for a command */
    const char *script; /* "" for a command */
    struct texts argv;
    const struct typed_options *typed; /* or NULL */
    bool is_a_file;
    const struct project *project;
};

/* Makes the draft: reads the source's header, adds the project's defaults to what is GIVEN, opens
 * the session, scans the folder, and prints any warnings. */
int draft_source(struct arena *arena, const struct job_settings *given,
                 const struct job_source *source, struct session *session, struct draft *draft,
                 struct error *err);

/* As draft_source(), for the arguments of a command that TAKES_A_JOB. */
int draft_job(const struct invocation *call, struct session *session, struct draft *draft,
              struct error *err);

#endif
