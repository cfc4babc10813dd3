/* credits, and credits grant. */
#include <string.h>

#include "berth/api.h"
#include "commands/commands.h"
#include "once.h"
#include "output/table.h"

static int print_balances(struct arena *arena, struct balances balances)
{
    static const struct column columns[] = {
        { "CLUSTER", ELASTIC },
        { "ACCOUNT", ELASTIC, true },
        { "GRANTED", RIGHT },
        { "SPENT", RIGHT },
        { "HELD", RIGHT },
        { "AVAILABLE", RIGHT },
        { "UNIT" },
        { "EXPIRES", LEFT, true },
    };
    struct table table = TABLE(arena, columns);

    FOR_EACH (balance, balances) {
        table_add(&table, balance->cluster);
        table_add(&table, balance->account);
        table_add(&table, format_rounded(arena, balance->granted));
        table_add(&table, format_rounded(arena, balance->spent));
        table_add(&table, format_rounded(arena, balance->held));
        table_add_coloured(&table, format_rounded(arena, balance->available),
                           balance->available > 0 ? GREEN : RED);
        table_add(&table, balance->unit);
        table_add(&table, format_date(arena, balance->expires));
    }
    return table_print(&table,
                       "No cluster has an allocation, so all are unmetered. An admin adds one with "
                       "`berth credits grant CLUSTER AMOUNT`.");
}

static int credits(struct invocation *call, struct error *err)
{
    struct balances balances;
    struct call get = { .path = "/v1/credits", .schema = &balance_schema, .list = &balances };

    if (call_server(call->arena, &get, err) < 0)
        return -1;
    return call->json ? print_json(call->arena, get.answer_json)
                      : print_balances(call->arena, balances);
}

const struct command credits_command = {
    .name = "credits",
    .summary = "Show the balance of every allocation",
    .details = "An unfinished job holds the price of its full time limit, and is charged for the\n"
               "time that it really ran.",
    .example = "berth credits",
    .has_json = true,
    .run = credits,
};

static int grant(struct invocation *call, struct error *err)
{
    struct grant *grant = call->settings;
    struct balance balance;
    struct session session;
    struct call post = { "POST", "/v1/credits/grants", .schema = &balance_schema,
                         .record = &balance };

    if (command_arg(call, 0, parse_name, &grant->cluster, err) < 0
        || command_arg(call, 1, parse_amount, &grant->amount, err) < 0
        || session_open(call->arena, &session, err) < 0)
        return -1;
    post.json = record_to_json(call->arena, &grant_schema, grant);
    if (call_once(&session, json_write(call->arena, post.json, JSON_COMPACT), &post, err) < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, post.answer_json);
    return print_balances(call->arena, (struct balances){ .items = &balance, .count = 1 });
}

static int parse_expiry(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (strspn(text, DIGITS) != 4 || parse_last_day(arena, text, out, err) < 0)
        return fail(err, ERROR_INVALID, "'%s' is not a date such as 2027-10-31", text);
    return 0;
}

static const struct flag flags[] = {
    { "--account", "NAME", parse_name, offsetof(struct grant, account),
      "only for jobs of this account at the site" },
    { "--unit", "UNIT", parse_name, offsetof(struct grant, unit),
      "what the site counts in (gpu-hours)" },
    { "--expires", "DATE", parse_expiry, offsetof(struct grant, expires), "its last day" },
    { 0 },
};

const struct command grant_command = {
    .name = "credits grant",
    .arguments = "CLUSTER AMOUNT",
    .summary = "Add to a cluster's allocation (admins)",
    .details = "A negative amount corrects a mistake.",
    .example = "berth credits grant jeanzay 10000 --expires 2027-10-31",
    .min_args = 2,
    .max_args = 2,
    .flags = flags,
    .settings_size = sizeof(struct grant),
    .has_json = true,
    .run = grant,
};
