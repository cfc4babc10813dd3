#include "berth/crypto.h"
#include "berth/limits.h"
#include "berth/log.h"
#include "duties/duty.h"
#include "journal/testimony.h"

struct poller {
    int64_t version; /* of the orders in the mailbox; the server's start at 1 */
    struct hearing hearing;
    struct error last_trouble;
};

static int check_orders(const struct orders *orders, struct error *err)
{
    FOR_EACH (order, orders->orders) /* a token becomes part of paths */
        if (!is_hex(order->token, TOKEN_LENGTH) || order->pack > LIMIT_PACK
            || order->seats.count > LIMIT_PACK)
            return fail(err, ERROR_INVALID, "the server sent a malformed order");
    FOR_EACH (fetch, orders->fetches)
        if (!is_hex(fetch->token, TOKEN_LENGTH))
            return fail(err, ERROR_INVALID, "the server sent a fetch with a malformed token");
    return 0;
}

static int64_t poll_server(struct worker *worker, struct arena *arena, struct error *err)
{
    struct poller *poller = worker->memory;
    struct journal journal = journal_open(arena, worker->agent);
    struct poll poll = { worker->agent->greeting, poller->version,
                         poller->hearing.over ? poller->hearing.epoch : journal.head.epoch };
    struct orders *orders = arena_alloc(arena, sizeof *orders);
    struct call call = {
        .method = "POST",
        .path = text_format(arena, "/v1/agent/poll?wait=%d", worker->hurried ? 1 : LIMIT_WAIT_S),
        .json = record_to_json(arena, &poll_schema, &poll),
        .schema = &orders_schema,
        .record = orders,
    };

    if (client_call(worker->client, arena, &call, err) < 0 || check_orders(orders, err) < 0) {
        /* After an outage, ask afresh: a restored database may reuse a version. */
        poller->version = 0;
        if (err->kind == ERROR_CONFLICT) /* another copy holds the lease */
            mailbox_post(worker->box, LETTER_ORDERS, arena, NULL);
        return -1;
    }
    if (orders->era.epoch && orders->era.epoch != poll.epoch) {
        mailbox_post(worker->box, LETTER_ORDERS, &(struct arena){ 0 }, NULL);
        poller->version = 0;
        return testify(&journal, worker->client, &orders->era, &poller->hearing, err);
    }
    log_change("journal", &poller->last_trouble,
               journal_note(&journal, orders, err) < 0 ? err : NULL);
    poller->version = orders->version;
    mailbox_post(worker->box, LETTER_ORDERS, arena, orders);
    return 0;
}

const struct duty poller_duty = { "server", sizeof(struct poller), poll_server };
