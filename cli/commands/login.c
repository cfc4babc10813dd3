#include <unistd.h>

#include "berth/net/invite.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "client/session.h"
#include "commands/commands.h"

/* An invite works only once, so this makes sure beforehand that the token can be saved. */
static int prepare_folder(struct arena *arena, const char *path, struct error *err)
{
    const char *folder = path_parent(arena, path);

    if (folder_make(arena, folder, 0700, err) < 0)
        return -1;
    return access(folder, W_OK) < 0 ? fail_errno(err, "cannot write in %s", folder) : 0;
}

static int change_server_address(struct arena *arena, const char *address, struct error *err)
{
    struct credentials credentials;
    const char *path;

    if (login_path(arena, &path, err) < 0)
        return -1;
    if (file_load(arena, path, &credentials_schema, &credentials, err) < 0)
        return fail_within(err, "an address changes only a login that you have; ask for an invite");
    if (credentials_move(arena, &credentials, address, err) < 0
        || file_save(arena, path, &credentials_schema, &credentials, err) < 0)
        return -1;
    log_line("Your login now goes to %s.", credentials.url);
    return 0;
}

static int login(struct invocation *call, struct error *err)
{
    struct arena *arena = call->arena;
    struct credentials credentials;
    struct login_result result;
    struct invite invite;
    const char *path;

    if (is_new_address(call->args.items[0]))
        return change_server_address(arena, call->args.items[0], err);
    if (invite_read(arena, call->args.items[0], &invite, err) < 0
        || login_path(arena, &path, err) < 0 || prepare_folder(arena, path, err) < 0
        || invite_redeem(arena, &invite, false, &credentials, &result, err) < 0)
        return -1;
    const char *backup = text_format(arena, "%s.old", path);

    if (rename(path, backup) == 0)
        log_line("Your earlier login is kept as %s.", backup);
    if (file_save(arena, path, &credentials_schema, &credentials, err) < 0)
        return -1;
    log_line("Logged in to %s as %s%s.", credentials.url, result.user,
             result.admin ? ", an admin" : "");
    if (result.unconfirmed)
        log_line("note: %s", confirmation_advice(arena, result.unconfirmed));
    else if (!file_exists(backup))
        log_line(
            "To run jobs in your account on a cluster, set it up once: berth connect USER@HOST");
    return 0;
}

const struct command login_command = {
    .name = "login",
    .arguments = "INVITE",
    .summary = "Join a lab with an invite",
    .details = "The login is kept in $XDG_CONFIG_HOME/berth. BERTH_TOKEN overrides its token.\n"
               "If the server has moved, give its https:// address instead of an invite.",
    .example = "berth login berth://berth.example.org:8443/...",
    .min_args = 1,
    .max_args = 1,
    .everyday = true,
    .run = login,
};
