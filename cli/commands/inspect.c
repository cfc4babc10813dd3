#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "commands/commands.h"
#include "output/terminal.h"
#include "script/header.h"

#define INDENT 10

struct inspection {
    const char *dialect, *name;
    int64_t nodes, cpus, gpus;
    struct texts gpu_models;
    int64_t gpu_mem_gb, mem_mib, time_s, array_tasks;
    struct texts warnings, unused;
    int64_t tasks;
    const char *queue, *qos, *account, *group_list, *shell, *output, *error;
    struct texts variables;
    struct texts binding, harmless;
};

#define RECORD struct inspection
static const struct schema inspection_schema =
    SCHEMA(FIELD(dialect), FIELD(name), MAYBE_FIELD(nodes), MAYBE_FIELD(cpus), FIELD(gpus),
           FIELD(gpu_models), MAYBE_FIELD(gpu_mem_gb), MAYBE_FIELD(mem_mib), MAYBE_FIELD(time_s),
           MAYBE_FIELD(array_tasks), FIELD(warnings), FIELD(unused), MAYBE_FIELD(tasks),
           FIELD(queue), FIELD(qos), FIELD(account), FIELD(group_list), FIELD(shell), FIELD(output),
           FIELD(error), FIELD(variables), FIELD(binding), FIELD(harmless));
#undef RECORD

static int64_t if_stated(int64_t number)
{
    return number ? number : NONE;
}

/* If BIND is true, returns the header's lines that restrict the job to clusters that can honour
 * them. If BIND is false, returns the lines that another cluster may drop. */
static struct texts lines_that(struct arena *arena, const struct header *header, bool bind)
{
    struct texts texts = { 0 };

    FOR_EACH (line, header->lines.list) {
        bool binds = line->kind == LINE_OWN || line->kind == LINE_NODELIST
                     || (line->kind == LINE_CONSTRAINT && header->resources.gpu_models.count == 0
                         && !header->resources.gpu_mem_gb);

        if (bind ? binds
                 : line->kind == LINE_HARMLESS || line->kind == LINE_HOME
                       || line->kind == LINE_EXCLUDE)
            LIST_ADD(arena, texts, line_text(arena, line) + line_is_in_chunk(line));
    }
    return texts;
}

static int print_as_json(struct arena *arena, const struct header *header)
{
    const struct resources *asked = &header->resources;
    struct inspection inspection = {
        text_or(header->script_options.dialect, "none"),
        header->name,
        if_stated(asked->nodes),
        if_stated(asked->cpus),
        asked->gpus,
        asked->gpu_models,
        if_stated(asked->gpu_mem_gb),
        if_stated(asked->mem_mib),
        if_stated(asked->time_s),
        if_stated(header->array.tasks),
        header->warnings,
        header->unused,
        if_stated(asked->tasks),
        header->site.queue,
        header->site.qos,
        header->site.account,
        header->site.group_list,
        header->script_options.shell,
        header->script_options.output,
        header->script_options.error,
        header->variables,
        lines_that(arena, header, true),
        lines_that(arena, header, false),
    };

    return print_json(arena, record_to_json(arena, &inspection_schema, &inspection));
}

static void print_as_text(struct arena *arena, const struct header *header, const char *path)
{
    const struct {
        const char *label, *value;
    } rows[] = {
        { "dialect", text_or(header->script_options.dialect, "none") },
        { "name", text_or(header->name, path_base(path)) },
        { "asks for", resources_describe(arena, &header->resources) },
        { "array", header->array.tasks ? text_counted(arena, header->array.tasks, "task") : NULL },
        { "queue", header->site.queue },
        { "qos", header->site.qos },
        { "account", header->site.account },
        { "group", header->site.group_list },
        { "shell", header->script_options.shell },
        { "output", header->script_options.output },
        { "error", header->script_options.error },
        { "sets", texts_join(arena, header->variables, ", ") },
        { "needs", texts_join(arena, lines_that(arena, header, true), ", ") },
        { "optional", texts_join(arena, lines_that(arena, header, false), ", ") },
        { "unused", texts_join(arena, header->unused, ", ") },
    };

    for (size_t i = 0; i < COUNT(rows); i++)
        if (rows[i].value && *rows[i].value)
            print_hanging(arena, rows[i].label, INDENT, rows[i].value);
}

static int inspect(struct invocation *call, struct error *err)
{
    const char *path = call->args.items[0], *script;
    struct arena *arena = call->arena;
    struct header header;

    if (file_read_text(arena, path, LIMIT_SCRIPT, &script, err) < 0)
        return -1;
    if (header_read(arena, script, &(struct resources){ .gpus = NONE }, &header, err) < 0)
        return fail_within(err, "%s", path);
    if (call->json)
        return print_as_json(arena, &header);
    print_as_text(arena, &header, path);
    FOR_EACH (warning, header.warnings)
        log_line("warning: %s", *warning);
    return 0;
}

const struct command inspect_command = {
    .name = "inspect",
    .arguments = "SCRIPT",
    .summary = "Show what a script asks for; needs no server",
    .example = "berth inspect train.sh",
    .min_args = 1,
    .max_args = 1,
    .has_json = true,
    .run = inspect,
};
