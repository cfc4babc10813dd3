#include <locale.h>
#include <wchar.h>

#include "berth/wire/views.h"
#include "client/session.h"
#include "cmdline/report_flags.h"
#include "commands/commands.h"
#include "output/csv.h"
#include "output/table.h"

#define BAR_WIDTH 20
#define EIGHTHS 8

struct settings {
    struct report_options report; /* first, so that the offsets in report_flags apply */
    enum grouping by;
    const char *user, *project;
    bool csv;
};

/* Any use above zero gets a visible bar, however small it is. */
static const char *bar(struct arena *arena, int64_t part, int64_t whole)
{
    static const char *const ends[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
    int eighths = part > 0 ? MAX(1, (int)((double)part / (double)whole * BAR_WIDTH * EIGHTHS)) : 0;
    bool has_blocks = wcwidth(0x2588) == 1;
    struct buf text = { .arena = arena };

    for (int i = 0; i < (has_blocks ? eighths / EIGHTHS : DIVIDE_UP(eighths, EIGHTHS)); i++)
        buf_printf(&text, "%s", has_blocks ? "█" : "#");
    buf_printf(&text, "%s", has_blocks ? ends[eighths % EIGHTHS] : "");
    return buf_text(&text);
}

static void add_row(struct table *table, const struct usage *usage, const char *bar)
{
    struct arena *arena = table->arena;
    struct texts costs = { 0 };

    FOR_EACH (cost, usage->costs)
        LIST_ADD(arena, costs,
                 text_format(arena, "%s %s", format_rounded(arena, cost->amount), cost->unit));
    table_add(table, text_or(usage->key, "(none)"));
    table_add(table, format_rounded(arena, usage->gpu_hours));
    table_add_coloured(table, bar, CYAN);
    table_add_coloured(table, format_rounded(arena, usage->idle_gpu_hours),
                       usage->idle_gpu_hours > usage->gpu_hours / 4 ? YELLOW : PLAIN);
    table_add(table, costs.count > 0 ? texts_join(arena, costs, ", ") : NULL);
}

static int print_usages(struct arena *arena, enum grouping by, const struct usage_report *report)
{
    static const char *const titles[] = { "USER", "PROJECT", "CLUSTER", "GPU", "MONTH" };
    const struct column columns[] = {
        { titles[by], ELASTIC }, { "GPU-HOURS", RIGHT },    { "", LEFT, true },
        { "IDLE", RIGHT },       { "COST", ELASTIC, true },
    };
    struct table table = TABLE(arena, columns);
    struct usage total = report->total;
    bool on_terminal = is_terminal(stdout);
    int64_t most = 0;

    setlocale(LC_CTYPE, ""); /* for wcwidth() */
    FOR_EACH (usage, report->rows)
        most = MAX(most, usage->gpu_hours);
    FOR_EACH (usage, report->rows)
        add_row(&table, usage, on_terminal ? bar(arena, usage->gpu_hours, most) : NULL);
    total.key = "in all";
    if (on_terminal && report->rows.count > 1)
        add_row(&table, &total, "");
    return table_print(&table, "Nothing was used then. A job counts once a run of it has ended.");
}

/* Each unit gets a column, so that a spreadsheet can add it up. */
static int print_usages_csv(struct arena *arena, enum grouping by,
                            const struct usage_report *report, json_t *rows)
{
    struct texts keys = { 0 };

    texts_add_all(arena, &keys, TEXTS(grouping_names[by], "gpu_hours", "idle_gpu_hours"));
    FOR_EACH (cost, report->total.costs)
        LIST_ADD(arena, keys, text_format(arena, "cost_%s", cost->unit));
    FOR_EACH (usage, report->rows) {
        json_t *row = json_array_get(rows, usage - report->rows.items);

        json_object_set(row, grouping_names[by], json_object_get(row, "key"));
        FOR_EACH (cost, usage->costs)
            json_object_set_new(row, text_format(arena, "cost_%s", cost->unit),
                                json_real((double)cost->amount / MILLION));
    }
    return print_csv(arena, keys, rows);
}

static const char *path_for(struct arena *arena, const struct settings *settings)
{
    struct buf path = { .arena = arena };

    buf_printf(&path, "/v1/usage/report?");
    query_add(&path, "by", grouping_names[settings->by]);
    query_add(&path, "user", settings->user);
    query_add(&path, "project", settings->project);
    report_options_add(&path, &settings->report);
    return buf_text(&path);
}

static int usage(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct usage_report report;
    struct call get = { .path = path_for(call->arena, settings),
                        .schema = &usage_report_schema,
                        .record = &report };

    if (call_server(call->arena, &get, err) < 0)
        return -1;
    json_t *rows = json_object_get(get.answer_json, "rows");

    if (call->json)
        return print_json(call->arena, rows);
    return settings->csv ? print_usages_csv(call->arena, settings->by, &report, rows)
                         : print_usages(call->arena, settings->by, &report);
}

static const struct flag flags[] = {
    { "--by", "WHAT", parse_grouping, AT(by), "user, project, cluster, gpu or month (user)" },
    { .included = report_flags },
    { "--user", "NAME", parse_name, AT(user), "only this member's" },
    { "--project", "NAME", parse_name, AT(project), "only of this project" },
    { "--csv", NULL, NULL, AT(csv), "print CSV" },
    { 0 },
};

const struct command usage_command = {
    .name = "usage",
    .summary = "Show who used how many GPU-hours, and what they cost",
    .details = "A run counts at the time when it ended. Months are UTC's.",
    .example = "berth usage --by project --since 30d",
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .run = usage,
};
