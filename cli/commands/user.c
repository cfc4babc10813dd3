/* user add, ls, set, invite and disable. */
#include "berth/os/log.h"
#include "berth/wire/views.h"
#include "client/print_invite.h"
#include "commands/commands.h"
#include "output/table.h"
#include "submit/notifications.h"

#define WHERE "On the computer that is to log in"

static int add(struct invocation *call, struct error *err)
{
    struct new_user *user = call->settings;

    if (command_arg(call, 0, parse_name, &user->name, err) < 0)
        return -1;
    return print_invite(call, "/v1/users", record_to_json(call->arena, &new_user_schema, user),
                        WHERE, "berth login", err);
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

struct settings {
    struct contact_change change;
    bool test;
};

/* Sets PATH to the route of ACTION for a member's contact settings. PATH ends in '?' or '&'. */
static int contact_path(struct invocation *call, const char *action, const char **path,
                        struct error *err)
{
    struct buf text = { .arena = call->arena };
    const char *name = NULL;

    if (call->args.count > 0 && command_arg(call, 0, parse_name, &name, err) < 0)
        return -1;
    buf_printf(&text, "/v1/contact%s?", action);
    query_add(&text, "user", name);
    *path = buf_text(&text);
    return 0;
}

static void describe_mail(struct arena *arena, const struct receiver_view *mail, bool tested)
{
    if (!mail->address)
        log_line("No address is set, so no mail is sent.");
    else
        log_line("Mail about %s goes to %s. %s", texts_join(arena, mail->about, ", "),
                 mail->address,
                 tested ? "The server's sendmail has taken a test." : "--test sends a test.");
    if (mail->problem)
        log_line("warning: it is not getting out (%s waiting): %s",
                 text_counted(arena, mail->waiting, "message"), mail->problem);
}

static int set(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct arena *arena = call->arena;
    struct contact contact;
    struct call post = { "POST", NULL,
                         record_to_json(arena, &contact_change_schema, &settings->change),
                         .schema = &contact_schema, .record = &contact };
    const char *test_path;

    if (contact_path(call, "", &post.path, err) < 0
        || contact_path(call, "/test", &test_path, err) < 0 || call_server(arena, &post, err) < 0
        || (settings->test && receiver_test(arena, test_path, &contact.mail, err) < 0))
        return -1;
    if (call->json)
        return print_json(arena, record_to_json(arena, &contact_schema, &contact));
    describe_mail(arena, &contact.mail, settings->test);
    return 0;
}

static const struct flag set_flags[] = {
    { "--email", "ADDRESS", parse_email, AT(change.email), "where --notify writes; or none" },
    { "--about", "A[,B]", parse_subjects, AT(change.about), ABOUT_HELP },
    { "--test", NULL, NULL, AT(test), "send a test, and whatever waits, now" },
    { 0 },
};

const struct command user_set_command = {
    .name = "user set",
    .arguments = "[NAME]",
    .summary = "Set where your mail goes",
    .details = "With no option it shows the settings. An admin can name another member.",
    .example = "berth user set --email ada@example.org --test",
    .max_args = 1,
    .flags = set_flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .run = set,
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
               : print_invite(call, path, NULL, WHERE, "berth login", err);
}

const struct command user_invite_command = {
    .name = "user invite",
    .arguments = "NAME",
    .summary = "Print a new invite, such as for a second computer",
    .details = "Members can invite themselves. An admin's invite also enables a disabled member;\n"
               "a member who has agents or private jobs must then `berth confirm` that login.",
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
    log_line("%s is disabled: their logins and agents are revoked. Their jobs that have not "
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
