/* The poll loop: long-polls the server for orders, writes their permits into the journal, and posts
 * the orders for the other loops. Each answer renews the lease, which keeps a second copy of the
 * agent idle. If the server has a new epoch, as after a restore, the loop takes the posted orders
 * away from the other loops, and replays the journal first. */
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

struct poll_state {
    int64_t version; /* of the posted orders; the server's versions start at 1 */
    int64_t lease_s; /* 0 until this process has had the lease */
    struct replay_progress replay;
    char stamp[STAMP_SIZE]; /* a copy of the journal's, in case the disk is full */
    struct error last_error;
};

static int check_orders(const struct orders *orders, struct error *err)
{
    if (orders->lease_s <= 0)
        return fail(err, ERROR_INVALID, "the server sent orders without a lease");
    FOR_EACH (order, orders->orders) /* an attempt id becomes part of paths */
        if (!is_hex(order->attempt_id, ATTEMPT_ID_LENGTH) || order->pack > LIMIT_PACK
            || order->seats.count > LIMIT_PACK)
            return fail(err, ERROR_INVALID, "the server sent a malformed order");
    FOR_EACH (fetch, orders->fetches)
        if (!is_hex(fetch->attempt_id, ATTEMPT_ID_LENGTH))
            return fail(err, ERROR_INVALID, "the server sent a fetch with a malformed attempt id");
    FOR_EACH (supply, orders->supplies)
        if (!is_hex(supply->attempt_id, ATTEMPT_ID_LENGTH))
            return fail(err, ERROR_INVALID, "the server sent a fetch with a malformed attempt id");
    return data_orders_check(&orders->data, err);
}

/* The server counts a lease from when it gets the poll, or later. The agent counts it from when it
 * sent the poll, and has the kernel kill this process somewhat early, since clocks differ in
 * speed. */
static void renew_lease(struct poll_state *state, const struct orders *orders, int64_t sent_at)
{
    state->lease_s = MIN(orders->lease_s, DAY_S);
    watchdog_kill_me_at(sent_at + state->lease_s * SECOND_MS * 11 / 12);
}

/* How long the server may delay its answer. One lease must last through its own poll and the next,
 * with time to spare. */
static int poll_wait_s(const struct worker *worker, const struct poll_state *state)
{
    return worker->once ? 1 : (int)MAX(1, MIN(state->lease_s / 3, LIMIT_WAIT_S));
}

/* Several threads may each keep older orders alive, so the orders are copied without their JSON to
 * save memory. Any change makes the server send all orders again. So the more orders there are, the
 * longer the loop pauses to let changes accumulate. */
static void post(const struct worker *worker, struct arena *arena, const struct orders *orders)
{
    struct arena posted = { 0 };
    int64_t pause_ms = MIN((int64_t)orders->orders.count / ORDERS_PER_MS, LONGEST_PAUSE_MS);

    shared_state_post(worker->shared, SHARED_ORDERS, &posted,
                      record_copy(&posted, &orders_schema, orders));
    arena_free(arena);
    clock_sleep(pause_ms);
}

static int64_t poll_server(struct worker *worker, struct arena *arena, struct error *err)
{
    struct poll_state *state = worker->memory;
    struct journal journal = journal_open(arena, worker->agent);
    struct poll poll = { worker->agent->sender, state->version,
                         state->replay.over ? state->replay.epoch : journal.head.epoch,
                         text_or(journal_stamp(&journal), state->stamp) };
    struct orders *orders = arena_alloc(arena, sizeof *orders);
    struct call call = {
        .method = "POST",
        .path = text_format(arena, "/v1/agent/poll?wait=%d", poll_wait_s(worker, state)),
        .json = record_to_json(arena, &poll_schema, &poll),
        .schema = &orders_schema,
        .record = orders,
    };
    log_rotate(agent_path(arena, worker->agent, AGENT_LOG));
    int64_t sent_at = watchdog_clock();

    if (client_call(worker->client, arena, &call, err) < 0 || check_orders(orders, err) < 0) {
        /* After an outage, ask afresh: a restored database may reuse a version. */
        state->version = 0;

        /* Another copy has the lease although ours has not run out, so the server's clock has
         * jumped. */
        if (err->kind == ERROR_CONFLICT && state->lease_s)
            watchdog_replace_me();
        return -1;
    }
    renew_lease(state, orders, sent_at);
    snprintf(state->stamp, sizeof state->stamp, "%s", text_or(orders->stamp, ""));
    journal_keep_stamp(&journal, state->stamp);

    if (orders->epoch_info.epoch && orders->epoch_info.epoch != poll.epoch) {
        shared_state_post(worker->shared, SHARED_ORDERS, &(struct arena){ 0 }, NULL);
        state->version = 0;
        return send_replay(&journal, worker->client, &orders->epoch_info, &state->replay, err);
    }
    log_change("journal", &state->last_error, journal_note(&journal, orders, err) < 0 ? err : NULL);
    state->version = orders->version;
    post(worker, arena, orders);
    return 0;
}

const struct loop poll_loop = { "server", sizeof(struct poll_state), poll_server };
