/* The flags of a job, and the steps from those flags and a script to a draft. draft_source() is the
 * main path. Flags win over the script's header, and both over the project's defaults. Nothing is
 * uploaded here: upload.c and send.c do that. */
#include "submit/draft.h"

#include <stdlib.h>
#include <string.h>

#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "berth/model/data_set.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "client/follow.h"
#include "output/terminal.h"
#include "submit/begin.h"
#include "submit/defaults.h"
#include "submit/dependencies.h"
#include "submit/environment.h"
#include "submit/first_folder.h"
#include "submit/inherit.h"
#include "submit/left_out.h"
#include "submit/notifications.h"
#include "submit/workdir.h"

#define AT(member) offsetof(struct job_settings, member)
#define PLACE_HEADING "Where it runs"

static int parse_variable(struct arena *arena, const char *text, void *out, struct error *err)
{
    return check_variable(text, err) < 0 ? -1 : parse_texts(arena, text, out, err);
}

static int parse_option(struct arena *arena, const char *text, void *out, struct error *err)
{
    return check_option(text, err) < 0 ? -1 : parse_texts(arena, text, out, err);
}

/* A secret's value on the command line would end up in the shell's history, so only a name is
 * accepted. The error does not quote the text. */
int parse_secret(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (strchr(text, '='))
        return fail(err, ERROR_INVALID, "give only the name, and export the variable first");
    if (check_variable(text_format(arena, "%s=", text), err) < 0)
        return -1;
    if (!getenv(text))
        return fail(err, ERROR_INVALID, "%s is not set; export it first", text);
    texts_add_once(arena, out, text);
    return 0;
}

static int parse_after(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct texts ids = text_words(arena, text, ",:" BLANKS); /* `submit` prints one id per line */

    struct reference id;

    FOR_EACH (word, ids) {
        if (parse_reference(arena, *word, &id, err) < 0)
            return -1;
        texts_add_once(arena, out, reference_text(arena, id));
    }
    return ids.count > 0
               ? 0
               : fail(err, ERROR_INVALID, "it is empty; did the job before fail to be submitted?");
}

static int parse_takes(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct take take;

    if (parse_take(arena, text, &take, err) < 0)
        return -1;
    if (strchr(text, ':'))
        text = text_format(arena, "%s%s", reference_text(arena, take.of), strchr(text, ':'));
    return parse_texts(arena, text, out, err);
}

/* Parses --time. OUT is the struct spec itself, not one of its members. */
static int parse_limit(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct spec *spec = out;

    spec->resources.time_s = 0;
    spec->needs.longest = texts_have(TEXTS("0", "unlimited"), text_lower(arena, text));
    return spec->needs.longest ? 0 : parse_time_limit(arena, text, &spec->resources.time_s, err);
}

static int parse_preference(struct arena *arena, const char *text, void *out, struct error *err)
{
    static const char *const names[] = { "speed", "credits", NULL };

    return enum_from_name(names, text, &(int){ 0 }, err) < 0 ? -1
                                                             : parse_text(arena, text, out, err);
}

/* Unlike --signal in a header, this signal goes to the batch script itself by default, as with
 * sbatch's "B:". */
static int parse_signal_flag(struct arena *arena, const char *text, void *out, struct error *err)
{
    *(const char **)out = strchr(text, ':') ? text : text_format(arena, "B:%s", text);
    return parse_warning(arena, text, &(struct warning_signal){ 0 }, err);
}

/* No GPU model is named by one or two digits, so such a value was meant for --gpus. */
static int parse_models(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (strlen(text) <= 2 && text_made_of(text, DIGITS))
        return fail(err, ERROR_INVALID, "it takes a model, such as a100; did you mean `--gpus %s`?",
                    text);
    return parse_names(arena, text, out, err);
}

static const struct flag resource_flags[] = {
    { "--gpus", "N", parse_count, AT(spec.resources.gpus), "GPUs in all" },
    { "--gpu", "MODEL[,MODEL]", parse_models, AT(spec.resources.gpu_models),
      "any of these models" },
    { "--gpu-mem", "SIZE", parse_gb, AT(spec.resources.gpu_mem_gb),
      "at least this much on each GPU, such as 24G" },
    { "--cpus", "N", parse_positive, AT(spec.resources.cpus), "CPUs in all" },
    { "--mem", "SIZE", parse_mib, AT(spec.resources.mem_mib), "memory in all, such as 40G" },
    { "--nodes", "N", parse_positive, AT(spec.resources.nodes), "spread it over this many nodes" },
    { "--time", "TIME", parse_limit, AT(spec),
      "its limit: 4h, 1h30m, or as in Slurm; 0 for the longest allowed" },
    { 0 },
};

