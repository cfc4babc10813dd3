/* Each of sbatch's options is a row of options[]. The row's kind says what becomes of the option on
 * another scheduler (berth/model/lines.h), and its parser stores the value that Berth needs in the
 * struct request. Words are matched to rows as getopt_long() matches them. */
#include "script/sbatch.h"

#include <string.h>

#include "script/sbatch_values.h"
#include "script/values.h"

const struct syntax sbatch_syntax = {
    .prefix = "#SBATCH",
    .comment_marks = "#",
    .word_ends = BLANKS "#",
    .has_long_options = true,
};

struct sbatch_option {
    const char *name;
    char letter;
    enum {
        VALUE,
        SWITCH,
        OPTIONAL, /* any value must follow an '=' */
        UNKNOWN,
    } takes;
    int kind;        /* an enum line_kind, or BY_BERTH */
    parse_fn *parse; /* NULL if Berth does not need the option's value */
    size_t offset;
};

static int refuse_version_or_usage(struct arena *arena, const char *text, void *out,
                                   struct error *err)
{
    return fail(err, ERROR_INVALID, "Berth stands in for sbatch; see `berth sbatch --help`");
}

#define AT(member) offsetof(struct request, member)

/* An option that is not in this table is assumed to come from a plugin or a later Slurm, and is
 * passed only to Slurm. */
