/* credits, credits grant and credits accept. */
#include <stdlib.h>
#include <string.h>

#include "berth/base/utf8.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/wire/views.h"
#include "client/idempotent.h"
#include "commands/commands.h"
#include "output/table.h"

static void add_name(struct table *table, const struct balance *balance)
{
    table_add(table, balance->cluster);
    table_add(table, balance->account);
}

static void print_ledgers(struct arena *arena, struct balances balances)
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
        add_name(&table, balance);
        table_add(&table, format_rounded(arena, balance->granted));
        table_add(&table, format_rounded(arena, balance->spent));
        table_add(&table, format_rounded(arena, balance->held));
        table_add_coloured(&table, format_rounded(arena, balance->available),
                           balance->available > 0 ? GREEN : RED);
        table_add(&table, balance->unit);
        table_add(&table, format_date(arena, balance->expires));
    }
    table_print(&table,
                "No cluster has an allocation, so all are unmetered. An admin adds one with "
                "`berth credits grant CLUSTER AMOUNT`.");
}

/* One table with all columns would not fit a terminal. So further tables follow the first, each
 * only if it has rows. */
static void print_section(const struct table *table)
{
    if (table->cells.count > 0) {
        putchar('\n');
        table_print(table, "");
    }
}

static struct cell forecast_of(struct arena *arena, const struct balance *balance)
{
    switch (balance->outlook) {
    case OUTLOOK_EXPIRED:
        return (struct cell){ "expired", RED };
    case OUTLOOK_NOT_STARTED:
        return (
            struct cell){ text_format(arena, "starts on %s", format_date(arena, balance->starts)) };
    case OUTLOOK_USED_UP:
        return (struct cell){ "used up", RED };
    case OUTLOOK_RUNS_OUT:
        return (struct cell){ text_format(arena, "runs out on %s",
                                          format_date(arena, balance->runs_out)),
                              balance->expires ? YELLOW : PLAIN };
    case OUTLOOK_EXPIRES_UNUSED:
        return (struct cell){ text_format(arena, "%s will expire unused",
                                          format_rounded(arena, balance->expires_unused)),
                              YELLOW };
    case OUTLOOK_LASTS:
        return (struct cell){ "lasts over ten years" };
    case OUTLOOK_UNKNOWN:
        break;
    }
    return (struct cell){ NULL };
}

static void print_forecasts(struct arena *arena, struct balances balances)
{
    static const struct column columns[] = {
        { "CLUSTER", ELASTIC }, { "ACCOUNT", ELASTIC, true }, { "PER DAY", RIGHT },
        { "FORECAST" },         { "OVERDRAFT", RIGHT, true }, { "RENEWS", LEFT, true },
    };
    struct table table = TABLE(arena, columns);

    FOR_EACH (balance, balances) {
        struct cell forecast = forecast_of(arena, balance);

        if (!forecast.text && balance->overdraft <= 0 && !balance->renew)
            continue;
        add_name(&table, balance);
        table_add(&table, format_rounded(arena, MAX(0, balance->burn_per_day)));
        table_add_coloured(&table, forecast.text, forecast.colour);
        table_add(&table, format_unless_zero(arena, balance->overdraft));
        table_add(&table, balance->renew ? text_format(arena, "%sly", balance->renew) : NULL);
    }
    print_section(&table);
}

static struct cell difference(struct arena *arena, int64_t amount)
{
    if (amount == NONE || amount == 0)
        return (struct cell){ amount == 0 ? "none" : NULL };
    return (struct cell){ text_format(arena, "%s %s than the ledger",
                                      format_rounded(arena, MAX(amount, -amount)),
                                      amount < 0 ? "less" : "more"),
                          amount < 0 ? YELLOW : PLAIN };
}

static void print_sites(struct arena *arena, struct balances balances)
{
    static const struct column columns[] = {
        { "CLUSTER", ELASTIC }, { "ACCOUNT", ELASTIC, true }, { "SITE SAYS", RIGHT }, { "AS OF" },
        { "DIFFERENCE" },
    };
    struct table table = TABLE(arena, columns);

    FOR_EACH (balance, balances) {
        struct cell gap = difference(arena, balance->difference);

        if (balance->site_balance == NONE)
            continue;
        add_name(&table, balance);
        table_add(&table, format_rounded(arena, balance->site_balance));
        table_add(&table, format_age(arena, balance->site_balance_at));
        table_add_coloured(&table, gap.text, gap.colour);
    }
    print_section(&table);
}

