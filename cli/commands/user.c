/* user add, ls, invite and disable. */
#include "berth/api.h"
#include "berth/log.h"
#include "commands/commands.h"
#include "invitation.h"
#include "output/table.h"
#include "session.h"

#define ADVICE "To use it: berth login INVITE"

static int add(struct invocation *call, struct error *err)
{
    struct new_user *user = call->settings;

    if (command_arg(call, 0, parse_name, &user->name, err) < 0)
        return -1;
    return print_invitation(call, "/v1/users", record_to_json(call->arena, &new_user_schema, user),
                            ADVICE, err);
}

static const struct flag add_flags[] = {
    { "--admin", NULL, NULL, offsetof(struct new_user, admin),
      "may add users, grant credits and cancel any job" },
    { 0 },
};

const struct command user_add_command = {
    .name = "user add",
    .arguments = "NAME",
    .summary = "Add a member, and print their invite (admins)",
    .example = "berth user add ada",
    .min_args = 1,
    .max_args = 1,
    .flags = add_flags,
    .settings_size = sizeof(struct new_user),
    .has_json = true,
    .run = add,
};

static int list(struct invocation *call, struct error *err)
{
    static const struct column columns[] = { { "NAME", ELASTIC }, { "ROLE" }, { "STATE" } };
    struct table table = TABLE(call->arena, columns);
    struct user_views users;
    struct call get = { .path = "/v1/users", .schema = &user_view_schema, .list = &users };

    if (call_server(call->arena, &get, err) < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, get.answer_json);
    FOR_EACH (user, users) {
        table_add(&table, user->name);
        table_add(&table, user->admin ? "admin" : "member");
        table_add(&table, user->disabled ? "disabled" : user->logged_in ? "active" : "invited");
    }
    return table_print(&table, "The lab has no members.");
}

const struct command user_ls_command = {
    .name = "user ls",
    .summary = "List the lab's members",
    .example = "berth user ls",
    .has_json = true,
    .run = list,
};

static int user_path(struct invocation *call, const char *action, const char **path,
                     struct error *err)
{
    const char *name;

    if (command_arg(call, 0, parse_name, &name, err) < 0)
        return -1;
    *path = text_format(call->arena, "/v1/users/%s/%s", url_escape(call->arena, name), action);
    return 0;
}

static int invite(struct invocation *call, struct error *err)
{
    const char *path;

    return user_path(call, "invite", &path, err) < 0
               ? -1
               : print_invitation(call, path, NULL, ADVICE, err);
}

const struct command user_invite_command = {
    .name = "user invite",
    .arguments = "NAME",
    .summary = "Print a new invite, such as for a second computer",
    .details = "Members can invite themselves. An admin's invite also enables a disabled member.",
    .example = "berth user invite ada",
    .min_args = 1,
    .max_args = 1,
    .has_json = true,
    .run = invite,
};

static int disable(struct invocation *call, struct error *err)
{
    struct call post = { "POST" };

    if (user_path(call, "disable", &post.path, err) < 0 || call_server(call->arena, &post, err) < 0)
        return -1;
    log_line("%s is disabled: their logins and agents are refused. Their jobs that have not "
             "started are cancelled.",
             call->args.items[0]);
    return 0;
}

const struct command user_disable_command = {
    .name = "user disable",
    .arguments = "NAME",
    .summary = "Shut out a member and their agents (admins)",
    .example = "berth user disable ada",
    .min_args = 1,
    .max_args = 1,
    .run = disable,
};
