#include "berth/wire/audit.h"
#include "client/session.h"
#include "commands/commands.h"
#include "output/csv.h"
#include "output/table.h"

struct settings {
    const char *user;
    int64_t before, limit;
    bool csv;
};

static int print_entries(struct arena *arena, const json_t *json, struct error *err)
{
    static const struct column columns[] = {
        { "ID", RIGHT },
        { "WHEN" },
        { "USER", ELASTIC },
        { "VIA" },
        { "FROM", ELASTIC },
        { "ACTION" },
        { "TARGET", ELASTIC, true },
        { "OWNER", ELASTIC, true },
        { "DETAILS", REMARK, true },
    };
    struct table table = TABLE(arena, columns);
    struct audit_views entries;

    if (list_from_json(arena, &audit_view_schema, json, &entries, err) < 0)
        return -1;
    FOR_EACH (entry, entries) {
        table_add(&table, format_integer(arena, entry->id));
        table_add(&table, format_date_time(arena, entry->at));
        table_add(&table, entry->user);
        table_add(&table, entry->via);
        table_add(&table, entry->address);
        table_add(&table, entry->action);
        table_add(&table, entry->target);
        table_add(&table, entry->owner);
        table_add(&table, entry->details);
    }
    return table_print(&table, "The audit log has no such entries.");
}

static int audit(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct buf path = { .arena = call->arena };
    struct session session;
    json_t *entries;

    buf_printf(&path, "/v1/audit?");
    query_add(&path, "user", settings->user);
    if (session_open(call->arena, &session, err) < 0
        || session_read_pages(&session, buf_text(&path), settings->before,
                              settings->limit ? settings->limit : INT64_MAX, &entries, err)
               < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, entries);
    if (settings->csv)
        return print_csv(
            call->arena,
            TEXTS("id", "at", "user", "via", "address", "action", "target", "owner", "details"),
            entries);
    return print_entries(call->arena, entries, err);
}

static const struct flag flags[] = {
    { "--user", "NAME", parse_name, AT(user), "only what they did, or an admin did for them" },
    { "--limit", "N", parse_positive, AT(limit), "only the latest N" },
    { "--before", "ID", parse_positive, AT(before), "only those before this entry" },
    { "--csv", NULL, NULL, AT(csv), "print CSV" },
    { 0 },
};

const struct command audit_command = {
    .name = "audit",
    .summary = "List admins' actions, logins, invites and revocations",
    .details = "An admin sees the whole lab's, and a member their own.",
    .example = "berth audit --user ada --limit 20",
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .run = audit,
};
