#include "setup/member_login.h"

#include "berth/model/signing.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/user_folder.h"
#include "berth/wire/web.h"
#include "setup/folders.h"

static const char *config_path(struct arena *arena, const char *name)
{
    return path_join(arena, config_folder(arena), name);
}

int member_login_is_needed(struct arena *arena, const struct setup_plan *plan, struct error *err)
{
    const char *path = config_path(arena, LOGIN_FILE);
    struct session_view session;
    struct call get = { .path = "/v1/session", .schema = &session_view_schema, .record = &session };
    struct credentials login;

    if (file_load(arena, path, &credentials_schema, &login, err) < 0 || !login.url || !login.token)
        return 1;
    if (!is_same_lab(plan, &login)) {
        log_line("note: `berth` there stays logged in to another lab, %s.", login.url);
        return 0;
    }
    if (client_call(client_open(arena, login), arena, &get, err) < 0)
        return err->kind == ERROR_UNAUTHORIZED || err->kind == ERROR_UNTRUSTED
                       || !text_equal(login.url, plan->url)
                   ? 1
                   : -1;
    if (!text_equal(session.user, plan->user))
        log_line("note: `berth` there stays logged in as %s.", session.user);
    return 0;
}

static int prepare_file(struct undo *undo, const char *path, struct error *err)
{
    undo_note(undo, path);
    return folder_make(undo->arena, path_parent(undo->arena, path), 0700, err);
}

int member_login_make(struct undo *undo, const struct invite *invite, struct credentials *login,
                      struct error *err)
{
    const char *path = config_path(undo->arena, LOGIN_FILE);
    struct login_result result;

    if (prepare_file(undo, path, err) < 0
        || invite_redeem(undo->arena, invite, false, login, &result, err) < 0)
        return -1;
    return file_save(undo->arena, path, &credentials_schema, login, err);
}

void member_login_end(struct arena *arena, const struct credentials *login)
{
    struct error ignored; /* nobody else has the token */

    if (login->token)
        client_call(client_open(arena, *login), arena, &(struct call){ "POST", "/v1/logout" },
                    &ignored);
}

int member_login_key(struct undo *undo, const char **key, struct error *err)
{
    struct arena *arena = undo->arena;
    const char *path = config_path(arena, SIGNING_KEY_FILE);
    struct signer signer;

    if (file_check(path, err) == 0
        && (prepare_file(undo, path, err) < 0
            || file_replace(arena, path, bytes_of(signer_generate(arena)), 0600, err) < 0))
        return -1;
    if (signer_read_file(arena, path, &signer, err) < 0)
        return -1;
    *key = signer.key;
    return 0;
}