static const struct sbatch_option options[] = {
    { "nodes", 'N', VALUE, LINE_NODES, parse_node_range },
    { "ntasks", 'n', VALUE, LINE_TASKS, parse_positive, AT(tasks) },
    { "ntasks-per-node", 0, VALUE, LINE_TASKS, parse_positive, AT(tasks_per_node) },
    { "tasks-per-node", 0, VALUE, LINE_TASKS, parse_positive, AT(tasks_per_node) },
    { "ntasks-per-gpu", 0, VALUE, LINE_TASKS, parse_positive, AT(tasks_per_gpu) },
    { "cpus-per-task", 'c', VALUE, LINE_CPUS, parse_positive, AT(cpus_per_task) },
    { "cpus-per-gpu", 0, VALUE, LINE_CPUS, parse_positive, AT(cpus_per_gpu) },
    { "mincpus", 0, VALUE, LINE_CPUS, parse_positive, AT(cpus_per_node) },
    { "gpus", 'G', VALUE, LINE_GPUS, parse_gpus, AT(gpus) },
    { "gpus-per-node", 0, VALUE, LINE_GPUS, parse_gpus, AT(gpus_per_node) },
    { "gpus-per-socket", 0, VALUE, LINE_GPUS, parse_gpus, AT(gpus_per_socket) },
    { "gpus-per-task", 0, VALUE, LINE_GPUS, parse_gpus, AT(gpus_per_task) },
    { "gres", 0, VALUE, BY_BERTH, parse_gres },
    { "tres-per-task", 0, VALUE, BY_BERTH, parse_tres_per_task },
    { "mem", 0, VALUE, LINE_MEMORY, parse_sbatch_memory, AT(mem_per_node) },
    { "mem-per-cpu", 0, VALUE, LINE_MEMORY, parse_sbatch_memory, AT(mem_per_cpu) },
    { "mem-per-gpu", 0, VALUE, LINE_MEMORY, parse_sbatch_memory, AT(mem_per_gpu) },
    { "time", 't', VALUE, BY_BERTH, parse_sbatch_time },
    { "exclusive", 0, OPTIONAL, BY_BERTH, parse_exclusive },

    { "constraint", 'C', VALUE, LINE_CONSTRAINT, parse_text_or_null, AT(constraint) },
    { "nodelist", 'w', VALUE, LINE_NODELIST, parse_nodelist },
    { "exclude", 'x', VALUE, LINE_EXCLUDE, parse_hosts },
    { "partition", 'p', VALUE, BY_BERTH, parse_text_or_null, AT(site.queue) },
    { "qos", 'q', VALUE, BY_BERTH, parse_text_or_null, AT(site.qos) },
    { "account", 'A', VALUE, BY_BERTH, parse_text_or_null, AT(site.account) },
    { "prefer", 0, VALUE, LINE_HOME },
    { "wckey", 0, VALUE, LINE_HOME },

    { "job-name", 'J', VALUE, BY_BERTH, parse_text, AT(name) },
    { "export", 0, VALUE, BY_BERTH, parse_variables },
    { "array", 'a', VALUE, BY_BERTH, parse_array, AT(array) },
    { "signal", 0, VALUE, BY_BERTH, parse_signal },
    { "output", 'o', VALUE, BY_BERTH, parse_sbatch_path, AT(script_options.output) },
    { "error", 'e', VALUE, BY_BERTH, parse_sbatch_path, AT(script_options.error) },
    { "input", 'i', VALUE, BY_BERTH, parse_sbatch_path, AT(script_options.input) },
    { "open-mode", 0, VALUE, BY_BERTH, parse_open_mode, AT(script_options.appends) },
    { "chdir", 'D', VALUE, BY_BERTH, parse_folder },
    { "workdir", 0, VALUE, BY_BERTH, parse_folder },
    { "mail-type", 0, VALUE, BY_BERTH, parse_mail_type },
    { "mail-user", 0, VALUE, BY_BERTH, parse_text_or_null, AT(mail.user) },
    { "dependency", 'd', VALUE, BY_BERTH, parse_dependency },
    { "begin", 'b', VALUE, BY_BERTH, parse_text_or_null, AT(control.begin) },
    { "hold", 'H', SWITCH, BY_BERTH, parse_switch, AT(control.hold) },
    { "wait", 'W', SWITCH, BY_BERTH, parse_switch, AT(control.waits) },
    { "test-only", 0, SWITCH, BY_BERTH, parse_switch, AT(control.tests_only) },
    { "parsable", 0, SWITCH, BY_BERTH, parse_switch, AT(control.parsable) },
    { "quiet", 'Q', SWITCH, BY_BERTH, parse_switch, AT(control.quiet) },
    { "clusters", 'M', VALUE, BY_BERTH, parse_clusters },
    { "cluster", 0, VALUE, BY_BERTH, parse_clusters },
    { "wrap", 0, VALUE, BY_BERTH, parse_wrap },
    { "ignore-pbs", 0, SWITCH, BY_BERTH, parse_switch, AT(ignores_pbs) },
    { "export-file", 0, VALUE, BY_BERTH, refuse_file },
    { "nodefile", 'F', VALUE, BY_BERTH, refuse_file },
    { "version", 'V', SWITCH, BY_BERTH, refuse_version_or_usage },
    { "usage", 0, SWITCH, BY_BERTH, refuse_version_or_usage },

    /* These need no action: a job always gets the environment and limits of a login on the cluster,
     * and is cancelled if a dependency fails. */
    { "get-user-env", 0, OPTIONAL, BY_BERTH },
    { "propagate", 0, OPTIONAL, BY_BERTH },
    { "kill-on-invalid-dep", 0, VALUE, BY_BERTH },
    { "verbose", 'v', SWITCH, BY_BERTH },

    /* These affect when and where the job runs, or how srun lays out its tasks, but not what the
     * job computes. */
    { "sockets-per-node", 0, VALUE, LINE_HARMLESS, parse_positive, AT(sockets_per_node) },
    { "acctg-freq", 0, VALUE, LINE_HARMLESS },
    { "comment", 0, VALUE, LINE_HARMLESS },
    { "consolidate-segments", 0, SWITCH, LINE_HARMLESS },
    { "contiguous", 0, SWITCH, LINE_HARMLESS },
    { "cores-per-socket", 0, VALUE, LINE_HARMLESS },
    { "cpu-freq", 0, VALUE, LINE_HARMLESS },
    { "delay-boot", 0, VALUE, LINE_HARMLESS },
    { "distribution", 'm', VALUE, LINE_HARMLESS },
    { "extra", 0, VALUE, LINE_HARMLESS },
    { "extra-node-info", 'B', VALUE, LINE_HARMLESS },
    { "gpu-bind", 0, VALUE, LINE_HARMLESS },
    { "gpu-freq", 0, VALUE, LINE_HARMLESS },
    { "gres-flags", 0, VALUE, LINE_HARMLESS },
    { "hint", 0, VALUE, LINE_HARMLESS },
    { "mcs-label", 0, VALUE, LINE_HARMLESS },
    { "mem-bind", 0, VALUE, LINE_HARMLESS },
    { "network", 0, VALUE, LINE_HARMLESS },
    { "nice", 0, OPTIONAL, LINE_HARMLESS },
    { "no-kill", 'k', OPTIONAL, LINE_HARMLESS },
    { "no-requeue", 0, SWITCH, LINE_HARMLESS },
    { "ntasks-per-core", 0, VALUE, LINE_HARMLESS },
    { "ntasks-per-socket", 0, VALUE, LINE_HARMLESS },
    { "oom-kill-step", 0, OPTIONAL, LINE_HARMLESS },
    { "oversubscribe", 's', SWITCH, LINE_HARMLESS },
    { "power", 0, VALUE, LINE_HARMLESS },
    { "priority", 0, VALUE, LINE_HARMLESS },
    { "profile", 0, VALUE, LINE_HARMLESS },
    { "reboot", 0, SWITCH, LINE_HARMLESS },
    { "requeue", 0, OPTIONAL, LINE_HARMLESS },
    { "segment", 0, VALUE, LINE_HARMLESS },
    { "spread-job", 0, SWITCH, LINE_HARMLESS },
    { "spread-segments", 0, SWITCH, LINE_HARMLESS },
    { "stepmgr", 0, SWITCH, LINE_HARMLESS },
    { "switches", 0, VALUE, LINE_HARMLESS },
    { "threads-per-core", 0, VALUE, LINE_HARMLESS },
    { "time-min", 0, VALUE, LINE_HARMLESS },
    { "tres-bind", 0, VALUE, LINE_HARMLESS },
    { "use-min-nodes", 0, SWITCH, LINE_HARMLESS },
    { "wait-all-nodes", 0, VALUE, LINE_HARMLESS },

    { "batch", 0, VALUE, LINE_OWN },
    { "bb", 0, VALUE, LINE_OWN },
    { "bbf", 0, VALUE, LINE_OWN },
    { "cluster-constraint", 0, VALUE, LINE_OWN },
    { "container", 0, VALUE, LINE_OWN },
    { "container-id", 0, VALUE, LINE_OWN },
    { "core-spec", 'S', VALUE, LINE_OWN },
    { "deadline", 0, VALUE, LINE_OWN },
    { "gid", 0, VALUE, LINE_OWN },
    { "licenses", 'L', VALUE, LINE_OWN },
    { "overcommit", 'O', SWITCH, LINE_OWN, parse_switch, AT(overcommits) },
    { "reservation", 0, VALUE, LINE_OWN },
    { "resv-ports", 0, OPTIONAL, LINE_OWN },
    { "thread-spec", 0, VALUE, LINE_OWN },
    { "tmp", 0, VALUE, LINE_OWN },
    { "uid", 0, VALUE, LINE_OWN },
};

