#include "berth/api.h"
#include "commands/commands.h"
#include "output/table.h"
#include "session.h"

static const char *price(struct arena *arena, int64_t amount)
{
    return amount == NONE ? NULL : format_amount(arena, amount);
}

/* CLUSTER may be NULL, for all. */
static int print_rates(struct invocation *call, struct session *session, const char *cluster,
                       struct error *err)
{
    static const struct column columns[] = {
        { "CLUSTER" }, { "GPU" }, { "PER GPU-HOUR", RIGHT }, { "PER CPU-HOUR", RIGHT }
    };
    struct table table = TABLE(call->arena, columns);
    struct buf path = { .arena = call->arena };
    struct rates rates;

    buf_printf(&path, "/v1/credits/rates?");
    query_add(&path, "cluster", cluster);
    struct call get = { .path = buf_text(&path), .schema = &rate_schema, .list = &rates };

    if (session_call(session, &get, err) < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, get.answer_json);
    FOR_EACH (rate, rates) {
        table_add(&table, rate->cluster);
        table_add(&table, text_or(rate->gpu, "any"));
        table_add(&table, price(call->arena, rate->gpu_hour));
        table_add(&table, price(call->arena, rate->cpu_hour));
    }
    return table_print(&table, "No rate is set, so a GPU-hour costs 1 and CPUs cost nothing.");
}

static int rate(struct invocation *call, struct error *err)
{
    struct rate *rate = call->settings;
    bool sets = rate->gpu_hour != NONE || rate->cpu_hour != NONE;
    struct session session;

    if ((sets || rate->gpu) && (!sets || call->args.count == 0))
        return fail(err, ERROR_USAGE,
                    "to set a rate it needs CLUSTER, and --gpu-hour or --cpu-hour");
    if ((call->args.count > 0 && command_arg(call, 0, parse_name, &rate->cluster, err) < 0)
        || session_open(call->arena, &session, err) < 0)
        return -1;
    struct call post = { "POST", "/v1/credits/rates",
                         record_to_json(call->arena, &rate_schema, rate) };

    if (sets && session_call(&session, &post, err) < 0)
        return -1;
    return print_rates(call, &session, rate->cluster, err);
}

static const struct flag flags[] = {
    { "--gpu", "MODEL", parse_name, offsetof(struct rate, gpu), "only for this model" },
    { "--gpu-hour", "AMOUNT", parse_amount, offsetof(struct rate, gpu_hour),
      "the price of a GPU for an hour (1)" },
    { "--cpu-hour", "AMOUNT", parse_amount, offsetof(struct rate, cpu_hour),
      "the price of a CPU for an hour (0)" },
    { 0 },
};

const struct command rate_command = {
    .name = "credits rate",
    .arguments = "[CLUSTER]",
    .summary = "Show what clusters charge, or set it (admins)",
    .details = "A new rate holds for jobs that are placed from now on.",
    .example = "berth credits rate jeanzay --gpu a100 --gpu-hour 2",
    .max_args = 1,
    .flags = flags,
    .settings_size = sizeof(struct rate),
    .defaults = &(struct rate){ .gpu_hour = NONE, .cpu_hour = NONE },
    .has_json = true,
    .run = rate,
};
