#include "berth/wire/views.h"
#include "client/session.h"
#include "commands/commands.h"
#include "output/csv.h"
#include "output/table.h"

struct settings {
    const char *cluster;
    int64_t limit;
    bool csv;
};

static int print_entries(struct arena *arena, const json_t *json, struct error *err)
{
    static const struct column columns[] = {
        { "WHEN" },       { "CLUSTER", ELASTIC }, { "ACCOUNT", ELASTIC, true },
        { "ENTRY" },      { "AMOUNT", RIGHT },    { "UNIT" },
        { "JOB", RIGHT }, { "USER", ELASTIC },    { "NOTE", REMARK, true },
    };
    struct table table = TABLE(arena, columns);
    struct entry_views entries;

    if (list_from_json(arena, &entry_view_schema, json, &entries, err) < 0)
        return -1;
    FOR_EACH (entry, entries) {
        table_add(&table, format_date_time(arena, entry->at));
        table_add(&table, entry->cluster);
        table_add(&table, entry->account);
        table_add(&table, entry->kind);
        table_add(&table, format_amount(arena, entry->amount));
        table_add(&table, entry->unit);
        table_add(&table, entry->job == NONE ? NULL : format_integer(arena, entry->job));
        table_add(&table, entry->user);
        table_add(&table, entry->note);
    }
    return table_print(&table, "The ledger has no entries.");
}

static int ledger(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct buf path = { .arena = call->arena };
    struct session session;
    json_t *entries;

    buf_printf(&path, "/v1/credits/ledger?");
    query_add(&path, "cluster", settings->cluster);
    if (session_open(call->arena, &session, err) < 0
        || session_read_pages(&session, buf_text(&path), 0,
                              settings->limit ? settings->limit : INT64_MAX, &entries, err)
               < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, entries);
    if (settings->csv)
        return print_csv(call->arena,
                         TEXTS("id", "at", "cluster", "account", "kind", "amount", "unit", "job",
                               "user", "note"),
                         entries);
    return print_entries(call->arena, entries, err);
}

static const struct flag flags[] = {
    { "--cluster", "NAME", parse_name, AT(cluster), "only this cluster's" },
    { "--limit", "N", parse_positive, AT(limit), "only the latest N" },
    { "--csv", NULL, NULL, AT(csv), "print CSV" },
    { 0 },
};

const struct command ledger_command = {
    .name = "credits ledger",
    .summary = "List grants, holds, releases and charges",
    .details = "The last one written comes first. A charge is dated by when the use ended.",
    .example = "berth credits ledger --cluster jeanzay --csv",
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .run = ledger,
};
