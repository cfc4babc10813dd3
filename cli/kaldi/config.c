#include "kaldi/config.h"

#include <string.h>

#include "berth/base/limits.h"
#include "berth/base/units.h"
#include "berth/os/file.h"

/* The partitions here are only preferences: a cluster that has none of that name runs the job in
 * another. */
static const char slurm_defaults[] = "command sbatch --export=PATH --ntasks-per-node=1\n"
                                     "default gpu=0\n"
                                     "option gpu=0 -p shared\n"
                                     "option gpu=* -p gpu --gres=gpu:$0 --time 4:0:0\n"
                                     "option mem=0\n"
                                     "option mem=* --mem-per-cpu $0\n"
                                     "option num_threads=* --cpus-per-task $0\n"
                                     "option time=* --time $0\n";

static const char queue_defaults[] = "command qsub -v PATH\n"
                                     "option gpu=0\n"
                                     "option gpu=* -l gpu=$0\n"
                                     "option mem=0\n"
                                     "option mem=* -l mem_free=$0\n"
                                     "option num_threads=1\n"
                                     "option num_threads=* -pe smp $0\n";

#define AT(member) offsetof(struct kaldi_submission, member)

static const struct own_option {
    const char *name, *flag;
    parse_fn *parse;
    size_t offset;
    bool config_wins; /* a config's own rule for this name is used instead */
} own_options[] = {
    { "config", "--config" },
    { "max_jobs_run", "--max-jobs-run", parse_count, AT(max_running) },
    { "gpu_mem", "--gpu-mem", parse_gb, AT(gpu_mem_gb), true },
    { "cluster", "--cluster", parse_names, AT(clusters), true },
    { "project", "--project", parse_name, AT(project), true },
};

/* "option NAME=VALUE TEXT" */
struct rule {
    const char *name, *value, *text;
};

struct reader {
    struct arena *arena;
    const struct kaldi_config *config;
    struct kaldi_call *call;
    const char *command;
    struct kaldi_options defaults;
    struct {
        LIST_OF(struct rule);
    } rules;
};

int kaldi_config_load(struct arena *arena, const struct kaldi_call *call,
                      struct kaldi_config *config, struct error *err)
{
    const struct kaldi_option *named = kaldi_option_named(call->options, "config");

    if (named)
        config->name = named->value;
    else if (call->launcher != LAUNCHER_QUEUE && file_exists("conf/slurm.conf"))
        config->name = "conf/slurm.conf";
    else if (call->launcher != LAUNCHER_SLURM && file_exists("conf/queue.conf"))
        config->name = "conf/queue.conf";
    else
        config->name = NULL;

    if (!config->name)
        *config = (struct kaldi_config){ "default config file", call->launcher == LAUNCHER_QUEUE
                                                                    ? queue_defaults
                                                                    : slurm_defaults };
    else if (file_read_text(arena, config->name, LIMIT_SCRIPT, &config->text, err) < 0)
        return fail_within(err, "Could not open config file %s", config->name);
    return 0;
}

static const char *past_word(const char *text)
{
    text += strcspn(text, BLANKS);
    return text + strspn(text, BLANKS);
}

static int read_line(struct reader *reader, const char *whole, struct error *err)
{
    struct arena *arena = reader->arena;
    const char *line = text_trim(arena, text_until(arena, whole, "#")), *rest = past_word(line);
    const char *keyword = text_until(arena, line, BLANKS), *name = text_until(arena, rest, "= \t");
    const char *value =
        text_until(arena, text_or(text_after(rest + strlen(name), "="), ""), BLANKS);
    struct rule rule = { name, value, past_word(rest) };

    if (text_equal(keyword, "command") && *rest)
        reader->command = rest;
    else if (text_equal(keyword, "default") && *name && *value)
        LIST_ADD(arena, reader->defaults, { name, value });
    else if (text_equal(keyword, "option") && *name && *value)
        LIST_ADD(arena, reader->rules, rule);
    else if (*line)
        return fail(err, ERROR_INVALID,
                    "unable to parse line '%.200s' in config file (%s); a line is `command TEXT`, "
                    "`option NAME=VALUE TEXT` or `default NAME=VALUE`",
                    whole, reader->config->name);

    if (!text_equal(keyword, "option") || !text_equal(value, "*") || !*rule.text
        || strstr(rule.text, "$0"))
        return 0;
    const char *problem = text_format(
        arena, "the line '%.200s' in config file (%s) does not use $0, the option's value", whole,
        reader->config->name);

    if (reader->call->launcher == LAUNCHER_QUEUE)
        return fail(err, ERROR_USAGE, "%s", problem);
    LIST_ADD(arena, reader->call->warnings, text_format(arena, "Warning: %s", problem));
    return 0;
}

