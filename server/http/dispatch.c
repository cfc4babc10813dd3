/* A request passes through here in two steps.
 *
 * When its headers have come, dispatch_reserve() finds the caller's throttle bucket and reserves
 * room for the body. A cache of tokens usually saves a query there, but grants nothing.
 *
 * When the body has come, dispatch() runs a pass: one transaction that authenticates the caller,
 * calls the service's before_handler, runs the route's handler and writes the audit log. A handler
 * that sets no reply is a long poll. It waits with no database connection, and gets another pass
 * when its topic is published, its time is up or the client hangs up. */
#include "http/dispatch.h"

#include <string.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "http/audit.h"
#include "http/request_metrics.h"
#include "http/route_match.h"
#include "store/metrics.h"

#define LONGEST_KEY 200

/* A browser is often left signed in, so its session may change only jobs and groups. It can make no
 * invite, link or grant. */
static int check_session(const struct request *req, struct error *err)
{
    const char *path = req->route->path;

    if (text_equal(req->route->method, "GET"))
        return 0;
    if (require_same_origin(req, err) < 0)
        return -1;
    if (text_equal(path, "/v1/session/end"))
        return 0;
    if (req->caller.read_only)
        return fail(err, ERROR_FORBIDDEN, "this browser was signed in with --read-only");
    if (strstr(path, "/purge"))
        return fail(err, ERROR_FORBIDDEN, "a browser cannot erase a job; use `berth purge`");
    if (!text_after(path, "/v1/jobs") && !text_after(path, "/v1/groups"))
        return fail(err, ERROR_FORBIDDEN, "a browser can change only jobs; this needs a token");
    return 0;
}

/* An unconfirmed login may only read, log out, sign a browser in, and fetch the files that the lab
 * shares. */
static int check_unconfirmed(const struct request *req, struct error *err)
{
    const char *path = req->route->path;
    bool only_reads = text_equal(req->route->method, "GET") || text_after(path, "/v1/session")
                      || texts_have(TEXTS("/v1/logout", "/v1/jobs/{id}/fetches"), path)
                      || text_after(path, "/v1/jobs/zip");

    return only_reads && req->route->role != ROLE_ADMIN ? 0 : require_confirmed(req, err);
}

static const char *secret_of(const struct request *req)
{
    return req->token ? req->token : req->session;
}

/* Fills in req->caller. Returns 1 for the token of the metrics scraper, which has no caller. */
static int identify(struct tx *tx, void *context, struct error *err)
{
    struct request *req = context;
    int scrapes = req->route->role == ROLE_SCRAPER ? store_scraper_check(tx, req->token, err) : 0;

    if (scrapes != 0)
        return scrapes;
    int found = req->token ? store_caller(tx, req->token, &req->caller, err)
                           : store_session_caller(tx, req->session, &req->caller, err);

    return MIN(found, 0);
}

static int authenticate(struct request *req, struct error *err)
{
    enum role role = req->route->role;

    if (role == ROLE_ANYONE)
        return 0;

    /* Audited routes take the lock first, so that a token cannot make an invite while it is being
     * revoked. */
    if (req->route->audit && db_lock(req->tx, err) < 0)
        return -1;
    int scrapes = identify(req->tx, req, err);

    if (scrapes != 0)
        return MIN(scrapes, 0);
    if ((!req->token && check_session(req, err) < 0) || check_unconfirmed(req, err) < 0)
        return -1;
    if ((role == ROLE_AGENT) != (req->caller.agent_id != 0))
        return fail(err, ERROR_FORBIDDEN, "this needs %s token",
                    role == ROLE_AGENT ? "an agent's" : "a member's");
    if (role == ROLE_ADMIN && !req->caller.admin)
        return fail(err, ERROR_FORBIDDEN,
                    "only an admin can do this; `berth user ls` shows who is one");
    return 0;
}

/* A long poll is audited only in its first pass. */
static int run_handler(struct request *req, struct error *err)
{
    bool is_first = !req->is_long_poll;

    if (req->route->handle(req, err) < 0)
        return -1;
    return is_first ? audit_request(req, err) : 0;
}

static int reply_key_reused(struct request *req, const struct receipt *receipt, struct error *err)
{
    json_t *first;

    if (json_read(req->arena, receipt->answer, &first, err) < 0)
        return -1;
    error_set(err, ERROR_CONFLICT,
              "this Idempotency-Key was used for a different request, whose answer was %.*s",
              (int)strcspn(receipt->answer.data, "\n"), receipt->answer.data);
    json_t *refusal = error_to_json(req->arena, err);

    json_object_set(refusal, "first_answer", first);
    return reply_json(req, error_http_status(err->kind), refusal);
}

