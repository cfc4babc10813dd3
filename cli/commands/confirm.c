#include "berth/os/log.h"
#include "berth/wire/views.h"
#include "client/session.h"
#include "commands/commands.h"

static int confirm(struct invocation *call, struct error *err)
{
    struct confirmation asked = { text_trim(call->arena, call->args.items[0]) };
    struct call post = { "POST", "/v1/logins/confirm",
                         record_to_json(call->arena, &confirmation_schema, &asked) };

    if (call_server(call->arena, &post, err) < 0)
        return -1;
    log_line("Confirmed. That login can now do all that this one can.");
    return 0;
}

const struct command confirm_command = {
    .name = "confirm",
    .arguments = "CODE",
    .summary = "Confirm that a new login is yours",
    .details = "`berth login` prints the code, after an admin's invite. Confirm only a login\n"
               "that you made yourself: it can then run jobs in all of your accounts.",
    .example = "berth confirm 3f9a1c07be",
    .min_args = 1,
    .max_args = 1,
    .run = confirm,
};
