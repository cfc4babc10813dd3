/* The spec's schemas, and the checks that a spec must pass; spec_check() calls them all. */
#include "berth/model/spec.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <string.h>

#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/base/patterns.h"
#include "berth/base/utf8.h"
#include "berth/model/data_set.h"
#include "berth/model/job_events.h"
#include "berth/model/tasks.h"
#include "berth/os/file.h"

#define RECORD struct site_lines
static const struct schema site_lines_schema =
    STRICT_SCHEMA(FIELD(queue), FIELD(qos), FIELD(account), FIELD(group_list));
#undef RECORD

#define RECORD struct needs
const struct schema needs_schema = STRICT_SCHEMA(
    FIELD(offer), FIELD(account), FIELD(env), FIELD(data), RECORD_FIELD(site, site_lines_schema),
    FIELD(prepare), RECORD_FIELD(lines, lines_schema), FIELD(longest), FIELD(preemptible),
    FIELD(billed_options), RECORD_FIELD(environment, environment_file_schema));
#undef RECORD

#define RECORD struct secrets
const struct schema secrets_schema = SCHEMA(FIELD(values), FIELD(salt));
#undef RECORD

#define RECORD struct script_options
static const struct schema script_options_schema = STRICT_SCHEMA(
    FIELD(dialect), FIELD(shell), FIELD(output), FIELD(error), FIELD(appends), FIELD(signal),
    FIELD(signal_is_own), FIELD(berth_ids), FIELD(input), FIELD(folder));
#undef RECORD

#define RECORD struct tasks
static const struct schema tasks_schema =
    STRICT_SCHEMA(FIELD(array), FIELD(sweeps), FIELD(pack), FIELD(only), FIELD(chain));
#undef RECORD

#define RECORD struct policy
const struct schema policy_schema =
    STRICT_SCHEMA(FIELD(race), FIELD(prefer), FIELD(after), FIELD(from), FIELD(retry),
                  FIELD(resume), FIELD(interactive), FIELD(notify), FIELD(files_of),
                  FIELD(continues), FIELD(takes), FIELD(move), FIELD(after_any), FIELD(after_fail),
                  FIELD(after_each), FIELD(singleton), FIELD(hold), TIME_FIELD(begin_at));
#undef RECORD

#define RECORD struct revision
static const struct schema revision_schema = STRICT_SCHEMA(FIELD(commit), FIELD(dirty));
#undef RECORD

#define RECORD struct spec
const struct schema spec_schema = STRICT_SCHEMA(
    FIELD(name), FIELD(project), FIELD(tags), RECORD_FIELD(resources, resources_schema),
    FIELD(clusters), FIELD(script), FIELD(script_path), FIELD(argv), FIELD(variables),
    FIELD(snapshot), FIELD(files), FIELD(start), RECORD_FIELD(needs, needs_schema),
    RECORD_FIELD(script_options, script_options_schema, .key = "manner"), FIELD(options),
    FIELD(chdir), FIELD(fetch), FIELD(secrets), RECORD_FIELD(tasks, tasks_schema),
    RECORD_FIELD(policy, policy_schema), RECORD_FIELD(git, revision_schema), FIELD(private),
    RECORD_FIELD(credentials, credential_files_schema), FIELD(masked), FIELD(borrowed_folder),
    FIELD(fetch_is_default));
#undef RECORD

bool is_commit(const char *text)
{
    return is_hex(text, 40) || is_hex(text, 64);
}

static int check_names(const char *what, struct texts names, struct error *err)
{
    if (names.count > LIMIT_NAMES)
        return fail(err, ERROR_INVALID, "%s can be given at most %d times", what, LIMIT_NAMES);
    FOR_EACH (name, names)
        if (check_name(what, *name, err) < 0)
            return -1;
    return 0;
}

