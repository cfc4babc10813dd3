/* From the command line of `submit` or `run` to a job's spec. */
#ifndef CLI_SUBMIT_DRAFT_H
#define CLI_SUBMIT_DRAFT_H

#include "berth/cmdline/command.h"
#include "berth/files/content.h"
#include "berth/model/spec.h"
#include "files/recall.h"
#include "files/scan.h"
#include "script/header.h"
#include "submit/sign.h"

struct job_settings {
    struct spec spec; /* as far as the flags give it; they win over the script's header */
    bool dry_run, here, notify, large;
    struct texts from, without;
};

struct draft {
    struct spec spec; /* it lacks only its files and credential files */
    struct secrets secrets;
    struct signing signing;
    struct scan scan; /* empty for a job that runs in place */
    bool is_here;     /* it runs in the current folder, or in a copy of it */
    bool may_be_large;
    struct course course; /* of its header */

    /* Once it is packed. */
    struct fetched_files fetched;
    struct manifest earlier; /* of the same folder */
    struct piece_index *index;
    int credential_archive; /* its temporary file */
};

/* The members of a struct command that takes a job. */
#define TAKES_A_JOB                                                                                \
    .arguments = "SCRIPT [ARG...], or -- COMMAND [ARG...]", .min_args = 1, .max_args = ANY_NUMBER, \
    .flags = job_flags, .settings_size = sizeof(struct job_settings), .defaults = &job_defaults,   \
    .passes_rest = true

/* What a job asks for and where; and with those, all the flags of a batch job. */
extern const struct flag request_flags[], job_flags[];
extern const struct job_settings job_defaults;

/* Whether an option names jobs for it to come after. */
bool names_predecessors(const struct job_settings *settings);

/* Takes the values of the spec's secrets from the environment. */
int draft_secrets(struct arena *arena, struct draft *draft, struct error *err);

/* The text of a script, if it is fit to be one. */
int draft_read_script(struct arena *arena, const char *path, const char **text, struct error *err);

/* For a spec that has its chain: scans the current folder, and sets where the job starts in it. */
int draft_scan(struct session *session, const struct job_settings *settings, struct draft *draft,
               struct error *err);

/* What a job runs. */
struct job_source {
    const char *path;   /* of the script, or a name for one that is no file; NULL for a command */
    const char *script; /* "" for a command */
    struct texts argv;
    const struct typed_options *typed; /* or NULL */
    bool is_a_file;
};

/* Reads its header, scans the folder, prints any warnings, and opens the session. */
int draft_source(struct arena *arena, const struct job_settings *settings,
                 const struct job_source *source, struct session *session, struct draft *draft,
                 struct error *err);

/* The same for the arguments of a command that TAKES_A_JOB. */
int draft_job(const struct invocation *call, struct session *session, struct draft *draft,
              struct error *err);

#endif
