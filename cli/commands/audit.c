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

static int print_deeds(struct arena *arena, const json_t *json, struct error *err)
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
    struct deed_views deeds;

    if (list_from_json(arena, &deed_view_schema, json, &deeds, err) < 0)
        return -1;
    FOR_EACH (deed, deeds) {
        table_add(&table, format_integer(arena, deed->id));
        table_add(&table, format_moment(arena, deed->at));
        table_add(&table, deed->user);
        table_add(&table, deed->via);
        table_add(&table, deed->address);
        table_add(&table, deed->action);
        table_add(&table, deed->target);
        table_add(&table, deed->owner);
        table_add(&table, deed->details);
    }
    return table_print(&table, "The audit log has no such entries.");
}

static int audit(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct buf path = { .arena = call->arena };
    struct session session;
    json_t *deeds;

    buf_printf(&path, "/v1/audit?");
    query_add(&path, "user", settings->user);
    if (session_open(call->arena, &session, err) < 0
        || session_read_pages(&session, buf_text(&path), settings->before,
                              settings->limit ? settings->limit : INT64_MAX, &deeds, err)
               < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, deeds);
    if (settings->csv)
        return print_csv(
            call->arena,
            TEXTS("id", "at", "user", "via", "address", "action", "target", "owner", "details"),
            deeds);
    return print_deeds(call->arena, deeds, err);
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