static int handle_once_per_key(struct request *req, struct error *err)
{
    const char *key = req->idempotency_key;
    const char *digest =
        text_format(req->arena, "%s %s", req->route->path, digest_of(req->arena, req->body));
    struct receipt receipt;

    if (!*key || strlen(key) > LONGEST_KEY)
        return fail(err, ERROR_INVALID, "Idempotency-Key must have 1 to %d bytes", LONGEST_KEY);
    if (store_receipt_find(req->tx, req->caller.user_id, key, &receipt, err) < 0)
        return -1;
    if (receipt.request && !text_equal(receipt.request, digest))
        return reply_key_reused(req, &receipt, err);
    if (receipt.request) {
        req->reply = (struct reply){ (int)receipt.status, "application/json", receipt.answer,
                                     .is_repeat = true };
        return 0;
    }
    if (run_handler(req, err) < 0)
        return -1;
    receipt = (struct receipt){ digest, req->reply.status, req->reply.body };
    return store_receipt_add(req->tx, req->caller.user_id, key, &receipt, err);
}

/* Every pass of a long poll authenticates again, so that a revocation ends it. */
static int handle(struct tx *tx, void *context, struct error *err)
{
    struct request *req = context;

    req->tx = tx;
    if (authenticate(req, err) < 0 || req->service->before_handler(req, err) < 0)
        return -1;
    if (req->route->takes_key && req->idempotency_key)
        return handle_once_per_key(req, err);
    return run_handler(req, err);
}

static int handle_hangup(struct tx *tx, void *context, struct error *err)
{
    struct request *req = context;

    req->tx = tx;
    return (req->on_hangup && req->on_hangup(req, err) < 0) ? -1 : reply_nothing(req);
}

static int run_passes(struct request *req, struct error *err)
{
    transaction_fn *pass = handle;

    while (throttle_transaction(req->bucket, req->arena, pass, req, err) >= 0) {
        if (req->reply.status)
            return 0;
        arena_free(req->arena);
        req->caller.user = NULL; /* the name was in that arena, and the log would read it */
        enum awaited awaited =
            pubsub_await(req->subscription, req->socket, req->deadline - clock_steady());

        if (awaited == AWAITED_HANGUP)
            pass = handle_hangup;
        else if (awaited != AWAITED_MESSAGE)
            req->deadline = 0;
    }
    return -1;
}

/* Replies with ERR. After too many failed logins from an address, its further failures get status
 * 429. A valid token is still accepted, so members who share that address with someone who guesses
 * tokens can get in. */
static void refuse(struct request *req, struct error *err)
{
    bool is_anonymous = req->bucket->caller_class == CALLER_ANONYMOUS;
    int barred_s = 0;

    if (err->kind == ERROR_UNAUTHORIZED && is_anonymous)
        barred_s = throttle_count_failed_login(req->bucket);
    else if (err->kind == ERROR_UNAUTHORIZED)
        throttle_cache_put(req->service->throttle, secret_of(req), NULL);
    if (barred_s)
        error_prefix(err, "too many failed logins from this address");
    reply_error(req, err);
    if (barred_s)
        req->reply.status = error_http_status(ERROR_BUSY);
    req->reply.retry_after_s =
        err->kind == ERROR_BUSY || err->kind == ERROR_UNAVAILABLE ? 1 : barred_s;
    request_metrics_record(req, err);
}

static int find_bucket(struct request *req, struct error *err)
{
    struct throttle *throttle = req->service->throttle;
    const char *secret = secret_of(req);

    if (req->route->role == ROLE_ANYONE)
        return 0;
    if (!secret)
        return fail(
            err, ERROR_UNAUTHORIZED,
            "this needs the header 'Authorization: Bearer TOKEN'; `berth login` gets a token");
    struct throttle_bucket *bucket = throttle_cache_get(throttle, secret);

    if (!bucket) {
        if (throttle_transaction(req->bucket, req->arena, identify, req, err) < 0)
            return -1;
        bucket = throttle_bucket_of_caller(throttle, &req->caller);
        throttle_cache_put(throttle, secret, bucket);
    }
    req->bucket = bucket;
    return 0;
}

void dispatch_reserve(struct request *req, struct load load)
{
    struct error err;

    req->started = clock_steady();
    if (find_bucket(req, &err) < 0 || throttle_reserve(req->bucket, req->lasting, load, &err) < 0)
        refuse(req, &err);
}

/* A reply stays in memory until the client has read it, so it counts against the bucket. If the
 * bucket is full, only a GET can still be refused, since a GET has changed nothing. */
static int reserve_for_reply(struct request *req, struct error *err)
{
    struct load load = { .bytes = (int64_t)req->reply.body.size };

    return text_equal(req->route->method, "GET")
               ? throttle_reserve(req->bucket, req->lasting, load, err)
               : 0;
}

void dispatch(struct request *req)
{
    struct error err;

    req->started = clock_steady(); /* how slowly the body came is not the server's doing */
    if (request_prepare_wait(req, &err) < 0 || run_passes(req, &err) < 0
        || reserve_for_reply(req, &err) < 0)
        refuse(req, &err);
    else
        request_metrics_record(req, NULL);
}