static const struct flag place_flags[] = {
    { "--cluster", "A[,B]", parse_names, AT(spec.clusters), "only these clusters" },
    { "--offer", "NAME", parse_name, AT(spec.needs.offer),
      "only this offer: a partition with one GPU type, as --dry-run names it" },
    { "--account", "NAME", parse_name, AT(spec.needs.account),
      "only where it can be charged to this account" },
    { "--preemptible", NULL, NULL, AT(spec.needs.preemptible),
      "also where the site may end it to make room for others" },
    { "--prefer", "WHAT", parse_preference, AT(spec.policy.prefer),
      "speed or credits, to break a tie between clusters" },
    { "--option", "CLUSTER:TEXT", parse_option, AT(spec.options),
      "one more option for that cluster's scheduler" },
    { 0 },
};

static const struct flag environment_flags[] = {
    { "--env", "FILE|NAME", parse_environment, AT(spec.needs.env),
      "environment.yml, uv.lock, requirements.txt or a .sif; or a profile's name for one" },
    { "--data", "A[,B]", parse_data_references, AT(spec.needs.data),
      "data sets that it needs; sets $BERTH_DATA_A" },
    { "--set", "NAME=VALUE", parse_variable, AT(spec.variables),
      "a variable for the job, hidden if named like a credential; no others travel" },
    { "--secret", "NAME", parse_secret, AT(spec.secrets),
      "a variable from here that is never shown, and is erased when the job ends" },
    { 0 },
};

static const struct flag file_flags[] = {
    { "--here", NULL, NULL, AT(here), "upload nothing: run in this folder, on a login node" },
    { "--chdir", "PATH", parse_text, AT(spec.chdir), "or in that folder on the cluster" },
    { "--from", "ID[,ID]", parse_after, AT(from),
      "with the files that these jobs wrote, however they ended" },
    { "--take", "ID:PATTERN", parse_takes, AT(spec.policy.takes),
      "only these of that job's files; or ID:none, or none" },
    { "--move", NULL, NULL, AT(spec.policy.move),
      "it may leave the cluster that has over 20G of its inputs" },
    { "--large", NULL, NULL, AT(large), "send this folder although it has over 2G of new files" },
    { "--without", "PATH", parse_texts, AT(without),
      "run although this file, which it names, is left out" },
    { 0 },
};

static const struct flag history_flags[] = {
    { "--name", "NAME", parse_text, AT(spec.name), "its name in the history" },
    { "--project", "NAME", parse_name, AT(spec.project), "its project in the history" },
    { "--tag", "A[,B]", parse_names, AT(spec.tags), "words to find it by" },
    { "--private", NULL, NULL, AT(spec.private), "hide its script, log and files from the lab" },
    { 0 },
};

const struct flag request_flags[] = {
    { .included = resource_flags, .heading = "What it needs" },
    { .included = environment_flags, .heading = "Its environment and data" },
    { .included = place_flags, .heading = PLACE_HEADING },
    { .included = file_flags, .heading = FILES_HEADING },
    { .included = history_flags, .heading = "In the history" },
    { 0 },
};

static const struct flag task_flags[] = {
    { "--array", "1-100%10", parse_text, AT(spec.tasks.array),
      "a task for each index, in $BERTH_TASK_ID; at most 10 at once" },
    { "--sweep", "NAME=A,B", parse_texts, AT(spec.tasks.sweeps),
      "a task for each value, in $NAME and {NAME}; sweeps multiply" },
    { "--pack", "N", parse_positive, AT(spec.tasks.pack),
      "N tasks side by side, sharing the GPUs, CPUs and memory asked for" },
    { 0 },
};

static const struct flag start_flags[] = {
    { "--after", "ID[,ID]", parse_after, AT(spec.policy.after),
      "when these jobs or groups have succeeded, and with their files" },
    { "--after-any", "ID[,ID]", parse_after, AT(spec.policy.after_any),
      "the same, when they have ended in any way" },
    { "--after-fail", "ID[,ID]", parse_after, AT(spec.policy.after_fail),
      "the same, but only if they end without success" },
    { "--begin", "TIME", parse_begin, AT(spec.policy.begin_at),
      "not before then: 2h, 22:00, tomorrow or 2027-03-01T08:00" },
    { "--hold", NULL, NULL, AT(spec.policy.hold), "not until `berth release`" },
    { 0 },
};

