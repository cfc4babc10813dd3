#include <inttypes.h>

#include "berth/os/log.h"
#include "client/follow.h"
#include "client/group.h"
#include "commands/commands.h"

static int purge(struct invocation *call, struct error *err)
{
    struct session session;
    struct references ids;
    int status = 0;

    if (read_references(call, &ids, err) < 0 || session_open(call->arena, &session, err) < 0)
        return -1;
    FOR_EACH (id, ids) {
        const char *name =
            text_format(call->arena, "%s%" PRId64, id->group ? "g" : "job ", id->group + id->job);
        struct call post = { "POST", reference_path(call->arena, *id, "/purge") };

        if (session_call(&session, &post, err) == 0) {
            log_line(
                "%s is purged from the server; `berth clean` removes its folder on the cluster",
                name);
        } else if (err->kind == ERROR_NOT_FOUND || err->kind == ERROR_FORBIDDEN
                   || err->kind == ERROR_CONFLICT) {
            log_line("berth: %s: %s", name, err->text); /* and continue with the other ids */
            status = 1;
        } else {
            return -1;
        }
    }
    return status;
}

const struct command purge_command = {
    .name = "purge",
    .arguments = "ID...",
    .summary = "Erase ended jobs' scripts, logs and files from the server",
    .details = "Their variables and credentials go too, for good. A job's row in the history and\n"
               "its charge stay, and so does its folder on the cluster.",
    .example = "berth purge 12 g4",
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .run = purge,
};
