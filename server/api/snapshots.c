#include "api/api.h"
#include "berth/crypto.h"
#include "berth/limits.h"
#include "store/blobs.h"

static int read_extent(const struct request *req, int64_t *offset, int64_t *size, struct error *err)
{
    *offset = 0;
    *size = (int64_t)req->body.size;
    if (!is_hex(req->parameter, DIGEST_LENGTH))
        return fail(err, ERROR_INVALID, "a snapshot is named by its SHA-256 digest in hexadecimal");
    if (request_query(req, "offset", parse_natural, offset, err) < 0
        || request_query(req, "size", parse_natural, size, err) < 0)
        return -1;
    if (*size > LIMIT_ARCHIVE)
        return fail(err, ERROR_TOO_LARGE, "a snapshot can have at most %s",
                    format_bytes(req->arena, LIMIT_ARCHIVE));
    if (*offset + (int64_t)req->body.size > *size)
        return fail(err, ERROR_INVALID, "this part ends after the snapshot's size");
    return 0;
}

/* PUT /v1/snapshots/{digest} */
int api_snapshot_put(struct request *req, struct error *err)
{
    const char *key = blob_of_snapshot(req->arena, req->parameter);
    int64_t offset, size;
    struct blob blob;

    if (read_extent(req, &offset, &size, err) < 0
        || store_blob_append(req->tx, key, offset, req->body, &blob, err) < 0)
        return -1;
    int intact =
        blob.sealed || blob.size < size ? 1 : store_blob_seal(req->tx, key, req->parameter, err);

    if (intact < 0)
        return -1;
    if (intact)
        return reply_record(req, 200, &extent_schema, &(struct extent){ blob.size });

    /* A reply, not a failure: the removal must be committed, or the digest stays blocked. */
    error_set(err, ERROR_INVALID,
              "the snapshot does not match its digest, and was dropped; try again");
    return reply_error(req, err);
}
