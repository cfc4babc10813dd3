/* The files of a fetch, one at a time. */
#include "store/contents.h"
#include "api/api.h"
#include "store/blobs.h"

/* KEY is NULL if no files came back. */
static int find_archive(struct request *req, const char **key, struct error *err)
{
    struct fetch_view fetch;

    if (read_fetch(req, &fetch, err) < 0)
        return -1;
    if (fetch.result.archive_size > LIMIT_BROWSED_ARCHIVE)
        return fail(err, ERROR_TOO_LARGE,
                    "these files are more than %s together; `berth get` downloads them",
                    format_bytes(req->arena, LIMIT_BROWSED_ARCHIVE));
    if (!req->reads_as_owner && require_shareable(req, fetch.result.digest, err) < 0)
        return -1;
    *key = blob_of_archive(req->arena, fetch.result.digest);
    return 0;
}

/* GET /v1/fetches/{id}/files */
int api_file_list(struct request *req, struct error *err)
{
    struct file_views files = { 0 };
    const char *key;

    if (find_archive(req, &key, err) < 0
        || (key && store_archive_list(req->tx, key, &files, err) < 0))
        return -1;
    return reply_list(req, &file_view_schema, &files);
}

/* GET /v1/fetches/{id}/file */
int api_file_read(struct request *req, struct error *err)
{
    int64_t number = 0;
    struct bytes data;
    const char *key;

    if (request_query(req, "number", parse_natural, &number, err) < 0
        || find_archive(req, &key, err) < 0)
        return -1;
    if (!key)
        return fail(err, ERROR_CONFLICT, "this fetch has no files");
    if (store_archive_file(req->tx, key, number, &data, err) < 0)
        return -1;
    return reply_bytes(req, "application/octet-stream", data);
}
