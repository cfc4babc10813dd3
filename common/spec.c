#include "berth/spec.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "berth/crypto.h"
#include "berth/file.h"
#include "berth/limits.h"
#include "berth/utf8.h"

#define RECORD struct resources
const struct schema resources_schema =
    STRICT_SCHEMA(FIELD(nodes), FIELD(tasks), FIELD(cpus), FIELD(gpus), FIELD(mem_mib),
                  FIELD(time_s), FIELD(gpu_models), FIELD(gpu_mem_gb), FIELD(whole_nodes));
#undef RECORD

#define RECORD struct site_lines
static const struct schema site_lines_schema =
    STRICT_SCHEMA(FIELD(queue), FIELD(qos), FIELD(account), FIELD(group_list));
#undef RECORD

#define RECORD struct manner
static const struct schema manner_schema =
    STRICT_SCHEMA(FIELD(dialect), FIELD(shell), FIELD(output), FIELD(error));
#undef RECORD

#define RECORD struct spec
const struct schema spec_schema = STRICT_SCHEMA(
    FIELD(name), FIELD(project), FIELD(tags), RECORD_FIELD(resources, resources_schema),
    FIELD(clusters), FIELD(script), FIELD(script_path), FIELD(argv), FIELD(variables),
    FIELD(snapshot), RECORD_FIELD(site, site_lines_schema), RECORD_FIELD(manner, manner_schema));
#undef RECORD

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
    } figures[] = {
        { "nodes", asked->nodes, LIMIT_COUNT },
        { "tasks", asked->tasks, LIMIT_COUNT },
        { "cpus", asked->cpus, LIMIT_COUNT },
        { "gpus", asked->gpus, LIMIT_COUNT },
        { "mem_mib", asked->mem_mib, LIMIT_MEM_MIB },
        { "time_s", asked->time_s, LIMIT_TIME_S },
        { "gpu_mem_gb", asked->gpu_mem_gb, LIMIT_COUNT },
    };

    for (size_t i = 0; i < COUNT(figures); i++)
        if (figures[i].value < 0 || figures[i].value > figures[i].limit)
            return fail(err, ERROR_INVALID, "%s must be from 0 to %" PRId64 ", not %" PRId64,
                        figures[i].key, figures[i].limit, figures[i].value);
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

int spec_check(const struct spec *spec, struct error *err)
{
    size_t command_size = 0;

    if (!spec->name || !*spec->name || strlen(spec->name) > LIMIT_JOB_NAME
        || !utf8_is_plain(spec->name))
        return fail(err, ERROR_INVALID, "a job needs a name: one line of up to %d bytes of UTF-8",
                    LIMIT_JOB_NAME);
    if (spec->snapshot && !is_hex(spec->snapshot, DIGEST_LENGTH))
        return fail(err, ERROR_INVALID, "snapshot must be a SHA-256 digest in hexadecimal");
    if ((spec->project && check_name("a project", spec->project, err) < 0)
        || check_names("a tag", spec->tags, err) < 0
        || check_names("a cluster", spec->clusters, err) < 0
        || check_resources(&spec->resources, err) < 0 || check_program(spec, err) < 0
        || check_words(spec->argv, &command_size, err) < 0
        || check_words(spec->variables, &command_size, err) < 0)
        return -1;
    FOR_EACH (variable, spec->variables)
        if (check_variable(*variable, err) < 0)
            return -1;
    return 0;
}

const char *resources_describe(struct arena *arena, const struct resources *resources)
{
    struct texts parts = { 0 };
    struct buf gpus = { .arena = arena };

    buf_printf(&gpus, "%s",
               resources->gpus ? text_counted(arena, resources->gpus, "GPU") : "no GPU");
    if (resources->gpu_models.count > 0)
        buf_printf(&gpus, " (%s)", texts_join(arena, resources->gpu_models, " or "));
    if (resources->gpu_mem_gb)
        buf_printf(&gpus, " with %" PRId64 "G", resources->gpu_mem_gb);
    LIST_ADD(arena, parts, buf_text(&gpus));
    if (resources->nodes > 1 || resources->whole_nodes)
        LIST_ADD(arena, parts,
                 text_counted(arena, MAX(1, resources->nodes),
                              resources->whole_nodes ? "whole node" : "node"));
    if (resources->tasks > 1)
        LIST_ADD(arena, parts, text_counted(arena, resources->tasks, "task"));
    if (resources->cpus)
        LIST_ADD(arena, parts, text_counted(arena, resources->cpus, "CPU"));
    if (resources->mem_mib)
        LIST_ADD(arena, parts,
                 text_format(arena, "%s of memory", format_bytes(arena, resources->mem_mib * MIB)));
    if (resources->time_s)
        LIST_ADD(arena, parts, format_duration(arena, resources->time_s));
    return texts_join(arena, parts, ", ");
}
