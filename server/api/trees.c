/* Uploading and downloading trees, a few pieces in each request. */
#include "api/api.h"
#include "berth/base/crypto.h"
#include "berth/wire/files.h"

int receive_pieces(struct request *req, struct scope scope, struct error *err)
{
    struct pieces pieces;
    int64_t more = 0;

    if (request_query(req, "more", parse_natural, &more, err) < 0
        || pieces_read(req->arena, req->body, &pieces, err) < 0
        || store_pieces_add(req->tx, scope, pieces, err) < 0)
        return -1;
    return !more;
}

int receive_tree(struct request *req, struct scope scope, const char *digest, struct error *err)
{
    struct missing_pieces answer = { 0 };

    if (!digest || !is_hex(digest, DIGEST_LENGTH))
        return fail(err, ERROR_INVALID, "a tree is named by its SHA-256 digest in hexadecimal");

    int asks = receive_pieces(req, scope, err);

    if (asks < 0 || (asks && store_tree_complete(req->tx, scope, digest, &answer.missing, err) < 0))
        return -1;
    return reply_record(req, 200, &missing_pieces_schema, &answer);
}

/* PUT /v1/trees/{digest} */
int api_tree_put(struct request *req, struct error *err)
{
    if (check_quota(req, req->caller.user_id, req->service->quota, (int64_t)req->body.size, err)
        < 0)
        return -1;
    return receive_tree(req, (struct scope){ req->caller.user_id }, req->parameter, err);
}

static int parse_digests(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct texts *digests = out;

    *digests = text_words(arena, text, ",");
    FOR_EACH (digest, *digests)
        if (!is_hex(*digest, DIGEST_LENGTH) || digests->count > LIMIT_PIECES_ASKED)
            return fail(err, ERROR_INVALID, "must be up to %d digests, with commas between",
                        LIMIT_PIECES_ASKED);
    return 0;
}

int reply_pieces(struct request *req, struct piece_grant grant, struct texts *sent,
                 struct error *err)
{
    struct buf body = { .arena = req->arena };
    int64_t check = 0;

    *sent = (struct texts){ 0 };
    if (request_query(req, "digests", parse_digests, sent, err) < 0
        || request_query(req, "check", parse_natural, &check, err) < 0)
        return -1;
    grant.checks = check;

    int count = store_pieces_read(req->tx, &grant, *sent, &body, err);

    sent->count = MAX(count, 0);
    return count < 0 ? -1 : reply_bytes(req, "application/octet-stream", buf_bytes(&body));
}

int reply_tree_pieces(struct request *req, int64_t tree_id, struct error *err)
{
    struct piece_grant grant;
    struct texts sent;

    if (store_tree_grant(req->tx, tree_id, &grant, err) < 0
        || reply_pieces(req, grant, &sent, err) < 0)
        return -1;
    if (sent.count > 0)
        return 0;

    /* The error is sent as a reply and the handler succeeds, so that the mark on a damaged piece is
     * committed. */
    error_set(err, ERROR_REFUSED,
              "the server's copy of these files is damaged or incomplete; repeat the `berth "
              "submit`, `berth get` or `berth data push`, which replaces it");
    return reply_error(req, err);
}
