#include <string.h>

#include "api/api.h"
#include "api/routes.h"
#include "backup/backup_file.h"
#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "berth/net/address.h"
#include "berth/net/uploads.h"
#include "berth/os/file.h"
#include "berth/wire/notify.h"
#include "commands/commands.h"
#include "curves/curve.h"
#include "curves/metric_lines.h"
#include "db/migrate.h"
#include "fuzz.h"
#include "http/prometheus.h"
#include "http/request_io.h"
#include "notify/mail.h"
#include "notify/webhook.h"
#include "objects/s3_client.h"
#include "store/vault.h"

static const struct service service = { .routes = api_routes };

/* libmicrohttpd has taken the request apart. */
static void feed_request(struct input in)
{
    parse_fn *const parsers[] = { parse_natural, parse_page_size, parse_group_id };
    struct request req = { &service, .arena = in.arena, .lasting = in.arena,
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

/* These three stand in for libmicrohttpd. A connection is an input with a line for each header or
 * cookie. */
const char *MHD_lookup_connection_value(struct MHD_Connection *connection, enum MHD_ValueKind kind,
                                        const char *key)
{
    const struct input *in = (void *)connection;
    const char *lead = text_format(in->arena, "\n%s:", key), *line = strstr(in->text, lead);

    return line ? text_until(in->arena, line + strlen(lead), "\n") : NULL;
}

int MHD_get_connection_values(struct MHD_Connection *connection, enum MHD_ValueKind kind,
                              MHD_KeyValueIterator iterator, void *iterator_cls)
{
    return iterator(iterator_cls, kind, "wait", NULL) == MHD_YES;
}

const union MHD_ConnectionInfo *MHD_get_connection_info(struct MHD_Connection *connection,
                                                        enum MHD_ConnectionInfoType info_type, ...)
{
    static const union MHD_ConnectionInfo nothing;

    return &nothing;
}

static void feed_headers(struct input in)
{
    struct request req = { &service, .arena = in.arena, .lasting = in.arena };
    int64_t length;

    if (request_io_read_headers((void *)&in, &req, "POST", "/v1/jobs", &length, in.err) == 0)
        require(length >= 0 && length <= req.route->body_limit && !(req.token && req.session));
}

static void feed_part_line(struct input in)
{
    const char *path;
    int64_t size;

    if (body_part_line_read(in.arena, in.text, &path, &size, in.err) == 0)
        require(size >= 0 && !(path && strchr(path, ' ')));
}

static void feed_options(struct input in)
{
    struct texts addresses = { 0 };

    try_flags(in, &serve_command, serve_command.flags);
    if (addresses_read(in.arena, in.text, &addresses, in.err) == 0)
        FOR_EACH (address, addresses)
            require(text_after(*address, address_host(in.arena, *address))
                    && !strchr(address_port(in.arena, *address), '/'));
}

/* What a manifest says is used even where the seal is wrong, which a fuzzer could not get right. */
static void feed_backup(struct input in)
{
    struct backup_header header = { 0 };

    backup_file_read(in.arena, tar_file(in), &header, NULL, -1, in.err);
    migrations_missing(header.migrations, in.err);
    clock_format(in.arena, header.made_ms);
    FOR_EACH (key, header.keys)
        require(path_stays_inside(key->name) && !strchr(key->name, '/'));
}

/* Of a bucket's answer, only a plain word reaches an error. */
static void feed_s3(struct input in)
{
    const char *code = s3_error_code(in.arena, in.text);
    struct texts keys = s3_values(in.arena, in.text, "<Key>");

    require(!code || text_made_of(code, LETTERS DIGITS "."));
    FOR_EACH (key, keys)
        require(!object_key_time(*key) || path_stays_inside(*key));
}

/* Nothing opens that the key did not seal. */
static void feed_vault(struct input in)
{
    struct tx tx = { in.arena, .key = bytes_of(HEX HEX) };

    require(!vault_decrypt(&tx, VAULT_SECRETS, 1, text_format(in.arena, "aes256gcm:%s", in.text)));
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
    prometheus_add_sample(&page, "metric", TEXTS("label", in.text), "1");
    require(strchr(buf_text(&page), '\n') == page.data + page.size - 1);

    if (check_email(in.text, in.err) == 0)
        mail_check_domain(in.arena, TEXTS("example.org"), in.text, in.err);
    if (webhook_origin(in.arena, in.text, &origin, in.err) == 0)
        require(!strchr(origin, '@'));
}

static void feed_metrics(struct input in)
{
    struct metric_lines early = metric_lines_read(in.arena, in.bytes, false),
                        all = metric_lines_read(in.arena, in.bytes, true);
    struct curve curve = { 0 }, stored = { 0 };

    require(early.used <= all.used && all.used == in.bytes.size && early.count <= all.count);
    FOR_EACH (value, all) {
        require(utf8_is_plain(value->name) && strlen(value->name) <= LIMIT_METRIC_NAME);
        curve_add(in.arena, &curve, value->step, value->value);
    }
    curve_thin(&curve);
    require(curve_read(in.arena, curve_write(in.arena, &curve), &stored, in.err) == 0
            && stored.count == curve.count && curve.count <= LIMIT_CURVE_POINTS);
}

const struct target server_targets[] = {
    { "request", feed_request,
      EXAMPLES("GET\f/v1/jobs/12/log\fn=5&wait=1", "POST\f/v1/groups/g3/cancel\fn=g3") },
    { "headers", feed_headers,
      EXAMPLES("\nAuthorization:bearer  a\nContent-Length:12\nSec-Fetch-Site:same-origin",
               "\nHost:[::1]:8443\nOrigin:https://[::1]:8443\n__Host-berth-8443:a\n"
               "Transfer-Encoding:chunked") },
    { "part_line", feed_part_line, EXAMPLES("PUT /v1/trees/a?more=1 12", "0") },
    { "options", feed_options,
      EXAMPLES("https://a.org:8443/b/, https://[::1]", "a.edu, b.edu", "berth@a.edu", "64") },
    { "backup", feed_backup,
      EXAMPLES("fberth-backup.json "
               "{\"format\":1,\"version\":\"0.1.0\",\"made_ms\":1,\"migrations\":[\"001\"]}\n"
               "fkeys/a.key secret\nfdatabase/00000000 PGDMP\n"
               "fsha256 847f19389e2b96d22fe9d4b03f538789a2a68db1b798e985ecf948cb15c7c6a5",
               "!\x28\xb5\x2f\xfd") },
    { "s3", feed_s3,
      EXAMPLES("<Error><Code>NoSuchKey</Code></Error>",
               "<Contents><Key>3f006b36ec80aaaaaaaaaabbbbbbbbbb</Key></Contents>") },
    { "metrics", feed_metrics,
      EXAMPLES("{\"step\": 1, \"a\": NaN, \"b\": {\"c\": [1, {}], \"d\": \"1e308\"}}\n{\"a{\"a\": "
               "-1}") },
    { "vault", feed_vault, EXAMPLES(HEX HEX HEX, "YWI=") },
    { "messages", feed_messages,
      EXAMPLES("a\r\nBcc: b\f<!here> @all `a`\n.\n\xc3\xa9", "https://a:b@chat.example.org:8/c",
               "ada@cs.example.org") },
    { 0 },
};
