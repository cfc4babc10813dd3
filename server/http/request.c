#include "http/request.h"

#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "berth/os/file.h"
#include "berth/wire/protocol.h"
#include "berth/wire/views.h"
#include "store/zones.h"

#define LARGEST_OFFSET_MINUTES (14 * 60)

int request_id(const struct request *req, int64_t *id, struct error *err)
{
    if (!read_integer(req->parameter, id))
        return fail(err, ERROR_INVALID, "'%.80s' is not an id, which is a number", req->parameter);
    return 0;
}

int request_query(const struct request *req, const char *key, parse_fn *parse, void *out,
                  struct error *err)
{
    const char *prefix = text_format(req->arena, "%s=", key);

    FOR_EACH (pair, req->query) {
        const char *value = text_after(*pair, prefix);

        if (value && parse(req->arena, value, out, err) < 0)
            return fail_within(err, "%s", key);
    }
    return 0;
}

static int parse_utc_offset(struct arena *arena, const char *text, void *out, struct error *err)
{
    int64_t *minutes = out;

    if (!read_integer(text + (*text == '-'), minutes) || *minutes > LARGEST_OFFSET_MINUTES
        || *minutes % 15 != 0)
        return fail(err, ERROR_INVALID,
                    "must be the minutes ahead of UTC: a multiple of 15, from -%d to %d",
                    LARGEST_OFFSET_MINUTES, LARGEST_OFFSET_MINUTES);
    *minutes *= *text == '-' ? -1 : 1;
    return 0;
}

int request_zone(const struct request *req, const char **zone, struct error *err)
{
    const char *name = NULL;
    int64_t minutes = NONE;

    if (request_query(req, "zone", parse_text, &name, err) < 0
        || request_query(req, "utc_offset", parse_utc_offset, &minutes, err) < 0)
        return -1;
    int exists = name ? store_zone_exists(req->tx, name, err) : 0;

    if (exists == 0 && name && minutes == NONE)
        return fail(err, ERROR_INVALID, "zone: the server does not know %.64s; add utc_offset",
                    name);
    *zone = exists ? name : store_fixed_zone(req->arena, minutes == NONE ? 0 : minutes);
    return MIN(exists, 0);
}

int request_time(const struct request *req, const char *key, enum range_end end, int64_t *time_ms,
                 struct error *err)
{
    const char *text = NULL, *zone;

    if (request_query(req, key, parse_text, &text, err) < 0
        || (text && request_zone(req, &zone, err) < 0))
        return -1;
    if (text && store_read_time(req->tx, zone, text, end, time_ms, err) < 0)
        return fail_within(err, "%s", key);
    return 0;
}

int parse_natural(struct arena *arena, const char *text, void *out, struct error *err)
{
    return read_integer(text, out)
               ? 0
               : fail(err, ERROR_INVALID, "'%.80s' is not a whole number", text);
}

int parse_page_size(struct arena *arena, const char *text, void *out, struct error *err)
{
    int64_t *size = out;

    if (!read_integer(text, size) || *size < 1 || *size > LIMIT_PAGE)
        return fail(err, ERROR_INVALID, "must be from 1 to %d; `before` gives the next page",
                    LIMIT_PAGE);
    return 0;
}

/* Two bytes of JSON, "[]", take hundreds once parsed. So objects and arrays are counted first. */
static int check_shape(struct bytes json, struct error *err)
{
    int depth = 0, parts = 0;
    bool quoted = false;

    for (size_t i = 0; i < json.size; i++) {
        char c = json.data[i];

        if (quoted && c == '\\')
            i++;
        else if (c == '"')
            quoted = !quoted;
        else if (!quoted && (c == ']' || c == '}'))
            depth--;
        else if (!quoted && (c == '[' || c == '{')
                 && (++depth > LIMIT_JSON_DEPTH || ++parts > LIMIT_JSON_PARTS))
            return fail(err, ERROR_INVALID,
                        "not valid JSON here: the limit is %d objects and arrays, %d deep",
                        LIMIT_JSON_PARTS, LIMIT_JSON_DEPTH);
    }
    return 0;
}

