#include <string.h>

#include "api/api.h"
#include "berth/notify.h"
#include "berth/utf8.h"
#include "exposition.h"
#include "fuzz.h"
#include "http/routes.h"
#include "notify/mail.h"
#include "notify/webhook.h"

/* libmicrohttpd has taken the request apart. */
static void feed_request(struct input in)
{
    parse_fn *const parsers[] = { parse_natural, parse_page_size, parse_group_id };
    struct request req = { .arena = in.arena,
                           .lasting = in.arena,
                           .query = text_split(in.arena, part(in, 2), '&') };
    int64_t value;

    if (route_find(&req, part(in, 0), part(in, 1), in.err) == 0 && strchr(req.route->path, '{'))
        require(!strchr(req.parameter, '/')
                && (request_id(&req, &value, in.err) < 0 || value >= 0));
    else if (!req.route->method)
        reply_error(&req, in.err);
    for (size_t i = 0; i < COUNT(parsers); i++)
        if (request_query(&req, "n", parsers[i], &value, in.err) < 0)
            reply_error(&req, in.err);
}

/* No text adds a header to a mail, a mention to a chat, or a line to the metrics. */
static void feed_messages(struct input in)
{
    struct delivery delivery = { .address = "ada@example.org",
                                 .message = { "Job 1 failed", part(in, 0), part(in, 1) } };
    struct buf page = { .arena = in.arena };
    const char *origin;

    if (!utf8_is_valid(in.text)) /* it could not have come from the database */
        return;
    const char *mail = mail_render(in.arena, &(struct mailer){ .host = "lab" }, &delivery);

    for (const char *c = mail; *c; c++)
        require((*c >= ' ' && *c < 0x7f) || strchr("\r\n\t", *c));
    require(!strstr(mail, "\nBcc:") || strstr(mail, "\nBcc:") > strstr(mail, "\n\n"));
    require(!strstr(webhook_render(in.arena, &delivery.message), "<!"));
    expose_sample(&page, "metric", TEXTS("label", in.text), "1");
    require(strchr(buf_text(&page), '\n') == page.data + page.size - 1);

    if (check_email(in.text, in.err) == 0)
        mail_check_domain(in.arena, TEXTS("example.org"), in.text, in.err);
    if (webhook_origin(in.arena, in.text, &origin, in.err) == 0)
        require(!strchr(origin, '@'));
}

const struct target server_targets[] = {
    { "request", feed_request,
      EXAMPLES("GET\f/v1/jobs/12/log\fn=5&wait=1", "POST\f/v1/groups/g3/cancel\fn=g3") },
    { "messages", feed_messages,
      EXAMPLES("a\r\nBcc: b\f<!here> @all `a`\n.\n\xc3\xa9", "https://a:b@chat.example.org:8/c",
               "ada@cs.example.org") },
    { 0 },
};
