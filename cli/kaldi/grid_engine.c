#include "kaldi/grid_engine.h"

#include <string.h>

#include "script/qsub_values.h"
#include "script/values.h"

/* "2.5G"; a bare number is bytes. */
static int parse_memory(struct arena *arena, const char *text, void *out, struct error *err)
{
    return (text_made_of(text, DIGITS) ? parse_qsub_size : parse_mib)(arena, text, out, err);
}

/* "4:00:00"; a bare number is seconds. */
static int parse_run_time(struct arena *arena, const char *text, void *out, struct error *err)
{
    return (strchr(text, ':') ? parse_slurm_time : parse_interval)(arena, text, out, err);
}

#define AT(member) offsetof(struct request, member)

static const struct {
    const char *name;
    parse_fn *parse;
    size_t offset;
} settings[] = {
    { "-N", parse_text_or_null, AT(name) },
    { "-q", parse_text_or_null, AT(site.queue) },
    { "-A", parse_text_or_null, AT(site.account) },
    { "-v", parse_variables },
    { "-l gpu", parse_count, AT(gres.count) },
    { "-l gpus", parse_count, AT(gres.count) },
    { "-l mem", parse_memory, AT(mem) },
    { "-l mem_free", parse_memory, AT(mem) },
    { "-l ram_free", parse_memory, AT(mem) },
    { "-l h_vmem", parse_memory, AT(mem_per_cpu) },
    { "-l h_rt", parse_run_time, AT(time_s) },

    { "-cwd", parse_nothing },
    { "-j", parse_nothing },
    { "-S", parse_nothing },
    { "-sync", parse_nothing },
    { "-V", parse_switch, AT(control.inherits_all) },
};

bool is_grid_engine_only(struct texts option)
{
    const char *flag = option.items[0];

    return texts_have(TEXTS("-l", "-pe", "-sync", "-tc", "-V"), flag)
           || (text_equal(flag, "-q") && strstr(*LIST_LAST(option), ".q"));
}

bool is_pbs_only(struct arena *arena, struct texts option)
{
    struct texts resources = text_split(arena, *LIST_LAST(option), ',');

    FOR_EACH (resource, resources)
        if (text_equal(option.items[0], "-l")
            && texts_have(TEXTS("select", "nodes", "ncpus", "ngpus", "pmem", "walltime"),
                          text_until(arena, *resource, "=")))
            return true;
    return false;
}

static int read_setting(struct arena *arena, const char *name, const char *value,
                        struct request *request, struct error *err)
{
    for (size_t i = 0; i < COUNT(settings); i++)
        if (text_equal(settings[i].name, name))
            return settings[i].parse(arena, value, (char *)request + settings[i].offset, err) < 0
                       ? fail_within(err, "%s", name)
                       : 0;
    texts_add_once(arena, &request->unused, name);
    return 0;
}

/* A resource without a value is a boolean that is true. */
static int read_resources(struct arena *arena, const char *list, struct request *request,
                          struct error *err)
{
    struct texts resources = text_words(arena, list, ",");

    FOR_EACH (resource, resources) {
        const char *name = text_until(arena, *resource, "=");
        const char *value = text_or(text_after(*resource + strlen(name), "="), "1");

        if (read_setting(arena, text_format(arena, "-l %s", name), value, request, err) < 0)
            return -1;
    }
    return 0;
}

/* ESPnet asks for N nodes with "-pe mpi N". Any other parallel environment means N CPUs on one
 * node. */
static int read_slots(struct arena *arena, struct texts option, struct request *request,
                      struct error *err)
{
    if (option.count != 3)
        return fail(err, ERROR_INVALID, "-pe needs a name and a number, as in -pe smp 4");
    int64_t *slots = strstr(option.items[1], "mpi") ? &request->nodes : &request->cpus_per_task;

    return parse_positive(arena, text_until(arena, option.items[2], "-"), slots, err) < 0
               ? fail_within(err, "-pe")
               : 0;
}

int grid_engine_read(struct arena *arena, struct texts option, struct request *request,
                     int64_t *max_running, struct error *err)
{
    const char *flag = option.items[0], *value = option.count > 1 ? option.items[1] : "";

    if (text_equal(flag, "-l"))
        return read_resources(arena, value, request, err);
    if (text_equal(flag, "-pe"))
        return read_slots(arena, option, request, err);

    if (text_equal(flag, "-tc"))
        return parse_count(arena, value, max_running, err) < 0 ? fail_within(err, "-tc") : 0;
    return read_setting(arena, flag, value, request, err);
}