static const struct flag end_flags[] = {
    { "--retry", "N", parse_count, AT(spec.policy.retry),
      "after a failure, try again up to N times" },
    { "--resume", "N", parse_count, AT(spec.policy.resume),
      "after the time limit or a lost node, go on from its files up to N times" },
    { "--signal", "USR1@120", parse_signal_flag, AT(spec.script_options.signal),
      "warn it that many seconds before its time limit" },
    { "--notify", NULL, NULL, AT(notify), "tell me when it ends; see `berth user set`" },
    { 0 },
};

const struct flag job_flags[] = {
    { .included = request_flags },
    { "--fetch", "PATTERN", parse_texts, AT(spec.fetch),
      "files to bring back, beside the small new ones", .heading = FILES_HEADING },
    { "--race", "N", parse_positive, AT(spec.policy.race),
      "queue on at most N clusters at once (3)", .heading = PLACE_HEADING },
    { .included = task_flags, .heading = "Arrays and sweeps" },
    { .included = start_flags, .heading = "When it starts" },
    { .included = end_flags, .heading = "When it ends" },
    { "--dry-run", NULL, NULL, AT(dry_run),
      "show where it would go, why, the price and the batch script" },
    { 0 },
};

const struct flag project_flags[] = {
    { "--no-default", "KEY[,KEY]", parse_names, AT(no_defaults),
      "leave out these keys of berth.yaml, or `all`" },
    { 0 },
};

const struct flag new_job_flags[] = { { .included = job_flags },
                                      { .included = project_flags },
                                      { 0 } };

const struct job_settings job_defaults = { .spec.resources.gpus = NONE };

/* The script's path within the job's folder. A script inside that folder keeps its path, so that it
 * finds the files beside it. Any other script goes into .berth/. */
static const char *script_path_in_folder(struct arena *arena, const struct job_source *source,
                                         const struct scan *scan)
{
    const char *path = source->path;
    const char *parent = text_or(path_real(arena, path_parent(arena, path)), "");
    const char *inside =
        text_after(path_join(arena, parent, path_base(path)), path_join(arena, scan->root, ""));

    return source->is_a_file && *parent && inside
               ? inside
               : path_join(arena, path_join(arena, text_or(scan->start, ""), ".berth"),
                           path_base(path));
}

int draft_read_script(struct arena *arena, const char *path, const char **text, struct error *err)
{
    if (file_read_text(arena, path, LIMIT_SCRIPT, text, err) < 0)
        return fail(err, err->kind, "%s. To run a command instead of a script, put -- before it",
                    err->text);
    if (!*text_trim(arena, *text))
        return fail(err, ERROR_INVALID, "%s is empty", path);

    /* sbatch refuses any script without a #! line. Berth runs such a script with a shell, which
     * would be wrong for these languages. */
    const char *dot = text_or(strrchr(path_base(path), '.'), "");

    if (!text_after(*text, "#!")
        && texts_have(TEXTS(".py", ".r", ".jl", ".pl", ".m", ".ipynb"), text_lower(arena, dot)))
        return fail(err, ERROR_INVALID,
                    "%s has no #! line to say what runs it; add one, or give a command such as: -- "
                    "python %s",
                    path, path);
    return 0;
}

static void warn(struct arena *arena, const char *path, const struct header *header)
{
    FOR_EACH (warning, header->warnings)
        log_line("warning: %s: %s", path, *warning);
    if (header->unused.count > 0)
        log_line("note: %s: Berth sends no mail for %s", path,
                 texts_join(arena, header->unused, ", "));
}

/* Prints a note if one of Berth's options comes after the script's name, where it is passed to the
 * script. The script may really have such an option, so the note is printed only on a terminal. */
static void note_late_option(const struct invocation *call)
{
    struct texts ours = TEXTS("--gpus", "--time", "--cluster", "--array", "--sweep", "--after",
                              "--retry", "--notify", "--dry-run");

    FOR_EACH (word, call->args) {
        const char *name = text_until(call->arena, *word, "=");

        if (!call->after_dashes && is_terminal(stderr) && texts_have(ours, name))
            log_line("note: %s goes to the script; Berth's own options go before it", name);
    }
}

bool names_an_index(const struct spec *given)
{
    FOR_EACH (variable, given->variables)
        if (text_after(*variable, "SLURM_ARRAY_TASK_ID=") || text_after(*variable, "PBS_ARRAY"))
            return true;
    return false;
}

