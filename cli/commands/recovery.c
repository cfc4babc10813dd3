/* The commands recovery, recovery release and recovery give-up. */
#include <inttypes.h>

#include "berth/base/clock.h"
#include "berth/os/log.h"
#include "berth/wire/recovery.h"
#include "client/session.h"
#include "commands/commands.h"
#include "output/table.h"

static bool is_awaited(const struct recovering_agent_view *agent)
{
    return texts_have(TEXTS("awaited", "unable"), agent->state);
}

static void print_agents(struct arena *arena, const struct recovery_view *view)
{
    static const struct column columns[] = {
        { "AGENT", RIGHT }, { "CLUSTER", ELASTIC }, { "OWNER", ELASTIC },
        { "STATE" },        { "BLOCKS", RIGHT },    { "TAKEN BACK", RIGHT },
    };
    struct table table = TABLE(arena, columns);

    FOR_EACH (agent, view->agents) {
        table_add(&table, format_integer(arena, agent->id));
        table_add(&table, agent->cluster);
        table_add(&table, agent->owner);
        table_add_coloured(&table, agent->state, is_awaited(agent) ? YELLOW : GREEN);
        table_add(&table, format_integer(arena, agent->held));
        table_add(&table, format_integer(arena, agent->taken_back));
    }
    table_print(&table, "The backup had no agent.");
    fflush(stdout);
}

static int print_view(struct arena *arena, const struct recovery_view *view)
{
    bool waits = false;

    if (!view->restored_at) {
        log_line("This lab has never been restored from a backup.");
        return 0;
    }
    printf("Restored at %s, from a backup of %s.\n\n", clock_format(arena, view->restored_at),
           clock_format(arena, view->backup_at));
    print_agents(arena, view);
    FOR_EACH (agent, view->agents) {
        waits |= is_awaited(agent);
        if (is_awaited(agent))
            log_line("Agent %" PRId64 ": %s.", agent->id,
                     text_or(agent->problem, "it has not called yet"));
        if (agent->unmatched.count > 0)
            log_line("Agent %" PRId64 " has jobs that could not be taken back, and are left alone "
                     "in its work_dir/jobs: %s",
                     agent->id, texts_join(arena, agent->unmatched, " "));
    }
    if (waits)
        log_line("To go on without an agent: `berth recovery release AGENT`, or `give-up AGENT`.");
    return 0;
}

static int call_and_print(struct invocation *call, struct call request, struct error *err)
{
    struct recovery_view view;

    request.schema = &recovery_view_schema;
    request.record = &view;
    if (call_server(call->arena, &request, err) < 0)
        return -1;
    return call->json ? print_json(call->arena, request.answer_json)
                      : print_view(call->arena, &view);
}

static int show(struct invocation *call, struct error *err)
{
    return call_and_print(call, (struct call){ .path = "/v1/recovery" }, err);
}

const struct command recovery_command = {
    .name = "recovery",
    .summary = "Show which agents a restored server waits for",
    .details = "A job from before a restore is blocked until they have said whether it ran.",
    .example = "berth recovery",
    .has_json = true,
    .run = show,
};

static int go_on_without(struct invocation *call, struct recovery_override override,
                         struct error *err)
{
    int64_t id;

    if (!read_integer(call->args.items[0], &id))
        return fail(err, ERROR_USAGE, "'%.80s' is not an agent's number from `berth recovery`",
                    call->args.items[0]);
    return call_and_print(
        call,
        (struct call){ "POST", text_format(call->arena, "/v1/recovery/agents/%" PRId64, id),
                       record_to_json(call->arena, &recovery_override_schema, &override) },
        err);
}

static int release(struct invocation *call, struct error *err)
{
    return go_on_without(call, (struct recovery_override){ .give_up = false }, err);
}

const struct command recovery_release_command = {
    .name = "recovery release",
    .arguments = "AGENT",
    .summary = "Run the jobs that wait for an agent's word (admins)",
    .details = "One that it ran after the backup was made will run a second time.",
    .example = "berth recovery release 3",
    .min_args = 1,
    .max_args = 1,
    .has_json = true,
    .run = release,
};

static int give_up(struct invocation *call, struct error *err)
{
    return go_on_without(call, (struct recovery_override){ .give_up = true }, err);
}

const struct command recovery_give_up_command = {
    .name = "recovery give-up",
    .arguments = "AGENT",
    .summary = "End those jobs as lost instead (admins)",
    .details = "None runs twice. Their owners can `berth rerun` those that had not run.",
    .example = "berth recovery give-up 3",
    .min_args = 1,
    .max_args = 1,
    .has_json = true,
    .run = give_up,
};