static int take_unknown(struct arena *arena, const char *name, const struct sbatch_option **found,
                        struct error *err)
{
    const char *dashed = texts_join(arena, text_split(arena, name, '_'), "-");

    if (!text_made_of(name, LOWER_CASE DIGITS "-_"))
        return fail(err, ERROR_INVALID, "sbatch has no option --%s; its names are in lower case",
                    name);

    for (size_t i = 0; i < COUNT(options); i++)
        if (text_is_typo(dashed, options[i].name))
            return fail(err, ERROR_INVALID, "sbatch has no option --%s; did you mean --%s?", name,
                        options[i].name);

    *found = arena_copy(arena, &(struct sbatch_option){ name, .takes = UNKNOWN }, sizeof **found);
    return 0;
}

/* As in sbatch, a long option may be shortened to any prefix that no other option has. */
static int find_long(struct arena *arena, const char *name, const struct sbatch_option **found,
                     struct error *err)
{
    struct texts candidates = { 0 };

    for (size_t i = 0; i < COUNT(options); i++) {
        if (!text_after(options[i].name, name))
            continue;
        *found = &options[i];
        if (text_equal(options[i].name, name))
            return 0;
        LIST_ADD(arena, candidates, options[i].name);
    }
    if (candidates.count == 0)
        return take_unknown(arena, name, found, err);
    if (candidates.count > 1)
        return fail(err, ERROR_INVALID, "--%s could be --%.200s", name,
                    texts_join(arena, candidates, ", --"));
    return 0;
}

