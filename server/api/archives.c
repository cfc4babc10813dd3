/* Tar archives, which are uploaded and downloaded in chunks, and named by their digest. */
#include "api/api.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "store/archive_files.h"
#include "store/blobs.h"

static int read_extent(const struct request *req, int64_t *offset, int64_t *size, struct error *err)
{
    *offset = 0;
    *size = (int64_t)req->body.size;
    if (request_query(req, "offset", parse_natural, offset, err) < 0
        || request_query(req, "size", parse_natural, size, err) < 0)
        return -1;
    if (*size > LIMIT_ARCHIVE)
        return fail(err, ERROR_TOO_LARGE, "an archive can have at most %s",
                    format_bytes(req->arena, LIMIT_ARCHIVE));
    if (*offset + (int64_t)req->body.size > *size)
        return fail(err, ERROR_INVALID, "this part ends after the archive's size");
    return 0;
}

int check_quota(struct request *req, int64_t user_id, int64_t quota, int64_t to_come,
                struct error *err)
{
    int64_t stored;

    if (store_blobs_size(req->tx, user_id, &stored, err) < 0)
        return -1;
    if (stored + to_come > quota)
        return fail(err, ERROR_TOO_LARGE,
                    "the server keeps at most %s of one member's files, and has %s; send less, "
                    "free space with `berth clean --server`, `berth purge ID` or `berth data rm`, "
                    "or ask the admin to raise its --quota",
                    format_bytes(req->arena, quota), format_bytes(req->arena, stored));
    return 0;
}

int receive_archive(struct request *req, const char *digest, int64_t user_id, int64_t quota,
                    struct error *err)
{
    int64_t offset, size;
    struct blob blob;

    if (!is_hex(digest, DIGEST_LENGTH))
        return fail(err, ERROR_INVALID, "an archive is named by its SHA-256 digest in hexadecimal");
    const char *key = blob_of_archive(req->arena, digest);

    if (read_extent(req, &offset, &size, err) < 0
        || store_blob_append(req->tx, key, user_id, offset, req->body, &blob, err) < 0
        || (quota && !blob.sealed && blob.size == offset + (int64_t)req->body.size
            && check_quota(req, user_id, quota, size - offset, err) < 0))
        return -1;
    int intact = blob.sealed || blob.size < size ? 1 : store_blob_seal(req->tx, key, digest, err);

    if (intact < 0)
        return -1;
    if (intact)
        return reply_record(req, 200, &stored_size_schema, &(struct stored_size){ blob.size });

    /* The error is sent as a reply and the handler succeeds, so that the archive's removal is
     * committed. Otherwise no later upload could use this digest. */
    error_set(err, ERROR_INVALID,
              "the archive does not match its digest, and was dropped; try again");
    return reply_error(req, err);
}

int require_archive(struct request *req, const char *digest, bool lasting, struct error *err)
{
    int stored =
        digest ? store_blob_use(req->tx, blob_of_archive(req->arena, digest), lasting, err) : 1;

    if (stored == 0)
        return fail(err, ERROR_NO_SNAPSHOT,
                    "the server lacks this snapshot; PUT /v1/snapshots/%.64s", digest);
    return stored;
}

int require_shareable(struct request *req, const char *digest, struct error *err)
{
    const char *path = NULL;

    if (digest
        && store_archive_find_credential(req->tx, blob_of_archive(req->arena, digest), &path, err)
               < 0)
        return -1;
    if (path)
        return fail(
            err, ERROR_FORBIDDEN,
            "those files hold a credential, in %s, so only their owner can have them; once the "
            "owner has run `berth submit` from that folder again, the lab gets the other files",
            path);
    return 0;
}

int reply_archive(struct request *req, const char *key, struct error *err)
{
    int64_t offset = 0;
    struct bytes part;

    if (request_query(req, "offset", parse_natural, &offset, err) < 0
        || store_blob_read(req->tx, key, offset, &part, err) < 0)
        return -1;
    return reply_bytes(req, "application/octet-stream", part);
}

/* PUT /v1/snapshots/{digest} */
int api_snapshot_put(struct request *req, struct error *err)
{
    return receive_archive(req, req->parameter, req->caller.user_id, req->service->quota, err);
}
