/* Fetches, which bring a job's files back: a member asks for the files, the job's agent uploads
 * them and answers, and the member downloads them. */
#include <string.h>

#include "api/api.h"
#include "berth/base/crypto.h"
#include "berth/wire/web.h"
#include "store/archive_files.h"
#include "store/blobs.h"
#include "store/fetches.h"
#include "store/folders.h"
#include "store/jobs.h"
#include "store/orders.h"

const char *topic_of_fetch(struct arena *arena, int64_t id)
{
    return text_format(arena, "fetch/%s", format_integer(arena, id));
}

static int find_seat(struct request *req, const struct fetch_request *asked, struct last_seat *seat,
                     struct error *err)
{
    int64_t id;

    if (request_id(req, &id, err) < 0 || db_lock(req->tx, err) < 0
        || store_last_seat(req->tx, id, seat, err) < 0)
        return -1;
    if (!seat->has_run)
        return fail(err, ERROR_CONFLICT, "that job has not run, so it has no files");
    if (asked->patterns.count > 0)
        return 0;
    if (!seat->has_left)
        return fail(err, ERROR_CONFLICT,
                    "that job's agent has not seen it end; name files with --fetch");
    return 0;
}

/* A browser is often left signed in, so not even the owner's browser gets credential files. */
static bool gets_credentials(const struct request *req)
{
    return req->reads_as_owner && req->token;
}

/* Whoever does not get the credential files sees only their paths. */
static int view_fetch(struct request *req, int64_t id, struct fetch_view *fetch, struct error *err)
{
    if (store_fetch_view(req->tx, id, fetch, err) < 0)
        return -1;
    if (!gets_credentials(req))
        fetch->result.credentials = (struct credential_files){ fetch->result.credentials.paths };
    return 0;
}

static int read_fetch_tree(struct request *req, const struct fetch_view *fetch,
                           struct shown_tree *tree, struct error *err)
{
    struct piece_grant grant;
    int64_t id;

    if (store_fetch_tree(req->tx, fetch->id, &id, err) < 0
        || store_tree_grant(req->tx, id, &grant, err) < 0)
        return -1;
    *tree = (struct shown_tree){ grant.scope, fetch->result.tree, fetch->result.start };
    return 0;
}

/* Results that an earlier release stored are a tar archive, and have no tree. */
int walk_fetch(struct request *req, const struct fetch_view *fetch, file_visitor *visit,
               void *context, struct error *err)
{
    const char *archive = fetch->result.digest;
    struct shown_tree tree;

    if (fetch->result.tree)
        return read_fetch_tree(req, fetch, &tree, err) < 0
                   ? -1
                   : store_tree_walk(req->tx, &tree, visit, context, err);
    if (!archive)
        return 0;
    if (fetch->result.archive_size > LIMIT_BROWSED_ARCHIVE)
        return fail(err, ERROR_TOO_LARGE,
                    "these files are more than %s together; `berth get` downloads them",
                    format_bytes(req->arena, LIMIT_BROWSED_ARCHIVE));
    if (!gets_credentials(req) && require_shareable(req, archive, err) < 0)
        return -1;
    return store_archive_walk(req->tx, blob_of_archive(req->arena, archive), visit, context, err);
}

/* Replies with the fetch, and first packs its tree as a tar archive if it is small enough. Berth's
 * own programs read pieces, and skip the packing with `archive=0`. */
static int reply_fetch(struct request *req, struct fetch_view *fetch, struct error *err)
{
    const struct fetch_result *fetched = &fetch->result;
    struct shown_tree tree;
    int64_t wants_archive = 1;
    const char *archive;

    if (request_query(req, "archive", parse_natural, &wants_archive, err) < 0)
        return -1;
    if (wants_archive && fetched->tree && !fetched->digest && fetched->bytes <= LIMIT_SNAPSHOT
        && fetched->files <= LIMIT_SNAPSHOT_FILES
        && (read_fetch_tree(req, fetch, &tree, err) < 0
            || store_tree_pack(req->tx, &tree, &archive, err) < 0
            || store_fetch_packed(req->tx, fetch->id, archive, err) < 0
            || view_fetch(req, fetch->id, fetch, err) < 0))
        return -1;
    return reply_record(req, 200, &fetch_view_schema, fetch);
}

