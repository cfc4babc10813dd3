/* agent add, ls and revoke. */
#include <inttypes.h>

#include "berth/os/log.h"
#include "berth/wire/views.h"
#include "client/print_invite.h"
#include "client/session.h"
#include "commands/commands.h"
#include "output/table.h"

static int add(struct invocation *call, struct error *err)
{
    struct new_agent *agent = call->settings;

    if (command_arg(call, 0, parse_name, &agent->cluster, err) < 0)
        return -1;
    return print_invite(call, "/v1/agents", record_to_json(call->arena, &new_agent_schema, agent),
                        text_format(call->arena, "On %s", agent->cluster), "berth-agent join", err);
}

static const struct flag add_flags[] = {
    { "--shared", NULL, NULL, offsetof(struct new_agent, shared),
      "let it serve the other members that its profile lists (admins)" },
    { 0 },
};

const struct command agent_add_command = {
    .name = "agent add",
    .arguments = "CLUSTER",
    .summary = "Print an invite for your agent on a cluster",
    .example = "berth agent add jeanzay",
    .min_args = 1,
    .max_args = 1,
    .flags = add_flags,
    .settings_size = sizeof(struct new_agent),
    .has_json = true,
    .run = add,
};

static int fetch_agents(struct session *session, struct agent_views *agents, json_t **json,
                        struct error *err)
{
    struct call get = { .path = "/v1/agents", .schema = &agent_view_schema, .list = agents };
    int result = session_call(session, &get, err);

    *json = get.answer_json;
    return result;
}

static int list(struct invocation *call, struct error *err)
{
    static const struct column columns[] = {
        { "ID", RIGHT }, { "CLUSTER", ELASTIC }, { "OWNER", ELASTIC }, { "SERVES", ELASTIC },
        { "STATE" },     { "HOST", ELASTIC },    { "SEEN" },
    };
    struct table table = TABLE(call->arena, columns);
    struct agent_views agents;
    struct session session;
    json_t *json;

    if (session_open(call->arena, &session, err) < 0
        || fetch_agents(&session, &agents, &json, err) < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, json);
    FOR_EACH (agent, agents) {
        table_add(&table, format_integer(call->arena, agent->id));
        table_add(&table, agent->cluster);
        table_add(&table, agent->owner);
        table_add(&table, agent->shared && agent->serves.count > 0
                              ? texts_join(call->arena, agent->serves, ",")
                              : agent->owner);
        table_add_coloured(&table, agent->state,
                           text_equal(agent->state, "online") ? GREEN : YELLOW);
        table_add(&table, agent->host);
        table_add(&table, format_age(call->arena, agent->seen_at));
    }
    return table_print(&table, "The lab has no agent yet. Add one with `berth connect USER@HOST`.");
}

const struct command agent_ls_command = {
    .name = "agent ls",
    .summary = "List the lab's agents",
    .example = "berth agent ls",
    .has_json = true,
    .run = list,
};

/* TEXT is an agent's id, or the name of a cluster that has just one agent. */
static int identify(struct session *session, const char *text, int64_t *id, struct error *err)
{
    struct agent_views agents;
    int matches = 0;
    json_t *json;

    if (read_integer(text, id))
        return 0;
    if (fetch_agents(session, &agents, &json, err) < 0)
        return -1;
    FOR_EACH (agent, agents) {
        if (text_equal(agent->cluster, text) && !text_equal(agent->state, "revoked")) {
            *id = agent->id;
            matches++;
        }
    }
    if (matches != 1)
        return fail(err, ERROR_NOT_FOUND, "%.80s has %s; give an id from `berth agent ls`", text,
                    text_counted(session->arena, matches, "agent"));
    return 0;
}

static int revoke(struct invocation *call, struct error *err)
{
    struct session session;
    int64_t id = 0;

    if (session_open(call->arena, &session, err) < 0
        || identify(&session, call->args.items[0], &id, err) < 0)
        return -1;
    struct call post = { "POST", text_format(call->arena, "/v1/agents/%" PRId64 "/revoke", id) };

    if (session_call(&session, &post, err) < 0)
        return -1;
    log_line("Agent %" PRId64 " is revoked. Jobs that it has submitted go on unseen; `berth cancel "
             "--force` gives them up.",
             id);
    return 0;
}

const struct command agent_revoke_command = {
    .name = "agent revoke",
    .arguments = "ID|CLUSTER",
    .summary = "Refuse an agent's token from now on",
    .example = "berth agent revoke 3",
    .min_args = 1,
    .max_args = 1,
    .run = revoke,
};