int draft_secrets(struct arena *arena, struct draft *draft, struct error *err)
{
    FOR_EACH (name, draft->spec.secrets) {
        if (!getenv(*name))
            return fail(err, ERROR_INVALID,
                        "it has the secret %s, which is not set; export it first", *name);
        LIST_ADD(arena, draft->secrets.values, text_format(arena, "%s=%s", *name, getenv(*name)));
    }
    draft->secrets.salt = random_hex(arena, NONCE_LENGTH);
    return secrets_check(&draft->spec, &draft->secrets, err);
}

bool names_predecessors(const struct job_settings *settings)
{
    const struct policy *policy = &settings->spec.policy;

    return policy->after.count + policy->after_any.count + policy->after_fail.count > 0;
}

/* Whether the header's array is limited to one task at a time, with "%1". Under sbatch each such
 * task finds the files that the task before it left, so Berth runs the tasks as a chain. */
static bool is_a_chain(const struct spec *given, const struct header *header)
{
    return !given->tasks.array && !names_an_index(given) && given->tasks.pack <= 1
           && header->array.tasks > 1 && text_equal(strchr(header->array.text, '%'), "%1");
}

static struct script_options script_options_of(const struct spec *given,
                                               const struct job_source *source,
                                               const struct header *header)
{
    struct script_options script_options = header->script_options;

    script_options.signal = text_or(given->script_options.signal, script_options.signal);
    script_options.signal_is_own &= !given->script_options.signal;
    script_options.folder = given->chdir ? NULL : script_options.folder;
    script_options.berth_ids = source->typed;
    bool reads_own_output = strstr(source->script, "slurm-$");

    if (!script_options.output && (source->typed ? !source->typed->for_qsub : reads_own_output))
        script_options.output = header->array.tasks ? "slurm-%A_%a.out" : "slurm-%j.out";
    return script_options;
}

static void fill_variables(struct arena *arena, const struct spec *given,
                           const struct job_source *source, const struct header *header,
                           struct spec *spec)
{
    struct texts inherited = inherit_variables(arena, header, source->script,
                                               source->typed && header->control.inherits_all),
                 names = { 0 };

    spec->variables = (struct texts){ 0 };
    FOR_EACH (variable, inherited) {
        const char *name = text_until(arena, *variable, "=");

        if (!texts_have(given->secrets, name)) {
            LIST_ADD(arena, names, name);
            LIST_ADD(arena, spec->variables, *variable);
        }
    }
    if (names.count > 0 && !header->control.quiet)
        log_line("note: it gets your %s", texts_join(arena, names, ", "));
    texts_add_all(arena, &spec->variables, header->variables);
    texts_add_all(arena, &spec->variables, given->variables);
}

/* The name of a job that runs a command: its program, or the script or module that an interpreter
 * is given. Otherwise most of a lab's jobs would be named "python". */
static const char *name_of_command(struct texts argv)
{
    struct texts interpreters = TEXTS("sh", "bash", "Rscript", "julia", "perl", "torchrun",
                                      "accelerate", "deepspeed", "uv");
    const char *program = path_base(argv.items[0]);

    if (!text_after(program, "python") && !texts_have(interpreters, program))
        return program;
    for (size_t i = 1; i < argv.count && !text_equal(argv.items[i], "-c"); i++) {
        const char *word = argv.items[i];

        if (*word && *word != '-'
            && (text_equal(argv.items[i - 1], "-m")
                || texts_have(TEXTS(".py", ".sh", ".R", ".jl", ".pl"), strrchr(word, '.'))))
            return path_base(word);
    }
    return program;
}