/* Where jobs can use more or less than is available by the ledger. */
static void print_usable(struct arena *arena, struct balances balances)
{
    static const struct column columns[] = {
        { "CLUSTER", ELASTIC },
        { "ACCOUNT", ELASTIC, true },
        { "JOBS CAN USE", RIGHT },
        { "BY" },
    };
    struct table table = TABLE(arena, columns);

    FOR_EACH (balance, balances) {
        if (balance->usable == MAX(0, balance->available))
            continue;
        add_name(&table, balance);
        table_add(&table, format_rounded(arena, balance->usable));
        table_add(&table, balance->limited_by_site ? "the site's own balance"
                                                   : "the ledger, with the overdraft");
    }
    print_section(&table);
}

static void print_periods(struct arena *arena, struct balances balances)
{
    static const struct column columns[] = {
        { "CLUSTER", ELASTIC },
        { "ACCOUNT", ELASTIC, true },
        { "SPENT ON DEBT", RIGHT, true },
        { "SPENT ON ADJUSTMENTS", RIGHT, true },
        { "LAST WRITE-OFF", RIGHT, true },
    };
    struct table table = TABLE(arena, columns);

    FOR_EACH (balance, balances) {
        const struct period_details *period = &balance->period;

        if (!period->debt && !period->adjustments && !period->written_off)
            continue;
        add_name(&table, balance);
        table_add(&table, format_unless_zero(arena, period->debt));
        table_add(&table, format_unless_zero(arena, period->adjustments));
        table_add(&table, format_unless_zero(arena, period->written_off));
    }
    print_section(&table);
}

static int print_balances(struct invocation *call, const struct call *answered,
                          struct balances balances)
{
    if (call->json)
        return print_json(call->arena, answered->answer_json);
    print_ledgers(call->arena, balances);
    print_forecasts(call->arena, balances);
    print_sites(call->arena, balances);
    print_usable(call->arena, balances);
    print_periods(call->arena, balances);
    FOR_EACH (balance, balances)
        FOR_EACH (warning, balance->warnings)
            log_line("warning: %s%s%s: %s", balance->cluster, balance->account ? " " : "",
                     text_or(balance->account, ""), *warning);
    return 0;
}

static int credits(struct invocation *call, struct error *err)
{
    struct balances balances;
    struct call get = { .path = "/v1/credits", .schema = &balance_schema, .list = &balances };

    return call_server(call->arena, &get, err) < 0 ? -1 : print_balances(call, &get, balances);
}

const struct command credits_command = {
    .name = "credits",
    .summary = "Show every allocation's balance, and whether it will last",
    .details = "An unfinished job holds the price of its full time limit, and is charged for the\n"
               "time that it really ran. The forecast goes by the last 30 days.",
    .example = "berth credits",
    .has_json = true,
    .everyday = true,
    .run = credits,
};

struct settings {
    struct grant grant;
    bool in_percent; /* the overdraft is a percentage of the amount */
};

/* The name of this machine's time zone, such as Europe/Riga; or NULL. */
static const char *local_zone_name(struct arena *arena)
{
    const char *set = text_or(getenv("TZ"), "/etc/localtime"), *name = set + (*set == ':');
    const char *file = *name == '/' ? path_real(arena, name) : NULL;
    const char *folder = file ? strstr(file, "zoneinfo") : NULL;

    return folder && strchr(folder, '/') ? strchr(folder, '/') + 1
           : utf8_is_plain(name)         ? name
                                         : NULL;
}

