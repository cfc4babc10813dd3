#include "http/dispatch.h"

#include <string.h>

#include "api/guard.h"
#include "berth/clock.h"
#include "berth/crypto.h"
#include "http/routes.h"
#include "http/traffic.h"
#include "store/metrics.h"

#define LONGEST_KEY 200

/* A browser is often left open, so it can make no invite, link or grant. */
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
    if (!text_after(path, "/v1/jobs") && !text_after(path, "/v1/groups"))
        return fail(err, ERROR_FORBIDDEN, "a browser can change only jobs; this needs a token");
    return 0;
}

static int identify(struct request *req, struct error *err)
{
    if (req->token)
        return store_caller(req->tx, req->token, &req->caller, err);
    if (!req->session)
        return fail(
            err, ERROR_UNAUTHORIZED,
            "this needs the header 'Authorization: Bearer TOKEN'; `berth login` gets a token");
    if (store_session_caller(req->tx, req->session, &req->caller, err) < 0)
        return -1;
    return check_session(req, err);
}

static int authenticate(struct request *req, struct error *err)
{
    enum role role = req->route->role;

    if (role == ROLE_ANYONE)
        return 0;
    if (identify(req, err) < 0)
        return -1;
    if ((role == ROLE_AGENT) != (req->caller.agent_id != 0))
        return fail(err, ERROR_FORBIDDEN, "this needs %s token",
                    role == ROLE_AGENT ? "an agent's" : "a member's");
    if (role == ROLE_ADMIN && !req->caller.admin)
        return fail(err, ERROR_FORBIDDEN,
                    "only an admin can do this; `berth user ls` shows who is one");
    return 0;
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
        return fail(err, ERROR_CONFLICT,
                    "this Idempotency-Key was used for a different request, whose answer was %.*s",
                    (int)strcspn(receipt.answer.data, "\n"), receipt.answer.data);
    if (receipt.request) {
        req->reply = (struct reply){ (int)receipt.status, "application/json", receipt.answer };
        return 0;
    }
    if (req->route->handle(req, err) < 0)
        return -1;
    receipt = (struct receipt){ digest, req->reply.status, req->reply.body };
    return store_receipt_add(req->tx, req->caller.user_id, key, &receipt, err);
}

/* Every pass of a long poll authenticates again, so that a revocation ends it. */
static int handle(struct tx *tx, void *context, struct error *err)
{
    struct request *req = context;
    int scrapes = req->route->role == ROLE_SCRAPER ? store_scraper_check(tx, req->token, err) : 0;

    req->tx = tx;
    if (scrapes < 0 || (!scrapes && authenticate(req, err) < 0) || guard_route(req, err) < 0)
        return -1;
    if (req->route->takes_key && req->idempotency_key)
        return handle_once_per_key(req, err);
    return req->route->handle(req, err);
}

static int handle_hangup(struct tx *tx, void *context, struct error *err)
{
    struct request *req = context;

    req->tx = tx;
    return (req->on_hangup && req->on_hangup(req, err) < 0) ? -1 : reply_nothing(req);
}

void dispatch(struct request *req)
{
    int64_t started = clock_steady();
    transaction_fn *pass = handle;
    struct error err;

    while (db_transaction(req->service->db, req->arena, pass, req, &err) >= 0) {
        if (req->reply.status) {
            traffic_record(req, started, NULL);
            return;
        }
        arena_free(req->arena);
        req->caller.user = NULL; /* it was in that arena, and is logged */
        enum awaited awaited =
            news_await(req->subscription, req->socket, req->deadline - clock_steady());

        if (awaited == AWAITED_HANGUP)
            pass = handle_hangup;
        else if (awaited != AWAITED_NEWS)
            req->deadline = 0;
    }
    reply_error(req, &err);
    traffic_record(req, started, &err);
}
