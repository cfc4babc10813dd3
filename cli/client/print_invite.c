#include "client/print_invite.h"

#include "berth/base/utf8.h"
#include "berth/os/log.h"
#include "berth/wire/views.h"
#include "client/session.h"
#include "output/terminal.h"

int print_invite(struct invocation *call, const char *path, const json_t *body, const char *where,
                 const char *command, struct error *err)
{
    struct invitation invitation;
    struct call post = { "POST", path, body, .schema = &invitation_schema, .record = &invitation };

    if (call_server(call->arena, &post, err) < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, post.answer_json);
    const char *invite = utf8_printable(call->arena, text_or(invitation.invite, ""));

    if (is_terminal(stdout)) {
        log_line("This invite works once, within a week. %s, run:", where);
        printf("%s %s\n", command, invite);
    } else {
        log_line("This invite works once, within a week. %s, run: %s INVITE", where, command);
        puts(invite);
    }
    return 0;
}