static int grant(struct invocation *call, struct error *err)
{
    struct settings *settings = call->settings;
    struct grant *grant = &settings->grant;
    struct balance balance;
    struct session session;
    struct call post = { "POST", "/v1/credits/grants", .schema = &balance_schema,
                         .record = &balance };

    if (command_arg(call, 0, parse_name, &grant->cluster, err) < 0
        || command_arg(call, 1, parse_amount, &grant->amount, err) < 0)
        return -1;
    if (settings->in_percent && grant->amount <= 0)
        return fail(err, ERROR_USAGE,
                    "--overdraft: a percentage is of this grant's AMOUNT; give it as an amount");
    if (settings->in_percent)
        grant->overdraft =
            (int64_t)((double)grant->amount * (double)grant->overdraft / (100 * MILLION) + 0.5);
    grant->zone = grant->expires ? local_zone_name(call->arena) : NULL;
    post.json = record_to_json(call->arena, &grant_schema, grant);
    if (session_open(call->arena, &session, err) < 0
        || call_idempotent(
               &session,
               &(struct idempotent_request){ json_write(call->arena, post.json, JSON_COMPACT) },
               &post, err)
               < 0)
        return -1;
    if (grant->unit && !call->json && !text_equal(grant->unit, "gpu-hours"))
        log_line(
            "note: where no rate says what jobs cost in %s, a GPU-hour costs 1 and CPUs nothing; "
            "`berth credits rate` shows and sets them",
            grant->unit);
    return print_balances(call, &post, (struct balances){ .items = &balance, .count = 1 });
}

/* OUT is the struct settings itself, not one of its members. */
static int parse_overdraft(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct settings *settings = out;
    int64_t *overdraft = &settings->grant.overdraft;

    settings->in_percent = text_equal(strchr(text, '%'), "%");
    if (parse_amount(arena, settings->in_percent ? text_until(arena, text, "%") : text, overdraft,
                     err)
        < 0)
        return -1;
    if (settings->in_percent && (*overdraft < 0 || *overdraft > 100 * MILLION))
        return fail(err, ERROR_INVALID, "'%s' is not from 0%% to 100%%", text);
    return 0;
}

static const struct flag grant_flags[] = {
    { "--account", "NAME", parse_name, AT(grant.account),
      "only for jobs of this account at the site" },
    { "--unit", "UNIT", parse_name, AT(grant.unit),
      "what the site counts in (that of its rates, or gpu-hours)" },
    { "--starts", "DATE", parse_start, AT(grant.starts), "its first day (now)" },
    { "--expires", "DATE", parse_expiry, AT(grant.expires), "its last day" },
    { "--renew", "PERIOD", parse_renewal, AT(grant.renew),
      "month, quarter or year: grant AMOUNT anew at each expiry; or never" },
    { "--overdraft", "AMOUNT", parse_overdraft, 0,
      "how far below zero jobs may go, such as 500 or 25%" },
    { 0 },
};

const struct command grant_command = {
    .name = "credits grant",
    .arguments = "CLUSTER AMOUNT",
    .summary = "Add to a cluster's allocation (admins)",
    .details = "A negative amount corrects a mistake, and 0 changes only the terms.",
    .example = "berth credits grant jeanzay 10k --expires 2027-10-31 --overdraft 25%",
    .min_args = 2,
    .max_args = 2,
    .flags = grant_flags,
    .settings_size = sizeof(struct settings),
    .defaults = &(struct settings){ .grant.overdraft = NONE },
    .has_json = true,
    .run = grant,
};

static int accept_difference(struct invocation *call, struct error *err)
{
    struct allocation_key *key = call->settings;
    struct balance balance;
    struct call post = { "POST", "/v1/credits/accept", .schema = &balance_schema,
                         .record = &balance };

    if (command_arg(call, 0, parse_name, &key->cluster, err) < 0)
        return -1;
    post.json = record_to_json(call->arena, &allocation_key_schema, key);
    if (call_server(call->arena, &post, err) < 0)
        return -1;
    if (balance.held > 0)
        log_line("Jobs are unfinished there. If the site counts their time as they run, a "
                 "difference will show again when they end.");
    return print_balances(call, &post, (struct balances){ .items = &balance, .count = 1 });
}

static const struct flag accept_flags[] = {
    { "--account", "NAME", parse_name, offsetof(struct allocation_key, account),
      "where the cluster has several allocations" },
    { 0 },
};

const struct command accept_command = {
    .name = "credits accept",
    .arguments = "CLUSTER",
    .summary = "Bring the ledger to the site's own balance (admins)",
    .details = "The difference becomes an entry in the ledger, in your name.",
    .example = "berth credits accept jeanzay --account abc@v100",
    .min_args = 1,
    .max_args = 1,
    .flags = accept_flags,
    .settings_size = sizeof(struct allocation_key),
    .has_json = true,
    .run = accept_difference,
};
