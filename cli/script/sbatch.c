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
        OPTIONAL
    } takes;         /* an optional value needs its '=' */
    parse_fn *parse; /* NULL for one that Berth does not pass on */
    size_t offset;
};

#define AT(member) offsetof(struct request, member)

/* All of them, for without the rest a typing error could not be told from an option. */
static const struct sbatch_option options[] = {
    { "job-name", 'J', VALUE, parse_text, AT(name) },
    { "nodes", 'N', VALUE, parse_node_range, AT(nodes) },
    { "sockets-per-node", 0, VALUE, parse_positive, AT(sockets_per_node) },
    { "ntasks", 'n', VALUE, parse_positive, AT(tasks) },
    { "ntasks-per-node", 0, VALUE, parse_positive, AT(tasks_per_node) },
    { "tasks-per-node", 0, VALUE, parse_positive, AT(tasks_per_node) },
    { "ntasks-per-gpu", 0, VALUE, parse_positive, AT(tasks_per_gpu) },
    { "cpus-per-task", 'c', VALUE, parse_positive, AT(cpus_per_task) },
    { "cpus-per-gpu", 0, VALUE, parse_positive, AT(cpus_per_gpu) },
    { "mincpus", 0, VALUE, parse_positive, AT(cpus_per_node) },
    { "gpus", 'G', VALUE, parse_gpus, AT(gpus) },
    { "gpus-per-node", 0, VALUE, parse_gpus, AT(gpus_per_node) },
    { "gpus-per-socket", 0, VALUE, parse_gpus, AT(gpus_per_socket) },
    { "gpus-per-task", 0, VALUE, parse_gpus, AT(gpus_per_task) },
    { "gres", 0, VALUE, parse_gres },
    { "tres-per-task", 0, VALUE, parse_tres_per_task },
    { "constraint", 'C', VALUE, parse_label, AT(constraint) },
    { "mem", 0, VALUE, parse_sbatch_memory, AT(mem_per_node) },
    { "mem-per-cpu", 0, VALUE, parse_sbatch_memory, AT(mem_per_cpu) },
    { "mem-per-gpu", 0, VALUE, parse_sbatch_memory, AT(mem_per_gpu) },
    { "time", 't', VALUE, parse_sbatch_time, AT(time_s) },
    { "exclusive", 0, OPTIONAL, parse_exclusive },
    { "export", 0, VALUE, parse_variables, AT(variables) },
    { "array", 'a', VALUE, parse_array, AT(array) },
    { "signal", 0, VALUE, parse_signal },
    { "partition", 'p', VALUE, parse_label, AT(site.queue) },
    { "qos", 'q', VALUE, parse_label, AT(site.qos) },
    { "account", 'A', VALUE, parse_label, AT(site.account) },
    { "output", 'o', VALUE, parse_sbatch_path, AT(manner.output) },
    { "error", 'e', VALUE, parse_sbatch_path, AT(manner.error) },
    { "open-mode", 0, VALUE, parse_open_mode, AT(manner.appends) },
    { "mail-type", 0, VALUE, parse_mail_type },
    { "mail-user", 0, VALUE, parse_label, AT(mail.user) },
    { "ignore-pbs", 0, SWITCH, parse_ignore_pbs },

    { "dependency", 'd', VALUE, lose_dependency },
    { "begin", 'b', VALUE, lose_hold },
    { "hold", 'H', SWITCH, lose_hold },
    { "test-only", 0, SWITCH, lose_hold },
    { "chdir", 'D', VALUE, lose_folder },
    { "input", 'i', VALUE, lose_input },
    { "container", 0, VALUE, lose_feature },
    { "export-file", 0, VALUE, lose_feature },

    { "comment", 0, VALUE, parse_nothing },
    { "get-user-env", 0, OPTIONAL, parse_nothing },

    { "parsable", 0, SWITCH, parse_nothing },
    { "quiet", 'Q', SWITCH, parse_nothing },
    { "verbose", 'v', SWITCH, parse_nothing },

    // clang-format off
    { "acctg-freq" }, { "batch" }, { "bb" }, { "bbf" }, { "cluster" }, { "cluster-constraint" },
    { "clusters", 'M' }, { "consolidate-segments", 0, SWITCH }, { "container-id" },
    { "contiguous", 0, SWITCH }, { "core-spec", 'S' }, { "cores-per-socket" }, { "cpu-freq" },
    { "deadline" }, { "delay-boot" }, { "distribution", 'm' }, { "exclude", 'x' }, { "extra" },
    { "extra-node-info", 'B' }, { "gid" }, { "gpu-bind" }, { "gpu-freq" }, { "gres-flags" },
    { "hint" }, { "kill-on-invalid-dep" }, { "licenses", 'L' },
    { "mcs-label" }, { "mem-bind" }, { "network" }, { "nice", 0, OPTIONAL },
    { "no-kill", 'k', OPTIONAL }, { "no-requeue", 0, SWITCH }, { "nodefile", 'F' },
    { "nodelist", 'w' }, { "ntasks-per-core" }, { "ntasks-per-socket" },
    { "oom-kill-step", 0, OPTIONAL }, { "overcommit", 'O', SWITCH },
    { "oversubscribe", 's', SWITCH }, { "power" }, { "prefer" }, { "priority" }, { "profile" },
    { "propagate", 0, OPTIONAL }, { "reboot", 0, SWITCH }, { "requeue", 0, OPTIONAL },
    { "reservation" }, { "resv-ports", 0, OPTIONAL }, { "segment" },
    { "spread-job", 0, SWITCH }, { "spread-segments", 0, SWITCH }, { "stepmgr", 0, SWITCH },
    { "switches" }, { "thread-spec" }, { "threads-per-core" }, { "time-min" }, { "tmp" },
    { "tres-bind" }, { "uid" }, { "use-min-nodes", 0, SWITCH }, { "wait", 'W', SWITCH },
    { "wait-all-nodes" }, { "wckey" }, { "wrap" },
    // clang-format on
};

/* A long option may be cut to any start that no other shares. */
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
    if (candidates.count == 0 && !text_equal(name, text_lower(arena, name)))
        return fail(err, ERROR_INVALID, "sbatch has no option --%s; its names are in lower case",
                    name);
    if (candidates.count == 0)
        return fail(err, ERROR_INVALID, "sbatch has no option --%s", name);
    if (candidates.count > 1)
        return fail(err, ERROR_INVALID, "--%s could be --%.200s", name,
                    texts_join(arena, candidates, ", --"));
    return 0;
}

/* VALUE gets what is attached to the option, or NULL. */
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
        if (!option->parse)
            texts_add_once(arena, &request->unused, text_format(arena, "--%s", option->name));
        else if (option->parse(arena, text_or(value, ""), (char *)request + option->offset, err)
                 < 0)
            return fail_within(err, "--%s", option->name);
    }
    if (!!request->mem_per_node + !!request->mem_per_cpu + !!request->mem_per_gpu > 1)
        return fail(err, ERROR_INVALID,
                    "only one of --mem, --mem-per-cpu and --mem-per-gpu can be given");
    return 0;
}

int sbatch_read(struct arena *arena, struct directives directives, struct request *request,
                struct error *err)
{
    request->manner.dialect = directives.count > 0 ? "slurm" : NULL;
    request->constraint_option = "--constraint=";
    FOR_EACH (directive, directives) {
        request->directive = directive;
        if (read_directive(arena, directive->words, request, err) < 0)
            return directive_failed(directive, err);
    }
    return 0;
}
