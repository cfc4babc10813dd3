/* The files of a fetch, one at a time, for the dashboard. */
#include "api/api.h"
#include "berth/base/utf8.h"
#include "berth/os/file.h"
#include "berth/wire/web.h"

struct listing {
    struct arena *arena;
    struct file_views files;
};

static struct file_view view_of(struct arena *arena, int64_t number, const struct stored_file *file)
{
    const char *path = utf8_cut(arena, utf8_printable(arena, file->path), LIMIT_LINE);

    return (struct file_view){ number, text_copy(arena, path), file->size,
                               file->size > LIMIT_DOWNLOAD };
}

static int list_file(void *context, const struct stored_file *file, struct error *err)
{
    struct listing *listing = context;

    LIST_ADD(listing->arena, listing->files,
             view_of(listing->arena, (int64_t)listing->files.count, file));
    return listing->files.count < LIMIT_PAGE;
}

/* GET /v1/fetches/{id}/files */
int api_file_list(struct request *req, struct error *err)
{
    struct listing listing = { req->arena };
    struct fetch_view fetch;

    if (read_fetch(req, &fetch, err) < 0 || walk_fetch(req, &fetch, list_file, &listing, err) < 0)
        return -1;
    return reply_list(req, &file_view_schema, &listing.files);
}

static int reply_contents(struct request *req, const struct stored_file *file, struct error *err)
{
    struct file_view view = view_of(req->arena, 0, file);
    struct bytes part;
    int more;

    if (view.too_large)
        return fail(err, ERROR_TOO_LARGE, "%s is larger than %s; `berth get` downloads it",
                    view.path, format_bytes(req->arena, LIMIT_DOWNLOAD));
    int fd = reply_file_open(req, file->size, err);

    if (fd < 0)
        return -1;
    while ((more = file->read(file->reader, &part, err)) > 0)
        if (file_write_all(fd, part, err) < 0)
            return fail_within(err, "the server's temporary file");
    return more < 0 ? -1 : reply_file(req, "application/octet-stream", fd, err);
}

struct search {
    struct request *req;
    int64_t to_skip;
};

static int reply_if_wanted(void *context, const struct stored_file *file, struct error *err)
{
    struct search *search = context;

    return search->to_skip-- > 0 ? 1 : reply_contents(search->req, file, err);
}

/* GET /v1/fetches/{id}/file */
int api_file_read(struct request *req, struct error *err)
{
    struct search search = { req };
    struct fetch_view fetch;

    if (request_query(req, "number", parse_natural, &search.to_skip, err) < 0
        || read_fetch(req, &fetch, err) < 0)
        return -1;
    if (!fetch.result.tree && !fetch.result.digest)
        return fail(err, ERROR_CONFLICT, "this fetch has no files");
    if (walk_fetch(req, &fetch, reply_if_wanted, &search, err) < 0)
        return -1;
    return req->reply.status ? 0
                             : fail(err, ERROR_NOT_FOUND, "this fetch has no file of that number");
}