static int check_resources(const struct resources *asked, struct error *err)
{
    const struct {
        const char *key;
        int64_t value, limit;
    } values[] = {
        { "nodes", asked->nodes, LIMIT_COUNT },
        { "tasks", asked->tasks, LIMIT_COUNT },
        { "cpus", asked->cpus, LIMIT_COUNT },
        { "gpus", asked->gpus, LIMIT_COUNT },
        { "mem_mib", asked->mem_mib, LIMIT_MEM_MIB },
        { "time_s", asked->time_s, LIMIT_TIME_S },
        { "gpu_mem_gb", asked->gpu_mem_gb, LIMIT_COUNT },
    };

    for (size_t i = 0; i < COUNT(values); i++)
        if (values[i].value < 0 || values[i].value > values[i].limit)
            return fail(err, ERROR_INVALID, "%s must be from 0 to %" PRId64 ", not %" PRId64,
                        values[i].key, values[i].limit, values[i].value);
    if (asked->gpus == 0 && (asked->gpu_models.count > 0 || asked->gpu_mem_gb > 0))
        return fail(err, ERROR_INVALID, "it names a kind of GPU but asks for 0 GPUs");
    if (asked->gpus > 0 && asked->gpus < asked->nodes)
        return fail(err, ERROR_INVALID,
                    "it asks for %" PRId64 " nodes but only %" PRId64 " GPUs in all; each node "
                    "needs one",
                    asked->nodes, asked->gpus);
    return check_names("a GPU model", asked->gpu_models, err);
}

int check_variable(const char *assignment, struct error *err)
{
    size_t length = strspn(assignment, LETTERS DIGITS "_");

    if (length == 0 || assignment[length] != '=' || isdigit((unsigned char)*assignment))
        return fail(err, ERROR_INVALID,
                    "'%.80s' is not NAME=VALUE with a name of letters, digits and _", assignment);
    if (text_after(assignment, "BERTH_"))
        return fail(err, ERROR_INVALID, "%.*s: names that start with BERTH_ are set by Berth",
                    (int)MIN(length, 80), assignment);
    return 0;
}

static int check_words(struct texts words, size_t *total, struct error *err)
{
    FOR_EACH (word, words) {
        *total += strlen(*word);
        if (words.count > LIMIT_WORDS || strlen(*word) > LIMIT_WORD || *total > LIMIT_COMMAND)
            return fail(err, ERROR_TOO_LARGE,
                        "its arguments and variables pass the limit of %d of each kind, %" PRId64
                        "K each and %" PRId64 "K in all; put them in a file",
                        LIMIT_WORDS, LIMIT_WORD / KIB, LIMIT_COMMAND / KIB);
        if (!utf8_is_valid(*word))
            return fail(err, ERROR_INVALID, "'%.80s' is not valid UTF-8", *word);
    }
    return 0;
}

static int check_program(const struct spec *spec, struct error *err)
{
    const char *path = spec->script_path;

    if (!spec->script.data && !path)
        return spec->argv.count > 0 && *spec->argv.items[0]
                   ? 0
                   : fail(err, ERROR_INVALID, "a job needs a script, or a command in argv");
    if (spec->script.size == 0)
        return fail(err, ERROR_INVALID, "the script is empty");
    if (spec->script.size > LIMIT_SCRIPT)
        return fail(err, ERROR_TOO_LARGE, "the script is larger than the limit of %" PRId64 "M",
                    LIMIT_SCRIPT / MIB);
    if (!path || !path_stays_inside(path) || !utf8_is_plain(path) || strlen(path) > KIB)
        return fail(err, ERROR_INVALID, "script_path must be a plain path inside the job's folder");
    return 0;
}

/* TEXT may be NULL. */
static int check_line(const char *what, const char *text, struct error *err)
{
    if (text && (!*text || strlen(text) > LIMIT_LINE || !utf8_is_plain(text)))
        return fail(err, ERROR_INVALID, "%s must be one line of up to %d bytes of UTF-8", what,
                    LIMIT_LINE);
    return 0;
}

int check_option(const char *option, struct error *err)
{
    const char *text = strchr(option, ':');

    if (!text || text == option || text[1] != '-' || *option == '-')
        return fail(err, ERROR_INVALID, "'%.80s' is not CLUSTER:OPTION, such as yen:--qos=long",
                    option);
    return check_line("an option", option, err);
}

int check_patterns(struct texts patterns, struct error *err)
{
    if (patterns.count > LIMIT_NAMES)
        return fail(err, ERROR_TOO_LARGE, "--fetch can be given at most %d times", LIMIT_NAMES);
    FOR_EACH (pattern, patterns) {
        const char *rest = *pattern;

        while (text_after(rest, "../")) /* check_chain() checks that it stays in the folder */
            rest += 3;
        if (strstr(rest, "/../") || *rest == '~')
            return fail(err, ERROR_INVALID,
                        "--fetch %.80s: only files inside the job's folder can come back",
                        *pattern);
        if (check_line("a pattern of --fetch", *pattern, err) < 0)
            return -1;
    }
    return 0;
}