static int fill_spec(struct arena *arena, const struct spec *given, const struct job_source *source,
                     const struct header *header, struct spec *spec, struct error *err)
{
    const struct control *control = &header->control;
    const char *usual_name = source->path ? path_base(source->path) : name_of_command(source->argv);

    *spec = *given;
    spec->resources = header->resources;
    spec->resources.time_s = given->needs.longest ? 0 : spec->resources.time_s;
    spec->needs.site = header->site;
    spec->needs.lines = header->lines;
    spec->needs.lines.most_nodes = given->tasks.pack > 1 ? 0 : header->lines.most_nodes;
    spec->needs.longest |= header->longest && !spec->resources.time_s;
    spec->clusters = given->clusters.count > 0 ? given->clusters : control->clusters;
    spec->script_options = script_options_of(given, source, header);
    spec->policy.notify = header->mail.events;
    spec->policy.hold |= control->hold;
    spec->tasks.array =
        text_or(given->tasks.array, names_an_index(given) ? NULL : header->array.text);
    spec->tasks.chain = is_a_chain(given, header);
    spec->name = text_or(
        given->name,
        utf8_cut(arena, utf8_printable(arena, text_or(header->name, usual_name)), LIMIT_JOB_NAME));
    spec->argv = source->argv.count > 0 ? source->argv : control->arguments;
    fill_variables(arena, given, source, header, spec);
    if (source->path) {
        spec->script = bytes_of(source->script);
        spec->script_path = path_stays_inside(source->path) && !given->chdir
                                ? source->path
                                : path_base(source->path);
    }
    parse_fn *parse = text_made_of(control->begin, DIGITS ".") ? parse_qsub_begin : parse_begin;

    if (control->begin && !given->policy.begin_at
        && parse(arena, control->begin, &spec->policy.begin_at, err) < 0)
        return -1;
    spec->policy.begin_at = MAX(0, spec->policy.begin_at);
    return 0;
}

int draft_scan(struct session *session, const struct job_settings *settings, struct draft *draft,
               struct error *err)
{
    if (scan_current_folder(session->arena, false, &draft->scan, err) < 0)
        return -1;

    int alone = draft->scan.start ? chain_has_archive(session, &draft->spec.policy, err) : 0;

    if (alone < 0 || (alone && scan_current_folder(session->arena, true, &draft->scan, err) < 0))
        return -1;
    draft->spec.start = draft->scan.start;
    draft->may_be_large = settings->large;
    draft->is_here = true;
    return 0;
}

int draft_source(struct arena *arena, const struct job_settings *given,
                 const struct job_source *source, struct session *session, struct draft *draft,
                 struct error *err)
{
    const char *subject = text_or(source->path, "the job");
    struct job_settings *settings = arena_copy(arena, given, sizeof *given);
    struct spec *spec = &draft->spec;
    struct header header;

    *draft = (struct draft){ .is_here = settings->here };
    if (defaults_apply(arena, source, settings, &draft->project, err) < 0
        || header_read_with(arena, source->script, source->typed, &settings->spec.resources,
                            &header, err)
               < 0
        || fill_spec(arena, &settings->spec, source, &header, spec, err) < 0)
        return fail_within(err, "%s", subject);
    if (names_predecessors(settings) && header.control.dependencies.count > 0) {
        log_line("note: the jobs that you name replace those in its header");
        header.control.dependencies.count = 0;
    }
    draft->control = header.control;
    if (session_open(arena, session, err) < 0
        || dependencies_resolve(session, &header.control, spec, err) < 0
        || workdir_resolve(session, settings, spec, err) < 0
        || (!runs_in_place(settings) && draft_scan(session, settings, draft, err) < 0))
        return -1;
    defaults_fit_fetch(arena, draft);
    if (environment_add(arena, draft, err) < 0)
        return -1;
    if (!spec->chdir && spec->script.data)
        spec->script_path = script_path_in_folder(arena, source, &draft->scan);
    if ((!spec->chdir && spec->script.data
         && first_folder_resolve(arena, &draft->scan, spec, err) < 0)
        || spec_check(spec, err) < 0 || draft_secrets(arena, draft, err) < 0
        || (!spec->chdir && left_out_check(arena, spec, &draft->scan, settings->without, err) < 0))
        return fail_within(err, "%s", subject);
    warn(arena, subject, &header);
    if (signer_load(arena, false, &draft->signing.signer, err) < 0
        || notify_resolve(session, settings->notify, header.mail.user, &spec->policy, err) < 0)
        return -1;
    return signing_follow(session, spec, &draft->signing, err);
}

int draft_job(const struct invocation *call, struct session *session, struct draft *draft,
              struct error *err)
{
    const struct job_settings *settings = call->settings;
    bool is_script = !call->after_dashes;
    struct project project;
    struct job_source source = { is_script ? call->args.items[0] : NULL,
                                 "",
                                 { call->args.items + is_script, call->args.count - is_script },
                                 .is_a_file = is_script,
                                 &project };

    if (project_load(call, settings->no_defaults, &project, err) < 0
        || (is_script && draft_read_script(call->arena, source.path, &source.script, err) < 0))
        return -1;
    note_late_option(call);
    return draft_source(call->arena, settings, &source, session, draft, err);
}
