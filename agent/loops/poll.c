#include <stdio.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/os/log.h"
#include "daemon/watchdog.h"
#include "journal/replay.h"
#include "loops/loop.h"

#define ORDERS_PER_MS 2
#define LONGEST_PAUSE_MS (2 * SECOND_MS)

struct poller {
    int64_t version; /* of the orders in the mailbox; the server's start at 1 */
    int64_t lease_s; /* 0 until this process has held it */
    struct hearing hearing;
    char stamp[STAMP_SIZE]; /* for when the disk is full */
    struct error last_trouble;
};

static int check_orders(const struct orders *orders, struct error *err)
{
    if (orders->lease_s <= 0)
        return fail(err, ERROR_INVALID, "the server sent orders without a lease");
    FOR_EACH (order, orders->orders) /* a token becomes part of paths */
        if (!is_hex(order->attempt_id, ATTEMPT_ID_LENGTH) || order->pack > LIMIT_PACK
            || order->seats.count > LIMIT_PACK)
            return fail(err, ERROR_INVALID, "the server sent a malformed order");
    FOR_EACH (fetch, orders->fetches)
        if (!is_hex(fetch->attempt_id, ATTEMPT_ID_LENGTH))
            return fail(err, ERROR_INVALID, "the server sent a fetch with a malformed attempt id");
    FOR_EACH (supply, orders->supplies)
        if (!is_hex(supply->attempt_id, ATTEMPT_ID_LENGTH))
            return fail(err, ERROR_INVALID, "the server sent a fetch with a malformed attempt id");
    return 0;
}

/* The server counts a lease from when it gets the poll, or later. This counts it from the sending,
 * and ends it early, since clocks differ in speed. */
static void hold_lease(struct poller *poller, const struct orders *orders, int64_t sent_at)
{
    poller->lease_s = MIN(orders->lease_s, DAY_S);
    watchdog_kill_me_at(sent_at + poller->lease_s * SECOND_MS * 11 / 12);
}

/* One lease must last through its own poll and the next, with time to spare. */
static int patience_s(const struct worker *worker, const struct poller *poller)
{
    return worker->once ? 1 : (int)MAX(1, MIN(poller->lease_s / 3, LIMIT_WAIT_S));
}

/* Several threads may each be at work on older orders, so these are posted without their JSON. Any
 * change brings all of them again, so the more there are, the longer changes are left to gather. */
static void post(const struct worker *worker, struct arena *arena, const struct orders *orders)
{
    struct arena letter = { 0 };
    int64_t pause_ms = MIN((int64_t)orders->orders.count / ORDERS_PER_MS, LONGEST_PAUSE_MS);

    shared_state_post(worker->shared, SHARED_ORDERS, &letter,
                      record_copy(&letter, &orders_schema, orders));
    arena_free(arena);
    clock_sleep(pause_ms);
}

static int64_t poll_server(struct worker *worker, struct arena *arena, struct error *err)
{
    struct poller *poller = worker->memory;
    struct journal journal = journal_open(arena, worker->agent);
    struct poll poll = { worker->agent->sender, poller->version,
                         poller->hearing.over ? poller->hearing.epoch : journal.head.epoch,
                         text_or(journal_stamp(&journal), poller->stamp) };
    struct orders *orders = arena_alloc(arena, sizeof *orders);
    struct call call = {
        .method = "POST",
        .path = text_format(arena, "/v1/agent/poll?wait=%d", patience_s(worker, poller)),
        .json = record_to_json(arena, &poll_schema, &poll),
        .schema = &orders_schema,
        .record = orders,
    };
    log_rotate(agent_path(arena, worker->agent, AGENT_LOG));
    int64_t sent_at = watchdog_clock();

    if (client_call(worker->client, arena, &call, err) < 0 || check_orders(orders, err) < 0) {
        /* After an outage, ask afresh: a restored database may reuse a version. */
        poller->version = 0;
        if (err->kind == ERROR_CONFLICT && poller->lease_s) /* the server's clock has jumped */
            watchdog_replace_me();
        return -1;
    }
    hold_lease(poller, orders, sent_at);
    snprintf(poller->stamp, sizeof poller->stamp, "%s", text_or(orders->stamp, ""));
    journal_keep_stamp(&journal, poller->stamp);

    if (orders->epoch_info.epoch && orders->epoch_info.epoch != poll.epoch) {
        shared_state_post(worker->shared, SHARED_ORDERS, &(struct arena){ 0 }, NULL);
        poller->version = 0;
        return send_replay(&journal, worker->client, &orders->epoch_info, &poller->hearing, err);
    }
    log_change("journal", &poller->last_trouble,
               journal_note(&journal, orders, err) < 0 ? err : NULL);
    poller->version = orders->version;
    post(worker, arena, orders);
    return 0;
}

const struct loop poll_loop = { "server", sizeof(struct poller), poll_server };
