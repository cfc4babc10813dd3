/* The files of a fetch, one at a time, for the dashboard. */
#include "api/api.h"
#include "store/archive_files.h"
#include "store/blobs.h"

/* Finds the fetch's files. They are in TREE if its digest is set, and else in the archive KEY. KEY
 * is NULL too if the fetch has no files. */
static int find_files(struct request *req, struct shown_tree *tree, const char **key,
                      struct error *err)
{
    struct fetch_view fetch;

    if (read_fetch(req, &fetch, err) < 0)
        return -1;
    *tree = (struct shown_tree){ 0 };
    *key = NULL;
    if (fetch.result.tree)
        return read_fetch_tree(req, &fetch, tree, err);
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
    struct shown_tree tree;
    const char *key;

    if (find_files(req, &tree, &key, err) < 0
        || (tree.digest && store_tree_list(req->tx, &tree, &files, err) < 0)
        || (key && store_archive_list(req->tx, key, &files, err) < 0))
        return -1;
    return reply_list(req, &file_view_schema, &files);
}

/* GET /v1/fetches/{id}/file */
int api_file_read(struct request *req, struct error *err)
{
    int64_t number = 0;
    struct shown_tree tree;
    struct bytes data;
    const char *key;

    if (request_query(req, "number", parse_natural, &number, err) < 0
        || find_files(req, &tree, &key, err) < 0)
        return -1;
    if (!key && !tree.digest)
        return fail(err, ERROR_CONFLICT, "this fetch has no files");
    if ((key ? store_archive_file(req->tx, key, number, &data, err)
             : store_tree_file(req->tx, &tree, number, &data, err))
        < 0)
        return -1;
    return reply_bytes(req, "application/octet-stream", data);
}
