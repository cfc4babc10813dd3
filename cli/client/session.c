#include "client/session.h"

#include <inttypes.h>
#include <stdlib.h>

#include "berth/base/limits.h"
#include "berth/net/invite.h"
#include "berth/net/retry.h"
#include "berth/os/file.h"
#include "berth/os/private.h"

#define RECONNECT_MS 500

int login_path(struct arena *arena, const char **path, struct error *err)
{
    const char *folder = config_folder(arena);

    if (!folder)
        return fail(err, ERROR_NOT_FOUND, "set HOME or XDG_CONFIG_HOME, where the login is kept");
    *path = path_join(arena, folder, LOGIN_FILE);
    private_repair(folder);
    private_repair(*path);
    return 0;
}

int session_open(struct arena *arena, struct session *session, struct error *err)
{
    struct credentials *credentials = &session->credentials;
    const char *path, *token = text_trim(arena, text_or(getenv("BERTH_TOKEN"), ""));

    *session = (struct session){ arena };
    if (login_path(arena, &path, err) < 0)
        return -1;
    if (!file_exists(path))
        return fail(err, ERROR_UNAUTHORIZED,
                    "you are not logged in; ask the lab's admin for an invite, then run `berth "
                    "login INVITE`");
    if (file_load(arena, path, &credentials_schema, credentials, err) < 0)
        return fail(err, err->kind, "%s; log in again", err->text);
    credentials->token = *token ? token : credentials->token;
    if (!credentials->url || !text_made_of(credentials->token, LETTERS DIGITS "_-.~+/="))
        return fail(err, ERROR_UNAUTHORIZED, "%s does not hold a token",
                    *token ? "BERTH_TOKEN" : path);
    session->client = client_open(arena, *credentials);
    return 0;
}

int session_call(struct session *session, struct call *call, struct error *err)
{
    if (client_call(session->client, session->arena, call, err) < 0)
        return -1;
    session->has_answered = true;
    return 0;
}

int call_server(struct arena *arena, struct call *call, struct error *err)
{
    struct session session;

    return session_open(arena, &session, err) < 0 ? -1 : session_call(&session, call, err);
}

int session_persist(struct session *session, struct arena *arena, struct call *call,
                    struct error *err)
{
    struct retry retry = { ERROR_UNAVAILABLE, .pause_ms = RECONNECT_MS, .program = "berth",
                           .notice = STILL_TRYING };

    if (session->has_answered)
        retry.deadline = session->deadline ? session->deadline : NO_DEADLINE;
    while (client_call(session->client, arena, call, err) < 0)
        if (!retry_pause(&retry, err))
            return -1;
    session->has_answered = true;
    return 0;
}

int session_read_pages(struct session *session, const char *path, int64_t before, int64_t limit,
                       json_t **items, struct error *err)
{
    *items = json_keep(session->arena, json_array());
    for (; limit > 0; limit -= LIMIT_PAGE) {
        struct call call = { .path =
                                 text_format(session->arena, "%sbefore=%" PRId64 "&limit=%" PRId64,
                                             path, before, MIN(limit, LIMIT_PAGE)) };

        if (session_call(session, &call, err) < 0)
            return -1;
        json_array_extend(*items, call.answer_json);
        if (json_array_size(call.answer_json) < LIMIT_PAGE)
            break;
        before = json_integer_value(
            json_object_get(json_array_get(call.answer_json, LIMIT_PAGE - 1), "id"));
    }
    return 0;
}

void query_add(struct buf *path, const char *key, const char *value)
{
    if (value)
        buf_printf(path, "%s=%s&", key, url_escape(path->arena, value));
}