static int ask_cluster(struct request *req, const struct last_seat *seat, struct texts patterns,
                       int64_t *id, struct error *err)
{
    if (!req->reads_as_owner && patterns.count == 0)
        return fail(err, ERROR_FORBIDDEN,
                    "the server does not have that job's files, and only its owner can ask the "
                    "cluster for them");
    if (!req->reads_as_owner)
        return fail(err, ERROR_FORBIDDEN, "only a job's owner can ask the cluster for its files");
    int added = store_fetch_add(req->tx, seat->attempt_id, seat->number, patterns, id, err);

    if (added == 0)
        return fail(err, ERROR_CONFLICT,
                    "that job was purged; --fetch asks the cluster for its files");
    return added < 0 ? -1 : store_orders_changed(req->tx, seat->agent_id, err);
}

/* POST /v1/jobs/{id}/fetches */
int api_fetch_add(struct request *req, struct error *err)
{
    struct last_seat seat;
    struct fetch_request asked;
    struct fetch_view fetch;
    int64_t id;

    if (request_body(req, &fetch_request_schema, &asked, err) < 0
        || check_patterns(asked.patterns, err) < 0 || find_seat(req, &asked, &seat, err) < 0)
        return -1;

    int found = asked.patterns.count == 0
                    ? store_fetch_latest(req->tx, seat.attempt_id, seat.number, &id, err)
                : req->reads_as_owner ? store_fetch_undelivered(
                      req->tx, seat.attempt_id, seat.number, asked.patterns, &id, err)
                                      : 0;

    if (found < 0 || (!found && ask_cluster(req, &seat, asked.patterns, &id, err) < 0)
        || view_fetch(req, id, &fetch, err) < 0)
        return -1;
    return reply_fetch(req, &fetch, err);
}

/* GET /v1/fetches/{id} */
int api_fetch_show(struct request *req, struct error *err)
{
    struct fetch_view fetch;
    int64_t id;

    if (request_id(req, &id, err) < 0)
        return -1;
    request_watch(req, topic_of_fetch(req->arena, id));
    if (view_fetch(req, id, &fetch, err) < 0)
        return -1;
    return !fetch.done && request_can_wait(req) ? 0 : reply_fetch(req, &fetch, err);
}

int read_fetch(struct request *req, struct fetch_view *fetch, struct error *err)
{
    int64_t id;

    return request_id(req, &id, err) < 0 ? -1 : view_fetch(req, id, fetch, err);
}

/* GET /v1/fetches/{id}/archive */
int api_fetch_read(struct request *req, struct error *err)
{
    struct fetch_view fetch;

    if (read_fetch(req, &fetch, err) < 0)
        return -1;
    if (!fetch.result.digest)
        return fail(
            err, ERROR_CONFLICT,
            "this fetch has no files, or more than an archive holds; `berth get` brings any");
    if (!gets_credentials(req) && require_shareable(req, fetch.result.digest, err) < 0)
        return -1;
    return reply_archive(req, blob_of_archive(req->arena, fetch.result.digest), err);
}

/* GET /v1/fetches/{id}/pieces */
int api_fetch_pieces(struct request *req, struct error *err)
{
    int64_t id, tree_id;

    if (request_id(req, &id, err) < 0 || store_fetch_tree(req->tx, id, &tree_id, err) < 0)
        return -1;
    return reply_tree_pieces(req, tree_id, err);
}

/* POST /v1/fetches/{id}/done */
int api_fetch_drop(struct request *req, struct error *err)
{
    int64_t id;

    return request_id(req, &id, err) < 0 || store_fetch_drop(req->tx, id, err) < 0
               ? -1
               : reply_nothing(req);
}

/* GET /v1/fetches/{id}/credentials */
int api_fetch_credentials(struct request *req, struct error *err)
{
    struct fetch_view fetch;

    if (read_fetch(req, &fetch, err) < 0)
        return -1;
    if (!gets_credentials(req))
        return fail(err, ERROR_FORBIDDEN,
                    "only a job's owner can have its credential files, with `berth get`");
    return reply_archive(req, blob_of_archive(req->arena, fetch.result.credentials.archive), err);
}

static int find_open(struct request *req, struct open_fetch *fetch, struct error *err)
{
    int64_t id;

    return request_id(req, &id, err) < 0
               ? -1
               : store_fetch_find_open(req->tx, req->caller.agent_id, id, fetch, err);
}

/* The pieces of a job's results belong to the job's owner. They count towards the owner's quota,
 * but are stored even if they exceed it. Any other fetch's pieces belong to that fetch. */
