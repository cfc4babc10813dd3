#include "berth/os/log.h"
#include "berth/wire/views.h"
#include "client/session.h"
#include "cmdline/report_flags.h"
#include "commands/commands.h"
#include "output/csv.h"
#include "output/table.h"

struct settings {
    struct report_options report; /* first, so that the offsets in report_flags apply */
    int64_t limit;
    bool totals, csv;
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
        table_add(&table, entry->category);
        table_add(&table, format_amount(arena, entry->amount));
        table_add(&table, entry->unit);
        table_add(&table, entry->job == NONE ? NULL : format_integer(arena, entry->job));
        table_add(&table, entry->user);
        table_add(&table, entry->note);
    }
    return table_print(&table, "The ledger has no such entries.");
}

static int print_statements(struct arena *arena, struct statements statements)
{
    static const struct column columns[] = {
        { "ALLOCATION", ELASTIC },   { "OPENING", RIGHT }, { "GRANTED", RIGHT },
        { "ADJUSTED", RIGHT, true }, { "CHARGED", RIGHT }, { "WRITTEN OFF", RIGHT, true },
        { "CLOSING", RIGHT },        { "UNIT" },
    };
    struct table table = TABLE(arena, columns);

    FOR_EACH (each, statements) {
        const char *name =
            format_allocation(arena, (struct allocation_key){ each->cluster, each->account });

        table_add(&table, name);
        table_add(&table, format_rounded(arena, each->opening));
        table_add(&table, format_rounded(arena, each->granted));
        table_add(&table, format_unless_zero(arena, each->adjusted));
        table_add(&table, format_rounded(arena, each->charged));
        table_add(&table, format_unless_zero(arena, each->written_off));
        table_add(&table, format_rounded(arena, each->closing));
        table_add(&table, each->unit);
        if (each->used != each->charged)
            log_line("note: `berth usage` has %s %s for %s. It counts a run when it ends, while "
                     "the ledger splits a run that spans two periods.",
                     format_rounded(arena, each->used), each->unit, name);
    }
    return table_print(&table, "There is no such allocation.");
}

static int totals(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct buf path = { .arena = call->arena };
    struct statements statements;

    if (settings->limit)
        return fail(err, ERROR_USAGE, "--totals sums every entry; leave out --limit");
    buf_printf(&path, "/v1/credits/statements?");
    report_options_add(&path, &settings->report);
    struct call get = { .path = buf_text(&path), .schema = &statement_schema, .list = &statements };

    if (call_server(call->arena, &get, err) < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, get.answer_json);
    if (settings->csv)
        return print_csv(call->arena,
                         TEXTS("cluster", "account", "unit", "opening", "granted", "adjusted",
                               "charged", "written_off", "closing", "used"),
                         get.answer_json);
    return print_statements(call->arena, statements);
}

static int ledger(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct buf path = { .arena = call->arena };
    struct session session;
    json_t *entries;

    if (settings->totals)
        return totals(call, err);
    buf_printf(&path, "/v1/credits/ledger?");
    report_options_add(&path, &settings->report);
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
                               "user", "note", "category"),
                         entries);
    return print_entries(call->arena, entries, err);
}

static const struct flag flags[] = {
    { .included = report_flags },
    { "--totals", NULL, NULL, AT(totals), "sum the entries, between opening and closing balances" },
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
