/* Each upload is a request of its own, with its own transaction, authentication, limit and share of
 * the server. Only one part of a body is in memory at a time. */
#include "http/body.h"

#include <microhttpd.h>
#include <string.h>

#include "berth/net/uploads.h"
#include "http/dispatch.h"
#include "http/route_match.h"

struct body_reader {
    struct request *req;
    struct buf line;       /* that begins the next part */
    struct request *owner; /* of the part that is arriving: REQ or UPLOAD; NULL within a line */
    struct buf part;
    size_t left; /* the bytes of that part that are still to come */

    struct request upload;
    struct arena upload_lasting, upload_pass;
};

static void begin_part(struct body_reader *reader, struct request *owner, int64_t size)
{
    reader->owner = owner;
    reader->left = size;
    if (!owner->reply.status)
        reader->part = (struct buf){ owner->lasting, .data = arena_alloc(owner->lasting, size + 1),
                                     .capacity = size + 1 };
}

static void release_upload(void *object)
{
    struct body_reader *reader = object;

    arena_free(&reader->upload_pass);
    arena_free(&reader->upload_lasting);
}

struct body_reader *body_begin(struct request *req, int64_t size)
{
    struct body_reader *reader = arena_alloc(req->lasting, sizeof *reader);

    reader->req = req;
    reader->line = (struct buf){ req->lasting, LIMIT_PART_LINE };
    arena_defer(req->lasting, release_upload, reader);
    if (!req->has_uploads)
        begin_part(reader, req, size);
    return reader;
}

static const char *unescaped(struct arena *arena, const char *text)
{
    char *copy = arena_copy(arena, text, strlen(text));

    MHD_http_unescape(copy);
    return copy;
}

/* TARGET is a path with its query. */
static int open_upload(struct body_reader *reader, const char *target, struct error *err)
{
    const struct request *req = reader->req;
    struct request *upload = &reader->upload;
    struct arena *arena = &reader->upload_lasting;
    struct texts pairs = text_words(arena, target + strcspn(target, "?"), "?&");

    *upload = (struct request){
        req->service,
        .token = req->token,
        .session = req->session,
        .same_origin = req->same_origin,
        .socket = req->socket,
        .address = req->address,
        .bucket = req->bucket,
        .arena = &reader->upload_pass,
        .lasting = arena,
    };
    FOR_EACH (pair, pairs)
        LIST_ADD(arena, upload->query, unescaped(arena, *pair));
    return route_find(upload, "PUT", unescaped(arena, text_until(arena, target, "?")), err);
}

static int open_part(struct body_reader *reader, struct error *err)
{
    struct request *req = reader->req;
    const char *target;
    int64_t size;

    reader->line.data[reader->line.size - 1] = '\0';
    reader->line.size = 0;
    if (body_part_line_read(&reader->upload_lasting, reader->line.data, &target, &size, err) < 0
        || (target && open_upload(reader, target, err) < 0))
        return -1;

    struct request *owner = target ? &reader->upload : req;

    if (route_check_size(owner, size, err) < 0)
        return -1;
    dispatch_reserve(owner, (struct load){ .bytes = size });
    begin_part(reader, owner, size);
    return 0;
}

/* A refusal that becomes the request's reply stays in the upload's arena until the request ends. */
static void end_upload(struct body_reader *reader)
{
    struct request *upload = &reader->upload;

    reader->owner = NULL;
    if (!upload->reply.status) {
        upload->body = buf_bytes(&reader->part);
        dispatch(upload);
    }
    if (upload->reply.status >= 300 && !reader->req->idempotency_key)
        reader->req->reply = upload->reply;
    else
        release_upload(reader);
}

/* Takes the rest of a line or a part off the start of DATA, or as much of it as DATA has. */
static int take(struct body_reader *reader, struct bytes *data, struct error *err)
{
    const char *newline = reader->owner ? NULL : memchr(data->data, '\n', data->size);
    size_t size = reader->owner ? MIN(data->size, reader->left)
                  : newline     ? (size_t)(newline + 1 - data->data)
                                : data->size;

    if (size == 0)
        return fail(err, ERROR_INVALID, "the body goes on after its last part");
    if (!reader->owner && !buf_add(&reader->line, data->data, size))
        return fail(err, ERROR_INVALID, "the line before a part of a body has at most %d bytes",
                    LIMIT_PART_LINE);
    if (reader->owner && !reader->owner->reply.status)
        buf_add(&reader->part, data->data, size);
    reader->left -= reader->owner ? size : 0;
    *data = (struct bytes){ data->data + size, data->size - size };
    if (newline && open_part(reader, err) < 0)
        return -1;
    if (reader->owner == &reader->upload && reader->left == 0)
        end_upload(reader);
    return 0;
}

void body_add(struct body_reader *reader, struct bytes data)
{
    struct error err;

    while (data.size > 0 && !reader->req->reply.status)
        if (take(reader, &data, &err) < 0)
            reply_error(reader->req, &err);
}

void body_end(struct body_reader *reader)
{
    struct request *req = reader->req;
    struct error err;

    if (req->reply.status)
        return;
    if (req->has_uploads && (reader->owner != req || reader->left > 0)) {
        error_set(&err, ERROR_INVALID, "the body ends before its last part does");
        reply_error(req, &err);
        return;
    }
    req->body = buf_bytes(&reader->part);
}