static int check_needs(const struct needs *needs, struct error *err)
{
    const struct site_lines *site = &needs->site;

    if ((needs->offer && check_name("an offer", needs->offer, err) < 0)
        || (needs->account && check_name("an account", needs->account, err) < 0)
        || environment_file_check(&needs->environment, err) < 0
        || ((needs->env || needs->environment.path)
            && (env_names_a_file(needs->env) ? check_line : check_name)(
                   "an environment", text_or(needs->env, ""), err)
                   < 0)
        || check_line("a queue", site->queue, err) < 0 || check_line("a QoS", site->qos, err) < 0
        || check_line("an account", site->account, err) < 0
        || check_line("group_list", site->group_list, err) < 0
        || lines_check(&needs->lines, err) < 0)
        return -1;
    return data_references_check(needs->data, err);
}

static int check_paths_and_options(const struct spec *spec, struct error *err)
{
    if ((spec->snapshot || spec->files)
        && (!is_hex(text_or(spec->snapshot, spec->files), DIGEST_LENGTH)
            || (spec->snapshot && spec->files)))
        return fail(err, ERROR_INVALID,
                    "either snapshot or files must be a SHA-256 digest in hexadecimal");
    if (spec->start
        && (!path_stays_inside(spec->start) || spec->chdir
            || check_line("start", spec->start, err) < 0))
        return fail(err, ERROR_INVALID,
                    "start must be a plain path inside the job's files, of up to %d bytes of UTF-8",
                    LIMIT_LINE);
    if (credential_files_check(&spec->credentials, err) < 0)
        return -1;
    if ((spec->snapshot || spec->files || spec->credentials.archive) && spec->chdir
        && !spec->needs.environment.path)
        return fail(err, ERROR_INVALID, "a job runs in a snapshot or in chdir, not in both");
    if (spec->options.count > LIMIT_NAMES)
        return fail(err, ERROR_TOO_LARGE, "--option can be given at most %d times", LIMIT_NAMES);
    FOR_EACH (option, spec->options)
        if (check_option(*option, err) < 0)
            return -1;
    if (check_line("chdir", spec->chdir, err) < 0
        || check_line("the shell", spec->script_options.shell, err) < 0
        || check_line("the output file", spec->script_options.output, err) < 0
        || check_line("the error file", spec->script_options.error, err) < 0
        || check_line("the input file", spec->script_options.input, err) < 0
        || check_line("the working folder", spec->script_options.folder, err) < 0)
        return -1;
    return check_patterns(spec->fetch, err);
}

struct texts policy_ids(struct arena *arena, const struct policy *policy)
{
    const struct texts lists[] = { policy->after, policy->after_any, policy->after_fail,
                                   policy->after_each, policy->files_of };
    struct texts ids = { 0 };

    for (size_t i = 0; i < COUNT(lists); i++)
        texts_add_all(arena, &ids, lists[i]);
    return ids;
}

bool policy_waits(const struct policy *policy)
{
    return policy->after.count > 0 || policy->after_any.count > 0 || policy->after_fail.count > 0
           || policy->after_each.count > 0 || policy->files_of.count > 0 || policy->from
           || policy->continues || policy->singleton;
}

bool policy_takes_files(const struct policy *policy)
{
    return policy_waits(policy) && !texts_have(policy->takes, "none");
}

int parse_take(struct arena *arena, const char *text, void *out, struct error *err)
{
    const char *colon = strchr(text, ':');
    struct take *take = out;

    *take = (struct take){ .pattern = colon && !text_equal(colon, ":none") ? colon + 1 : NULL };
    if (text_equal(text, "none"))
        return 0;
    if (!colon || !colon[1])
        return fail(err, ERROR_INVALID,
                    "'%.80s' is not ID:PATTERN, such as 12:ckpt/, nor ID:none or none", text);
    if (check_line("a pattern", colon + 1, err) < 0)
        return -1;
    return parse_reference(arena, text_until(arena, text, ":"), &take->of, err);
}

const char *spec_script_from_start(struct arena *arena, const struct spec *spec)
{
    struct texts from = text_words(arena, text_or(spec->start, ""), "/");
    struct texts to = text_words(arena, spec->script_path, "/"), path = { 0 };
    size_t common = 0;

    while (common < from.count && common + 1 < to.count
           && text_equal(from.items[common], to.items[common]))
        common++;
    for (size_t i = common; i < from.count; i++)
        LIST_ADD(arena, path, "..");
    texts_add_all(arena, &path, (struct texts){ to.items + common, to.count - common });
    return texts_join(arena, path, "/");
}