/* The scheduler's options that the config gives for OPTION, or NULL if it has no rule for it. */
static const char *fragment_for(const struct reader *reader, const struct kaldi_option *option)
{
    const char *exact = NULL, *general = NULL, *empty = NULL;

    FOR_EACH (rule, reader->rules) {
        bool is_general = text_equal(rule->value, "*");

        if (!text_equal(rule->name, option->name))
            continue;
        if (is_general && *rule->text)
            general = replace_all(reader->arena, rule->text, "$0", option->value);
        else if (text_equal(rule->value, option->value))
            exact = rule->text;
        else if (is_general && reader->call->launcher != LAUNCHER_QUEUE)
            empty = "";
    }
    return text_or(exact, text_or(general, empty));
}

static const struct own_option *own_option_for(const struct reader *reader,
                                               const struct kaldi_option *option)
{
    for (const struct own_option *own = own_options; own < own_options + COUNT(own_options); own++)
        if (text_equal(own->name, option->name)
            && !(own->config_wins && fragment_for(reader, option)))
            return own;
    return NULL;
}

/* The given options and the config's defaults, in the order in which they go into the scheduler's
 * command. Kaldi's own order changes from run to run. Here the GPU option comes first, so that
 * --time and --num-threads win over anything that the GPU option's rule sets. */
static struct kaldi_options options_in_order(const struct reader *reader)
{
    struct kaldi_options given = reader->call->options, all = { 0 };
    const struct kaldi_option *gpu = kaldi_option_named(given, "gpu");
    const struct kaldi_option *gpu_mem = kaldi_option_named(given, "gpu_mem");

    /* --gpu-mem implies a GPU, as in `berth submit`. */
    if (!gpu && gpu_mem && own_option_for(reader, gpu_mem))
        LIST_ADD(reader->arena, all, { "gpu", "1" });
    else if (gpu || (gpu = kaldi_option_named(reader->defaults, "gpu")))
        LIST_ADD(reader->arena, all, *gpu);
    FOR_EACH (option, reader->defaults)
        if (!kaldi_option_named(given, option->name) && !kaldi_option_named(all, option->name))
            LIST_ADD(reader->arena, all, *option);
    FOR_EACH (option, given)
        if (option != gpu)
            LIST_ADD(reader->arena, all, *option);
    return all;
}

static int apply_option(const struct reader *reader, const struct kaldi_option *option,
                        struct texts *fragments, struct kaldi_submission *submission,
                        struct error *err)
{
    const struct own_option *own = own_option_for(reader, option);
    const char *fragment = own ? "" : fragment_for(reader, option);

    if (!fragment)
        return fail(err, ERROR_USAGE,
                    "Command line option %s not described in %s (or value '%s' not allowed)",
                    option->name, reader->config->name, option->value);
    if (*fragment)
        LIST_ADD(reader->arena, *fragments, fragment);
    if (own && own->parse
        && own->parse(reader->arena, option->value, (char *)submission + own->offset, err) < 0)
        return fail_within(err, "%s", own->flag);
    return 0;
}

int kaldi_config_apply(struct arena *arena, const struct kaldi_config *config,
                       struct kaldi_call *call, struct kaldi_submission *submission,
                       struct error *err)
{
    struct texts lines = text_split(arena, config->text, '\n'), fragments = { 0 };
    struct reader reader = { arena, config, call };

    *submission = (struct kaldi_submission){ 0 };
    FOR_EACH (line, lines)
        if (read_line(&reader, *line, err) < 0)
            return -1;
    if (!reader.command)
        return fail(err, ERROR_INVALID, "config file (%s) does not contain the line \"command .*\"",
                    config->name);
    struct kaldi_options options = options_in_order(&reader);

    LIST_ADD(arena, fragments, reader.command);
    FOR_EACH (option, options)
        if (apply_option(&reader, option, &fragments, submission, err) < 0)
            return -1;
    texts_add_all(arena, &fragments, call->passed);
    submission->line = texts_join(arena, fragments, " ");
    if (kaldi_option_named(options, "max_jobs_run") && !call->range.name
        && call->launcher != LAUNCHER_QUEUE)
        LIST_ADD(arena, call->warnings, "Ignoring max_jobs_run since this is not an array task.");
    return 0;
}