static struct scope scope_of(const struct open_fetch *fetch)
{
    return fetch->kind == FETCH_RESULTS ? (struct scope){ fetch->user_id }
                                        : (struct scope){ .fetch_id = fetch->id };
}

/* PUT /v1/agent/fetches/{id}/archive, for its credential files */
int api_fetch_put(struct request *req, struct error *err)
{
    const char *digest = NULL;
    struct open_fetch fetch;

    if (find_open(req, &fetch, err) < 0
        || request_query(req, "digest", parse_text, &digest, err) < 0)
        return -1;
    return receive_archive(req, digest, scope_of(&fetch).user_id, 0, err);
}

/* PUT /v1/agent/fetches/{id}/pieces */
int api_fetch_put_pieces(struct request *req, struct error *err)
{
    const char *digest = NULL;
    struct open_fetch fetch;

    if (find_open(req, &fetch, err) < 0 || request_query(req, "tree", parse_text, &digest, err) < 0)
        return -1;
    return receive_tree(req, scope_of(&fetch), digest, err);
}

static int check_fetch_result(const struct fetch_result *fetched, struct error *err)
{
    const int64_t counts[] = { fetched->files, fetched->bytes, fetched->written_bytes,
                               fetched->inherited_bytes };

    for (size_t i = 0; i < COUNT(counts); i++)
        if (counts[i] != NONE && (counts[i] < 0 || counts[i] > 64 * LIMIT_TREE_BYTES))
            return fail(err, ERROR_INVALID, "a size or count in the answer is out of range");
    if ((fetched->tree && !is_hex(fetched->tree, DIGEST_LENGTH))
        || (fetched->problem && strlen(fetched->problem) > sizeof err->text))
        return fail(err, ERROR_INVALID, "the answer's tree or problem is malformed");
    return credential_files_check(&fetched->credentials, err);
}

/* Fails unless the server has the files that the answer names. A list of outputs is not checked,
 * since its files stay on the cluster. */
static int require_files(struct request *req, const struct open_fetch *fetch,
                         const struct fetch_result *fetched, int64_t *tree_id, struct error *err)
{
    int stored = fetched->tree && fetch->kind <= FETCH_NAMED
                     ? store_tree_use(req->tx, scope_of(fetch), fetched->tree, tree_id, err)
                     : 1;

    if (stored == 0)
        return fail(err, ERROR_NO_SNAPSHOT, "the server lacks some of these files");
    return stored < 0 ? -1
                      : require_archive(req, fetched->credentials.archive,
                                        fetch->kind == FETCH_RESULTS, err);
}

/* Records that the job's folder is gone, if the answer says that the site purged it or that the
 * agent has cleaned it. */
static int note_folder(struct request *req, const struct open_fetch *fetch,
                       const struct fetch_result *fetched, struct error *err)
{
    struct job_folder folder = { fetch->attempt_id, fetch->seat,
                                 .state = fetched->purged ? FOLDER_PURGED : FOLDER_CLEANED, NONE };

    if (!fetched->purged && (fetch->kind != FETCH_CLEAN || fetched->problem))
        return 0;
    return store_folder_save(req->tx, req->caller.agent_id, &folder, err);
}

/* POST /v1/agent/fetches/{id} */
int api_fetch_answer(struct request *req, struct error *err)
{
    struct fetch_result fetched;
    struct open_fetch fetch;
    int64_t tree_id = 0, left;

    if (request_body(req, &fetch_result_schema, &fetched, err) < 0
        || check_fetch_result(&fetched, err) < 0 || db_lock(req->tx, err) < 0
        || find_open(req, &fetch, err) < 0
        || require_files(req, &fetch, &fetched, &tree_id, err) < 0
        || store_fetch_answer(req->tx, &fetch, &fetched, tree_id, err) < 0
        || note_folder(req, &fetch, &fetched, err) < 0
        || pubsub_publish(req->tx,
                          fetch.kind == FETCH_OUTPUTS ? TOPIC_PLACEMENT
                                                      : topic_of_fetch(req->arena, fetch.id),
                          err)
               < 0)
        return -1;

    /* An agent's orders have only its oldest FETCHES_PER_ORDERS fetches. New orders go out each
     * time it has answered half that many. */
    if (store_fetches_open(req->tx, req->caller.agent_id, &left, err) < 0
        || (left % (FETCHES_PER_ORDERS / 2) == 0
            && store_orders_changed(req->tx, req->caller.agent_id, err) < 0))
        return -1;
    return reply_nothing(req);
}