static int check_pattern_stays(struct arena *arena, const struct spec *spec, const char *option,
                               const char *pattern, struct error *err)
{
    if (pattern && !pattern_from_start(arena, spec->start, pattern))
        return fail(err, ERROR_INVALID, "%s %.80s: only files inside the job's folder can be named",
                    option, pattern);
    return 0;
}

static int check_chain(struct arena *arena, const struct spec *spec, struct error *err)
{
    const struct policy *policy = &spec->policy;
    struct texts ids = policy_ids(arena, policy);
    struct take take;

    if ((policy->after_each.count > 0 || spec->tasks.chain) && spec->tasks.pack > 1)
        return fail(err, ERROR_INVALID,
                    "tasks that each wait for another task cannot be packed; leave out --pack");
    if (ids.count > LIMIT_PAGE || policy->takes.count > LIMIT_PAGE)
        return fail(err, ERROR_TOO_LARGE,
                    "--after, --from and --take take at most %d ids; a group counts as one",
                    LIMIT_PAGE);
    if (policy->from < 0 || policy->continues < 0
        || (policy->from && (spec->snapshot || spec->files || spec->chdir)))
        return fail(err, ERROR_INVALID, "a job that has another's folder has none of its own");
    FOR_EACH (id, ids)
        if (parse_reference(arena, *id, &(struct reference){ 0 }, err) < 0)
            return -1;
    FOR_EACH (text, policy->takes)
        if (parse_take(arena, *text, &take, err) < 0
            || check_pattern_stays(arena, spec, "--take", take.pattern, err) < 0)
            return -1;
    FOR_EACH (pattern, spec->fetch)
        if (check_pattern_stays(arena, spec, "--fetch", *pattern, err) < 0)
            return -1;
    return 0;
}

int parse_warning(struct arena *arena, const char *text, void *out, struct error *err)
{
    static const struct warning_signal signals[] = {
        { "HUP", SIGHUP },   { "INT", SIGINT },   { "QUIT", SIGQUIT }, { "USR1", SIGUSR1 },
        { "USR2", SIGUSR2 }, { "TERM", SIGTERM }, { "ALRM", SIGALRM }, { "URG", SIGURG },
        { "CONT", SIGCONT }, { "ABRT", SIGABRT }, { "TSTP", SIGTSTP }, { "XCPU", SIGXCPU }
    };
    const char *lower = text_lower(arena, text), *colon = strchr(lower, ':');
    const char *name = text_until(arena, colon ? colon + 1 : lower, "@"), *at = strchr(lower, '@');
    const char *flags = colon ? text_until(arena, lower, ":") : "";
    struct warning_signal *warning = out;

    for (size_t i = 0; i < COUNT(signals); i++) {
        *warning = (struct warning_signal){ signals[i].name, signals[i].number, 60,
                                            strchr(flags, 'b'), strchr(flags, 'r') };
        if ((text_equal(text_or(text_after(name, "sig"), name), text_lower(arena, warning->name))
             || text_equal(name, format_integer(arena, warning->number)))
            && (!colon || text_made_of(flags, "br"))
            && (!at || read_integer(at + 1, &warning->lead_s)) && warning->lead_s <= LIMIT_TIME_S)
            return 0;
    }
    return fail(err, ERROR_INVALID, "'%.80s' is not a signal and its seconds, such as USR1@120",
                text);
}

static int check_job_events(struct texts events, struct error *err)
{
    static const char *const known[] = { NOTIFY_START, NOTIFY_END, NOTIFY_FAIL, NOTIFY_TIMEOUT,
                                         NULL };

    return enum_check_names(known, events, err) < 0 ? fail_within(err, "notify") : 0;
}

static int check_policy(struct arena *arena, const struct spec *spec, struct error *err)
{
    const struct policy *policy = &spec->policy;
    struct warning_signal warning = { 0 };

    if (MIN(policy->retry, policy->resume) < 0 || MAX(policy->retry, policy->resume) > LIMIT_TRIES)
        return fail(err, ERROR_INVALID, "--retry and --resume can be at most %d", LIMIT_TRIES);
    if (policy->race < 0 || policy->race > LIMIT_NAMES)
        return fail(err, ERROR_INVALID, "--race must be from 1 to %d", LIMIT_NAMES);
    if (!texts_have(TEXTS(NULL, "speed", "credits"), policy->prefer))
        return fail(err, ERROR_INVALID, "--prefer is speed or credits, not '%.80s'",
                    policy->prefer);

    if (policy->interactive
        && (tasks_make_group(&spec->tasks) || policy->retry || policy->resume
            || policy->after.count > 0 || policy->hold || policy->begin_at))
        return fail(err, ERROR_INVALID, "an interactive job is one job, which starts now and once");
    if (check_job_events(policy->notify, err) < 0 || check_chain(arena, spec, err) < 0)
        return -1;
    if (spec->script_options.signal
        && parse_warning(arena, spec->script_options.signal, &warning, err) < 0)
        return -1;
    if (policy->resume && spec->resources.time_s && warning.lead_s >= spec->resources.time_s)
        return fail(err, ERROR_INVALID,
                    "its warning, %s, would come as it starts, and use up every --resume; ask for "
                    "more --time",
                    spec->script_options.signal);
    return 0;
}

