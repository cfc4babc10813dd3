/* The poll loop: long-polls the server for the orders that have changed, writes their permits into
 * the journal, and posts all orders for the other loops. Each answer renews the lease, which keeps
 * a second copy of the agent idle. If the server has a new epoch, as after a restore, the loop
 * takes the posted orders away from the other loops, and replays the journal first. */
#include <stdio.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/os/log.h"
#include "daemon/watchdog.h"
#include "journal/replay.h"
#include "loops/loop.h"
#include "loops/orders_merge.h"

#define ORDERS_PER_MS 20
#define LONGEST_PAUSE_MS 500

struct poll_state {
    int64_t version; /* of the posted orders; the server's versions start at 1 */
    int64_t since;   /* the same, unless a permit that came after this version was left out */
    int64_t lease_s; /* 0 until this process has had the lease */
    struct replay_progress replay;
    char stamp[STAMP_SIZE]; /* a copy of the journal's, in case the disk is full */
    struct error last_error;
};

/* The pages of one answer so far. */
struct pages {
    struct poll poll;
    struct arena arena;
    const struct orders *orders; /* with the changes of those pages; in that arena, or NULL */
    int64_t version;             /* of the first page */
    bool has_news, lacks_permits;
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

static int ask(struct worker *worker, struct journal *journal, struct poll poll,
               struct orders *page, struct error *err)
{
    struct poll_state *state = worker->memory;
    struct arena *arena = journal->arena;

    poll.stamp = text_or(journal_stamp(journal), state->stamp);
    struct call call = {
        .method = "POST",
        .path = text_format(arena, "/v1/agent/poll?wait=%d", poll_wait_s(worker, state)),
        .json = record_to_json(arena, &poll_schema, &poll),
        .schema = &orders_schema,
        .record = page,
    };
    int64_t sent_at = watchdog_clock();

    if (client_call(worker->client, arena, &call, err) < 0 || check_orders(page, err) < 0) {
        /* After an outage, ask afresh: a restored database may reuse a version. */
        state->version = state->since = 0;

        /* Another copy has the lease although ours has not run out, so the server's clock has
         * jumped. */
        if (err->kind == ERROR_CONFLICT && state->lease_s)
            watchdog_replace_me();
        return -1;
    }
    renew_lease(state, page, sent_at);
    snprintf(state->stamp, sizeof state->stamp, "%s", text_or(page->stamp, ""));
    journal_keep_stamp(journal, state->stamp);
    return 0;
}

/* Whether the page differs from the ORDERS so far in more than its time. */
static bool is_news(const struct orders *orders, const struct orders *page)
{
    if (!orders || page->orders.count > 0)
        return true;
    struct orders before = *orders;

    before.orders = page->orders;
    before.stamp = page->stamp;
    before.epoch_info.now = page->epoch_info.now;
    return !record_equal(&orders_schema, &before, page);
}

static void add_page(struct pages *pages, const struct orders *page)
{
    struct arena merged = { 0 };

    if (!is_news(pages->orders, page))
        return;
    pages->orders = orders_merge(&merged, pages->orders, page);
    arena_free(&pages->arena);
    pages->arena = merged;
    pages->has_news = true;
}

static void post(const struct worker *worker, struct journal *journal, struct pages *pages,
                 const struct orders *last)
{
    struct poll_state *state = worker->memory;

    if (!state->since || last->dropped.count > 0)
        journal_forget_others(journal, pages->orders);
    state->version = pages->version;
    state->since = pages->lacks_permits ? state->since : pages->version;

    /* An attempt has come or gone without a change of its order, as when its job was deleted. */
    if (pages->poll.since && last->version == pages->version
        && last->count != (int64_t)pages->orders->orders.count)
        state->version = state->since = 0;
    if (pages->has_news)
        shared_state_post(worker->shared, SHARED_ORDERS, &pages->arena, pages->orders);
}

/* Returns 1 if another page is to come. */
static int take_page(struct worker *worker, struct journal *journal, struct pages *pages,
                     struct error *err)
{
    struct poll_state *state = worker->memory;
    struct orders page;

    pages->poll.epoch = state->replay.over ? state->replay.epoch : journal->head.epoch;
    if (ask(worker, journal, pages->poll, &page, err) < 0)
        return -1;
    if (page.epoch_info.epoch && page.epoch_info.epoch != pages->poll.epoch) {
        shared_state_post(worker->shared, SHARED_ORDERS, &(struct arena){ 0 }, NULL);
        state->version = state->since = 0;
        return send_replay(journal, worker->client, &page.epoch_info, &state->replay, err);
    }
    bool has_failed = journal_note(journal, &page, err) < 0;

    log_change("journal", &state->last_error, has_failed ? err : NULL);
    pages->lacks_permits |= has_failed;
    pages->version = pages->poll.after ? pages->version : page.version;
    add_page(pages, &page);
    pages->poll.after = pages->orders->next;
    if (!page.next)
        post(worker, journal, pages, &page);
    return page.next != NULL;
}

/* Each post makes the loops go through all orders. So the more orders there are, the longer this
 * loop then pauses to let changes accumulate. */
static int64_t poll_server(struct worker *worker, struct arena *arena, struct error *err)
{
    const struct poll_state *state = worker->memory;
    struct pages pages = { { worker->agent->sender, state->version, .since = state->since } };
    int64_t pause_ms = 0;
    int more = 1;

    if (state->since)
        pages.orders = shared_state_read(worker->shared, SHARED_ORDERS, &pages.arena);
    if (pages.orders)
        pause_ms = MIN((int64_t)pages.orders->orders.count / ORDERS_PER_MS, LONGEST_PAUSE_MS);
    log_rotate(agent_path(arena, worker->agent, AGENT_LOG));
    while (more > 0) {
        struct arena scratch = { 0 };
        struct journal journal = journal_open(&scratch, worker->agent);

        more = take_page(worker, &journal, &pages, err);
        arena_free(&scratch);
    }
    arena_free(&pages.arena);
    clock_sleep(pause_ms);
    return more;
}

const struct loop poll_loop = { "server", sizeof(struct poll_state), poll_server };
