#include "berth/wire/views.h"
#include "client/session.h"
#include "commands/commands.h"
#include "output/table.h"

struct settings {
    struct budget budget;
    bool remove;
};

static int print_budgets(struct arena *arena, struct budgets budgets)
{
    static const struct column columns[] = {
        { "USER", ELASTIC, true }, { "PROJECT", ELASTIC, true },
        { "GPU-HOURS", RIGHT },    { "PER" },
        { "USED", RIGHT },         { "HELD", RIGHT },
        { "AVAILABLE", RIGHT },
    };
    struct table table = TABLE(arena, columns);

    FOR_EACH (budget, budgets) {
        table_add(&table, budget->user);
        table_add(&table, budget->project);
        table_add(&table, format_rounded(arena, budget->gpu_hours));
        table_add(&table, period_names[budget->per]);
        table_add(&table, format_rounded(arena, budget->used));
        table_add(&table, format_rounded(arena, budget->held));
        table_add_coloured(&table, format_rounded(arena, budget->available),
                           budget->available > 0 ? GREEN : RED);
    }
    return table_print(&table, "No budget is set, so only the allocations limit what is used.");
}

static int budget(struct invocation *call, struct error *err)
{
    struct settings *settings = call->settings;
    struct budget *budget = &settings->budget;
    size_t subjects = (budget->user != NULL) + (budget->project != NULL);
    size_t changes = call->args.count + settings->remove;
    struct budgets budgets;
    struct call ask = { .path = "/v1/credits/budgets", .schema = &budget_schema, .list = &budgets };

    if (subjects != changes || changes > 1)
        return fail(err, ERROR_USAGE,
                    "to change a budget it needs --user or --project, and GPU_HOURS or --remove");
    if (call->args.count > 0 && command_arg(call, 0, parse_amount, &budget->gpu_hours, err) < 0)
        return -1;
    if (changes) {
        ask.method = "POST";
        ask.json = record_to_json(call->arena, &new_budget_schema, budget);
    }
    if (call_server(call->arena, &ask, err) < 0)
        return -1;
    return call->json ? print_json(call->arena, ask.answer_json)
                      : print_budgets(call->arena, budgets);
}

static const struct flag flags[] = {
    { "--user", "NAME", parse_name, AT(budget.user), "for this member's jobs" },
    { "--project", "NAME", parse_name, AT(budget.project), "for this project's" },
    { "--per", "PERIOD", parse_period, AT(budget.per), "month, or total (total)" },
    { "--remove", NULL, NULL, AT(remove), "lift that budget" },
    { 0 },
};

const struct command budget_command = {
    .name = "credits budget",
    .arguments = "[GPU_HOURS]",
    .summary = "Show the lab's budgets, or set one (admins)",
    .details = "A job over a budget is refused. If other jobs only hold the hours, it waits.",
    .example = "berth credits budget --user ada 500 --per month",
    .max_args = 1,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .defaults = &(struct settings){ .budget.gpu_hours = NONE },
    .has_json = true,
    .run = budget,
};
