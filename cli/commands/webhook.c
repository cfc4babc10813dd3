/* webhook add, set, ls, test and rm. */
#include <stdio.h>

#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "berth/os/log.h"
#include "commands/commands.h"
#include "output/table.h"
#include "submit/notifications.h"

/* The URL is a secret. "-" reads it from standard input, which keeps it out of the shell's history
 * and out of `ps`. */
static int read_url(struct arena *arena, const char *word, const char **url, struct error *err)
{
    size_t room = 2 * LIMIT_LINE; /* the server refuses what is too long */
    char *line = arena_alloc(arena, room);

    *url = word;
    if (!text_equal(word, "-"))
        return 0;
    if (is_terminal(stdin))
        log_line("Paste the webhook's address:");
    if (!fgets(line, (int)room, stdin))
        return fail(err, ERROR_USAGE,
                    "it needs the webhook's address, on standard input or as URL");
    if (utf8_from_file(arena, bytes_of(line), url, err) < 0)
        return -1;
    *url = text_trim(arena, *url);
    return 0;
}

/* If the user gave the secret URL where the name belongs, the error does not quote it. */
static int read_name(struct invocation *call, const char **name, struct error *err)
{
    if (text_after(call->args.items[0], "http:") || text_after(call->args.items[0], "https:"))
        return fail(err, ERROR_USAGE, "give a name for the webhook first, such as lab");
    return command_arg(call, 0, parse_name, name, err);
}

static int webhook_path(struct invocation *call, const char *action, const char **path,
                        struct error *err)
{
    const char *name;

    if (read_name(call, &name, err) < 0)
        return -1;
    *path = text_format(call->arena, "/v1/webhooks/%s%s", url_escape(call->arena, name), action);
    return 0;
}

static int save(struct invocation *call, const char *path, const json_t *body, struct error *err)
{
    struct receiver_view webhook;
    struct call post = { "POST", path, body, .schema = &receiver_view_schema, .record = &webhook };

    if (call_server(call->arena, &post, err) < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, post.answer_json);
    log_line("%s is told about %s, for %s. Try it with: berth webhook test %s", webhook.address,
             texts_join(call->arena, webhook.about, ", "), text_or(webhook.user, "the whole lab"),
             webhook.name);
    return 0;
}

static int add(struct invocation *call, struct error *err)
{
    struct new_webhook *webhook = call->settings;
    const char *word = call->args.count > 1 ? call->args.items[1] : "-";

    if (read_name(call, &webhook->name, err) < 0
        || read_url(call->arena, word, &webhook->url, err) < 0)
        return -1;
    return save(call, "/v1/webhooks", record_to_json(call->arena, &new_webhook_schema, webhook),
                err);
}

static const struct flag add_flags[] = {
    { "--about", "A[,B]", parse_subjects, offsetof(struct new_webhook, about), ABOUT_HELP },
    { "--user", "NAME", parse_name, offsetof(struct new_webhook, user),
      "only what concerns this member" },
    { 0 },
};

const struct command webhook_add_command = {
    .name = "webhook add",
    .arguments = "NAME [URL]",
    .summary = "Send notifications to a Slack or Mattermost channel (admins)",
    .details = "The address is a secret, and is never shown again. Leave it out, and it is read\n"
               "from standard input.",
    .example = "berth webhook add lab\n  berth webhook add ops --about credits,agents <address.txt",
    .min_args = 1,
    .max_args = 2,
    .flags = add_flags,
    .settings_size = sizeof(struct new_webhook),
    .has_json = true,
    .run = add,
};

static int set(struct invocation *call, struct error *err)
{
    struct webhook_change *change = call->settings;
    const char *path;

    if (!change->url && change->about.count == 0)
        return fail(err, ERROR_USAGE, "it needs --url or --about");
    if (webhook_path(call, "", &path, err) < 0
        || read_url(call->arena, change->url, &change->url, err) < 0)
        return -1;
    return save(call, path, record_to_json(call->arena, &webhook_change_schema, change), err);
}

static const struct flag set_flags[] = {
    { "--url", "URL", parse_text, offsetof(struct webhook_change, url),
      "its new address; - reads that from standard input" },
    { "--about", "A[,B]", parse_subjects, offsetof(struct webhook_change, about), ABOUT_HELP },
    { 0 },
};

const struct command webhook_set_command = {
    .name = "webhook set",
    .arguments = "NAME",
    .summary = "Change a webhook, and keep what waits for it (admins)",
    .example = "berth webhook set lab --url - <address.txt",
    .min_args = 1,
    .max_args = 1,
    .flags = set_flags,
    .settings_size = sizeof(struct webhook_change),
    .has_json = true,
    .run = set,
};

static int list(struct invocation *call, struct error *err)
{
    static const struct column columns[] = {
        { "NAME", ELASTIC },         { "HOST", ELASTIC },  { "USER", ELASTIC, true },
        { "ABOUT", ELASTIC },        { "WAITING", RIGHT }, { "LAST SENT" },
        { "PROBLEM", REMARK, true },
    };
    struct table table = TABLE(call->arena, columns);
    struct receiver_views hooks;
    struct call get = { .path = "/v1/webhooks", .schema = &receiver_view_schema, .list = &hooks };

    if (call_server(call->arena, &get, err) < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, get.answer_json);
    FOR_EACH (webhook, hooks) {
        table_add(&table, webhook->name);
        table_add(&table, webhook->address);
        table_add(&table, webhook->user);
        table_add(&table, texts_join(call->arena, webhook->about, ","));
        table_add(&table, format_integer(call->arena, webhook->waiting));
        table_add(&table, format_age(call->arena, webhook->delivered_at));
        table_add_coloured(&table, webhook->problem, RED);
    }
    return table_print(&table, "The lab has no webhook. Add one with `berth webhook add NAME`.");
}

const struct command webhook_ls_command = {
    .name = "webhook ls",
    .summary = "List the webhooks, and what waits for each (admins)",
    .example = "berth webhook ls",
    .has_json = true,
    .run = list,
};

static int test(struct invocation *call, struct error *err)
{
    struct receiver_view webhook;
    const char *path;

    if (webhook_path(call, "/test?", &path, err) < 0
        || receiver_test(call->arena, path, &webhook, err) < 0)
        return -1;
    if (call->json)
        return print_json(call->arena,
                          record_to_json(call->arena, &receiver_view_schema, &webhook));
    log_line("%s has taken the test message.", webhook.address);
    return 0;
}

const struct command webhook_test_command = {
    .name = "webhook test",
    .arguments = "NAME",
    .summary = "Send a test message, and whatever waits, now (admins)",
    .example = "berth webhook test lab",
    .min_args = 1,
    .max_args = 1,
    .has_json = true,
    .run = test,
};

static int discard(struct invocation *call, struct error *err)
{
    struct call post = { "POST" };

    if (webhook_path(call, "/remove", &post.path, err) < 0
        || call_server(call->arena, &post, err) < 0)
        return -1;
    log_line("The webhook %s is removed, with any messages that waited for it.",
             call->args.items[0]);
    return 0;
}

const struct command webhook_rm_command = {
    .name = "webhook rm",
    .arguments = "NAME",
    .summary = "Remove a webhook (admins)",
    .example = "berth webhook rm lab",
    .min_args = 1,
    .max_args = 1,
    .run = discard,
};
