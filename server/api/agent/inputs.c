/* The files that an attempt needs: its snapshot, and earlier jobs' outputs, which other agents
 * supply through the server; see berth/wire/files.h. */
#include "store/inputs.h"
#include "api/api.h"
#include "berth/base/crypto.h"
#include "berth/base/utf8.h"
#include "store/jobs.h"
#include "store/wants.h"

static int find(struct request *req, struct agent_attempt *attempt, struct error *err)
{
    return store_agent_attempt_find(req->tx, req->caller.agent_id, req->parameter, attempt, err);
}

/* GET /v1/agent/attempts/{attempt}/inputs */
int api_attempt_inputs(struct request *req, struct error *err)
{
    struct agent_attempt attempt;
    struct inputs inputs;

    if (find(req, &attempt, err) < 0
        || store_inputs_of_attempt(req->tx, req->parameter, &inputs, err) < 0)
        return -1;
    return reply_record(req, 200, &inputs_schema, &inputs);
}

int read_wants(struct request *req, struct wanted_pieces *wanted, struct error *err)
{
    if (request_body(req, &wanted_pieces_schema, wanted, err) < 0)
        return -1;
    FOR_EACH (piece, wanted->pieces)
        if (!piece->digest || !is_hex(piece->digest, DIGEST_LENGTH)
            || wanted->pieces.count > LIMIT_PIECES_WANTED)
            return fail(err, ERROR_INVALID, "an agent can want up to %d pieces, each by its digest",
                        LIMIT_PIECES_WANTED);
    return 0;
}

/* PUT /v1/agent/attempts/{attempt}/wants */
int api_attempt_wants(struct request *req, struct error *err)
{
    struct wanted_pieces wanted;
    struct agent_attempt attempt;

    if (find(req, &attempt, err) < 0 || read_wants(req, &wanted, err) < 0)
        return -1;
    return store_wants_set(req->tx, req->caller.agent_id, req->parameter, &wanted, err) < 0
               ? -1
               : reply_nothing(req);
}

int reply_wanted_pieces(struct request *req, int64_t fetch, struct error *err)
{
    struct texts sent;

    if (reply_pieces(req, (struct piece_grant){ { .fetch_id = fetch } }, &sent, err) < 0)
        return -1;
    if (sent.count == 0 && request_can_wait(req))
        req->reply = (struct reply){ 0 };
    return sent.count > 0 ? store_wants_delivered(req->tx, req->caller.agent_id, fetch, sent, err)
                          : 0;
}

/* GET /v1/agent/attempts/{attempt}/pieces */
int api_attempt_pieces(struct request *req, struct error *err)
{
    struct agent_attempt attempt;
    int64_t fetch = 0;

    if (find(req, &attempt, err) < 0 || request_query(req, "fetch", parse_natural, &fetch, err) < 0)
        return -1;
    if (!fetch && !attempt.tree_id)
        return fail(err, ERROR_REFUSED,
                    "the server no longer has the job's files; submit it again");
    if (!fetch)
        return reply_tree_pieces(req, attempt.tree_id, err);
    request_watch(req, topic_of_fetch(req->arena, fetch));
    return store_wants_check(req->tx, req->parameter, fetch, err) < 0
               ? -1
               : reply_wanted_pieces(req, fetch, err);
}

static int find_supply(struct request *req, int64_t *fetch, struct error *err)
{
    if (request_id(req, fetch, err) < 0
        || store_supply_check(req->tx, req->caller.agent_id, *fetch, err) < 0)
        return -1;
    return pubsub_publish(req->tx, topic_of_fetch(req->arena, *fetch), err);
}

/* PUT /v1/agent/supplies/{id} */
int api_supply_put(struct request *req, struct error *err)
{
    struct missing_pieces answer = { 0 };
    int64_t fetch;
    int asks = find_supply(req, &fetch, err) < 0
                   ? -1
                   : receive_pieces(req, (struct scope){ .fetch_id = fetch }, err);

    if (asks < 0 || (asks && store_wants_open(req->tx, fetch, &answer.missing, err) < 0))
        return -1;
    return reply_record(req, 200, &missing_pieces_schema, &answer);
}

/* POST /v1/agent/supplies/{id}/failure */
int api_supply_fail(struct request *req, struct error *err)
{
    struct fetch_result fetched;
    int64_t fetch;

    if (request_body(req, &fetch_result_schema, &fetched, err) < 0
        || find_supply(req, &fetch, err) < 0
        || store_supply_fail(req->tx, fetch,
                             utf8_cut(req->arena, text_or(fetched.problem, "?"), LIMIT_REASON / 2),
                             err)
               < 0)
        return -1;
    return reply_nothing(req);
}
