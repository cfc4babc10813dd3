#include <stdlib.h>
#include <unistd.h>

#include "berth/os/log.h"
#include "berth/wire/web.h"
#include "client/session.h"
#include "commands/commands.h"

struct settings {
    bool others;
    const char *user;
};

/* USER is NULL for the caller. */
static int end_others(struct session *session, const char *user, struct error *err)
{
    struct session_view me = { user };
    struct call get = { .path = "/v1/session", .schema = &session_view_schema, .record = &me };

    if (!user && session_call(session, &get, err) < 0)
        return -1;
    struct call post = { "POST", text_format(session->arena, "/v1/users/%s/logout",
                                             url_escape(session->arena, me.user)) };

    if (session_call(session, &post, err) < 0)
        return -1;
    log_line("%s is logged out everywhere else, and their unused invites are void. Their jobs and "
             "agents go on: look at `berth history`, `berth agent ls` and `berth audit`.",
             me.user);
    return 0;
}

static int end_this(struct session *session, struct error *err)
{
    struct call post = { "POST", "/v1/logout" };
    const char *path;

    if (session_call(session, &post, err) < 0 && err->kind != ERROR_UNAUTHORIZED)
        return fail_within(err, "you are still logged in");
    if (*text_trim(session->arena, text_or(getenv("BERTH_TOKEN"), ""))) {
        log_line("The token in BERTH_TOKEN is revoked.");
        return 0;
    }
    if (login_path(session->arena, &path, err) < 0)
        return -1;
    if (unlink(path) < 0)
        return fail_errno(err, "the token is revoked, but %s cannot be removed", path);
    log_line("Logged out of %s.", session->credentials.url);
    return 0;
}

static int logout(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct session session;

    if (session_open(call->arena, &session, err) < 0)
        return -1;
    return settings->others || settings->user ? end_others(&session, settings->user, err)
                                              : end_this(&session, err);
}

static const struct flag flags[] = {
    { "--others", NULL, NULL, AT(others),
      "end all your logins but this one, as for a lost laptop" },
    { "--user", "NAME", parse_name, AT(user), "end all of that member's logins (admins)" },
    { 0 },
};

const struct command logout_command = {
    .name = "logout",
    .summary = "Revoke this login, or your others",
    .details = "Jobs and agents go on. To come back you need a new invite.",
    .example = "berth logout --others",
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = logout,
};