int request_body(const struct request *req, const struct schema *schema, void *record,
                 struct error *err)
{
    struct bytes body = req->body.size > 0 ? req->body : bytes_of("{}");

    if (check_shape(body, err) < 0 || record_read(req->arena, schema, body, record, err) < 0)
        return fail_within(err, "the request's body");
    return 0;
}

int request_prepare_wait(struct request *req, struct error *err)
{
    int64_t wait_s = 0;

    if (request_query(req, "wait", parse_natural, &wait_s, err) < 0)
        return -1;
    if (wait_s > 0) {
        req->subscription = pubsub_subscribe(req->service->pubsub, req->lasting,
                                             topic_of_user(req->arena, req->bucket->user_id));
        req->deadline = clock_steady() + MIN(wait_s, LIMIT_WAIT_S) * SECOND_MS;
    }
    return 0;
}

void request_watch(struct request *req, const char *topic)
{
    if (req->subscription && !req->is_long_poll) {
        pubsub_subscribe_also(req->subscription, topic);
        req->is_long_poll = true;
    }
}

bool request_can_wait(const struct request *req)
{
    return req->is_long_poll && clock_steady() < req->deadline;
}

int require_confirmed(const struct request *req, struct error *err)
{
    const char *code = req->caller.unconfirmed;

    return code ? fail(err, ERROR_FORBIDDEN, "%s", confirmation_advice(req->arena, code)) : 0;
}

int require_owner(struct request *req, int64_t owner_id, const char *refusal, struct error *err)
{
    if (req->caller.user_id == owner_id)
        return require_confirmed(req, err);
    if (!req->caller.admin)
        return fail(err, ERROR_FORBIDDEN, "%s", refusal);
    req->on_behalf_of = owner_id;
    return 0;
}

int require_same_origin(const struct request *req, struct error *err)
{
    if (!req->same_origin)
        return fail(err, ERROR_FORBIDDEN,
                    "only the dashboard's own pages can ask for this; a program needs the header "
                    "'Authorization: Bearer TOKEN'");
    return 0;
}

int reply_json(struct request *req, int status, const json_t *json)
{
    const char *text = text_format(req->arena, "%s\n", json_write(req->arena, json, JSON_COMPACT));

    req->reply = (struct reply){ status, "application/json", bytes_of(text) };
    return 0;
}

int reply_record(struct request *req, int status, const struct schema *schema, const void *record)
{
    return reply_json(req, status, record_to_json(req->arena, schema, record));
}

int reply_list(struct request *req, const struct schema *schema, const void *list)
{
    return reply_json(req, 200, list_to_json(req->arena, schema, list));
}

int reply_bytes(struct request *req, const char *content_type, struct bytes body)
{
    req->reply = (struct reply){ 200, content_type, body };
    return 0;
}

/* A large file counts as a third of what a caller may have on the way. So a caller has at most
 * three on the server's disk, and one leaves room for the caller's other requests. */
int reply_file_open(struct request *req, int64_t size, struct error *err)
{
    struct load load = { .bytes = MIN(size, 20 * MIB) };

    return throttle_reserve(req->bucket, req->lasting, load, err) < 0
               ? -1
               : file_open_temporary(req->lasting, err);
}

int reply_file(struct request *req, const char *content_type, int fd, struct error *err)
{
    off_t size = lseek(fd, 0, SEEK_END);

    if (size < 0)
        return fail_errno(err, "cannot read a temporary file");
    req->reply = (struct reply){ 200, content_type, .file = fd, .file_size = size };
    return 0;
}

int reply_nothing(struct request *req)
{
    req->reply = (struct reply){ .status = 204 };
    return 0;
}

json_t *error_to_json(struct arena *arena, const struct error *err)
{
    return json_keep(arena, json_pack("{ss ss si}", "error", error_name(err->kind), "message",
                                      utf8_printable_lines(arena, err->text), "protocol",
                                      PROTOCOL_VERSION));
}

int reply_error(struct request *req, const struct error *err)
{
    return reply_json(req, error_http_status(err->kind), error_to_json(req->arena, err));
}