static int check_schedule(const struct spec *spec, struct error *err)
{
    struct arena arena = { 0 };
    struct series series;
    bool failed =
        check_policy(&arena, spec, err) < 0 || series_read(&arena, spec, &series, err) < 0;

    arena_free(&arena);
    return failed ? -1 : 0;
}

int secrets_check(const struct spec *spec, const struct secrets *secrets, struct error *err)
{
    size_t size = 0;

    if (secrets->values.count != spec->secrets.count)
        return fail(err, ERROR_INVALID,
                    "each of the job's secrets needs a value, in " SECRETS_HEADER);
    for (size_t i = 0; i < spec->secrets.count; i++) { /* no error may quote a value */
        const char *name = spec->secrets.items[i], *value = secrets->values.items[i];

        if (!text_after(text_or(text_after(value, name), ""), "=") || !utf8_is_valid(value)
            || check_variable(value, err) < 0)
            return fail(err, ERROR_INVALID,
                        "the secret %s needs a variable's name, and a value in UTF-8", name);
        size += strlen(value);
    }
    if (size > LIMIT_SECRETS)
        return fail(err, ERROR_TOO_LARGE, "a job's secrets can have at most %" PRId64 "K in all",
                    LIMIT_SECRETS / KIB);
    return 0;
}

static int check_is_submittable(const struct spec *spec, struct error *err)
{
    if (spec->masked)
        return fail(err, ERROR_REFUSED,
                    "its script or command has a credential that only its owner can see; put your "
                    "own in place of the " CREDENTIAL_MASK
                    " that `berth show` prints, and submit that");
    if (spec->borrowed_folder)
        return fail(err, ERROR_REFUSED,
                    "it ran in a colleague's folder%s%.200s, and would overwrite their results; "
                    "give `berth rerun` the folder to run in, with --here, --chdir or --from",
                    spec->chdir ? ", " : "", text_or(spec->chdir, ""));
    return 0;
}

int spec_check(const struct spec *spec, struct error *err)
{
    size_t command_size = 0;

    if (!spec->name || !*spec->name || strlen(spec->name) > LIMIT_JOB_NAME
        || !utf8_is_plain(spec->name))
        return fail(err, ERROR_INVALID, "a job needs a name: one line of up to %d bytes of UTF-8",
                    LIMIT_JOB_NAME);
    if (spec->git.commit && !is_commit(spec->git.commit))
        return fail(err, ERROR_INVALID, "git.commit must be a commit's whole hash");
    if (check_is_submittable(spec, err) < 0
        || (spec->project && check_name("a project", spec->project, err) < 0)
        || check_names("a tag", spec->tags, err) < 0
        || check_names("a cluster", spec->clusters, err) < 0
        || check_names("a secret", spec->secrets, err) < 0 || check_needs(&spec->needs, err) < 0
        || check_paths_and_options(spec, err) < 0 || check_resources(&spec->resources, err) < 0
        || check_program(spec, err) < 0 || check_words(spec->argv, &command_size, err) < 0
        || check_words(spec->variables, &command_size, err) < 0)
        return -1;
    FOR_EACH (variable, spec->variables)
        if (check_variable(*variable, err) < 0)
            return -1;
    return check_schedule(spec, err);
}

struct needs spec_needs(struct arena *arena, const struct spec *spec)
{
    struct needs needs = spec->needs;

    needs.billed_options = (struct texts){ 0 };
    FOR_EACH (option, spec->options) {
        const char *cluster = text_lower(arena, text_until(arena, *option, ":"));
        struct texts billed = options_billed(arena, TEXTS(text_or(strchr(*option, ':'), ":") + 1));

        FOR_EACH (word, billed)
            LIST_ADD(arena, needs.billed_options, text_format(arena, "%s:%s", cluster, *word));
    }
    return needs;
}
