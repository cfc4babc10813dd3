/* metrics token and revoke. */
#include "berth/base/utf8.h"
#include "berth/os/log.h"
#include "client/session.h"
#include "commands/commands.h"
#include "output/terminal.h"

static int renew(struct invocation *call, struct error *err)
{
    struct call post = { "POST", "/v1/metrics/token" };

    if (call_server(call->arena, &post, err) < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, post.answer_json);
    const char *token = json_string_value(json_object_get(post.answer_json, "token"));

    log_line("This token reads /metrics and nothing else. Any earlier one no longer works.");
    puts(utf8_printable(call->arena, text_or(token, "")));
    return 0;
}

const struct command metrics_token_command = {
    .name = "metrics token",
    .summary = "Print a new token for Prometheus, which reads only /metrics (admins)",
    .details = "The lab has one at a time.",
    .example = "berth metrics token >berth.token",
    .has_json = true,
    .run = renew,
};

static int revoke(struct invocation *call, struct error *err)
{
    if (call_server(call->arena, &(struct call){ "POST", "/v1/metrics/revoke" }, err) < 0)
        return -1;
    log_line("The scraper's token is revoked.");
    return 0;
}

const struct command metrics_revoke_command = {
    .name = "metrics revoke",
    .summary = "Refuse that token from now on (admins)",
    .example = "berth metrics revoke",
    .run = revoke,
};
