#include <inttypes.h>

#include "berth/wire/views.h"
#include "client/session.h"
#include "commands/commands.h"
#include "output/table.h"

struct settings {
    struct rate rate;
    bool reset;
};

static const char *price(struct arena *arena, int64_t amount, int64_t divisor)
{
    if (amount == NONE)
        return NULL;
    return divisor > 1 ? text_format(arena, "%s/%" PRId64, format_amount(arena, amount), divisor)
                       : format_amount(arena, amount);
}

static const char *rules(struct arena *arena, const struct rate *rate)
{
    struct texts parts = { 0 };

    if (rate->combine)
        LIST_ADD(arena, parts, rate->combine);
    if (rate->rounding)
        LIST_ADD(arena, parts, text_format(arena, "rounding %s", rate->rounding));
    if (rate->whole_nodes)
        LIST_ADD(arena, parts, text_format(arena, "whole nodes %s", rate->whole_nodes));
    if (rate->node_cpus)
        LIST_ADD(arena, parts, text_format(arena, "%" PRId64 " CPUs a node", rate->node_cpus));
    return parts.count > 0 ? texts_join(arena, parts, ", ") : NULL;
}

/* The PROFILE column: whose agent's profile stated the rate. NULL for a rate that an admin set. */
static const char *source(struct arena *arena, struct rates rates, const struct rate *rate)
{
    if (!rate->stated_by)
        return NULL;
    FOR_EACH (set, rates)
        if (!set->stated_by && text_equal(set->cluster, rate->cluster)
            && (!set->gpu || text_equal(set->gpu, rate->gpu)))
            return text_format(arena, "%s, overruled", rate->stated_by);
    return text_format(arena, "%s%s", rate->stated_by, rate->kept ? ", kept" : "");
}

/* CLUSTER may be NULL, for all. */
static int print_rates(struct invocation *call, struct session *session, const char *cluster,
                       struct error *err)
{
    static const struct column columns[] = {
        { "CLUSTER" },
        { "GPU" },
        { "PARTITION", ELASTIC, true },
        { "GPU-HOUR", RIGHT },
        { "CPU-HOUR", RIGHT },
        { "GB-HOUR", RIGHT, true },
        { "UNIT", LEFT, true },
        { "PROFILE", ELASTIC, true },
        { "RULES", ELASTIC, true },
    };
    struct arena *arena = call->arena;
    struct table table = TABLE(arena, columns);
    struct buf path = { .arena = arena };
    struct rates rates;

    buf_printf(&path, "/v1/credits/rates?full=1&");
    query_add(&path, "cluster", cluster);
    struct call get = { .path = buf_text(&path), .schema = &full_rate_schema, .list = &rates };

    if (session_call(session, &get, err) < 0)
        return -1;
    if (call->json)
        return print_json(arena, get.answer_json);
    FOR_EACH (rate, rates) {
        table_add(&table, rate->cluster);
        table_add(&table, text_or(rate->gpu, "any"));
        table_add(&table, rate->partition);
        table_add(&table, price(arena, rate->gpu_hour, 1));
        table_add(&table, price(arena, rate->cpu_hour, rate->cpu_divisor));
        table_add(&table, price(arena, rate->gb_hour, 1));
        table_add(&table, rate->unit);
        table_add(&table, source(arena, rates, rate));
        table_add(&table, rules(arena, rate));
    }
    return table_print(&table, "No rate is set, so a GPU-hour costs 1 and CPUs cost nothing.");
}

static int rate(struct invocation *call, struct error *err)
{
    struct settings *settings = call->settings;
    struct rate *rate = &settings->rate;
    bool sets = rate_says_anything(rate), changes = sets || settings->reset;
    struct session session;

    if (changes ? call->args.count == 0 : rate->gpu != NULL)
        return fail(
            err, ERROR_USAGE,
            "to change a rate it needs CLUSTER, and a price such as --gpu-hour, or --reset");
    if ((call->args.count > 0 && command_arg(call, 0, parse_name, &rate->cluster, err) < 0)
        || session_open(call->arena, &session, err) < 0)
        return -1;
    struct rate_key key = { rate->cluster, rate->gpu };
    struct call reset = { "POST", "/v1/credits/rates/reset",
                          record_to_json(call->arena, &rate_key_schema, &key) };
    struct call set = { "POST", "/v1/credits/rates",
                        record_to_json(call->arena, &rate_schema, rate) };

    if ((sets && rate_check(rate, err) < 0)
        || (settings->reset && session_call(&session, &reset, err) < 0)
        || (sets && session_call(&session, &set, err) < 0))
        return -1;
    return print_rates(call, &session, rate->cluster, err);
}

static const struct flag flags[] = {
    { "--gpu", "MODEL", parse_name, AT(rate.gpu), "only for this model" },
    { "--gpu-hour", "AMOUNT", parse_amount, AT(rate.gpu_hour),
      "the price of a GPU for an hour (1)" },
    { "--cpu-hour", "AMOUNT", parse_cpu_hour, AT(rate),
      "of a CPU (0); it may be a fraction, such as 1/24" },
    { "--gb-hour", "AMOUNT", parse_amount, AT(rate.gb_hour), "of a GB of memory (0)" },
    { "--combine", "RULE", parse_combine, AT(rate.combine),
      "sum; max, for the largest of the three; or gpu-plus-max (sum)" },
    { "--rounding", "RULE", parse_rounding, AT(rate.rounding),
      "of an hour's price to a whole number: none, down or up (none)" },
    { "--whole-nodes", "WHEN", parse_whole_nodes, AT(rate.whole_nodes),
      "they are billed: exclusive; several, for jobs on several nodes too; always; or never "
      "(exclusive)" },
    { "--node-cpus", "N", parse_positive, AT(rate.node_cpus),
      "billed for a whole node (what the scheduler lists)" },
    { "--reset", NULL, NULL, AT(reset), "go back to what the agents' profiles now say" },
    { 0 },
};

const struct command rate_command = {
    .name = "credits rate",
    .arguments = "[CLUSTER]",
    .summary = "Show what clusters charge, or set it (admins)",
    .details = "A new rate applies to jobs that are sent to the cluster from now on. It\n"
               "overrides the rates in the agents' profiles.",
    .example = "berth credits rate jeanzay --gpu a100 --gpu-hour 2",
    .max_args = 1,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .defaults = &(struct settings){ .rate = UNSET_RATE },
    .has_json = true,
    .run = rate,
};