/* VALUE gets the text that is attached to the option, as in "-N2" or "--nodes=2"; or NULL. */
static int find_option(struct arena *arena, const char *word, const struct sbatch_option **found,
                       const char **value, struct error *err)
{
    if (text_after(word, "--")) {
        *value = text_after(word + strcspn(word, "="), "=");
        return find_long(arena, text_until(arena, word + 2, "="), found, err);
    }
    if (texts_have(TEXTS("hetjob", "packjob"), word))
        return fail(err, ERROR_INVALID,
                    "Berth cannot run a heterogeneous job; submit its parts one by one");
    if (*word != '-' || !word[1])
        return fail(err, ERROR_INVALID, "'%s' is not an option; a value with spaces needs quotes",
                    word);

    const char *name = text_until(arena, word + 1, "=");

    for (size_t i = 0; i < COUNT(options); i++) /* else -mem=4G would be read as -m */
        if (text_equal(name, options[i].name))
            return fail(err, ERROR_INVALID, "%s needs two dashes: -%s", word, word);
    *value = word[2] ? word + 2 : NULL;
    for (*found = options; *found < options + COUNT(options); ++*found)
        if ((*found)->letter == word[1])
            return 0;
    return fail(err, ERROR_INVALID, "sbatch has no option %.2s", word);
}

static int read_directive(struct arena *arena, struct texts words, struct request *request,
                          struct error *err)
{
    for (size_t at = 0; at < words.count; at++) {
        const struct sbatch_option *option = options;
        const char *value;

        if (find_option(arena, words.items[at], &option, &value, err) < 0)
            return -1;
        if (value && option->takes == SWITCH) {
            if (text_after(words.items[at], "--") || !strchr(LETTERS, *value))
                return fail(err, ERROR_INVALID, "--%s takes no value", option->name);
            words.items[at--] = text_format(arena, "-%s", value); /* "-ON2" is "-O -N2" */
        }
        if (!value && option->takes == VALUE) {
            if (++at == words.count || text_equal(words.items[at], "="))
                return fail(err, ERROR_INVALID, "--%s needs a value, with no spaces around '='",
                            option->name);
            value = words.items[at];
        }
        if (!value && option->takes == UNKNOWN && at + 1 < words.count
            && *words.items[at + 1] != '-')
            value = words.items[++at];
        if (option->parse
            && option->parse(arena, text_or(value, ""), (char *)request + option->offset, err) < 0)
            return fail_within(err, "--%s", option->name);
        if (option->kind != BY_BERTH)
            request_add_line(arena, request,
                             (struct header_line){ option->kind,
                                                   text_format(arena, "--%s", option->name),
                                                   option->takes == SWITCH ? NULL : value },
                             false);
    }
    if (!!request->mem_per_node + !!request->mem_per_cpu + !!request->mem_per_gpu > 1)
        return fail(err, ERROR_INVALID,
                    "only one of --mem, --mem-per-cpu and --mem-per-gpu can be given");
    return 0;
}

bool sbatch_takes_next(struct arena *arena, const char *word)
{
    const struct sbatch_option *option = options;
    const char *value;

    if (find_option(arena, word, &option, &value, &(struct error){ 0 }) < 0)
        return false;
    if (value && *value && option->takes == SWITCH && word[1] != '-')
        return sbatch_takes_next(arena, text_format(arena, "-%s", value));
    return !value && option->takes == VALUE;
}

int sbatch_read(struct arena *arena, struct directives directives, struct request *request,
                struct error *err)
{
    request->script_options.dialect = directives.count > 0 ? "slurm" : NULL;
    request->control.inherits_all = true;
    FOR_EACH (directive, directives) {
        request->directive = directive;
        if (read_directive(arena, directive->words, request, err) < 0)
            return directive_failed(directive, err);
    }
    return 0;
}
