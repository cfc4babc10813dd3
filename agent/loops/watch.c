#include <stdio.h>

#include "berth/base/clock.h"
#include "berth/os/log.h"
#include "journal/journal.h"
#include "loops/check_attempt.h"

#define LOOK_MS 200 /* files are polled: inotify does not cross hosts */
#define WAITING_PER_LOOK 40
#define LONGEST_STRIDE 25
#define REPORTS_PER_CALL 200
#define CHILDREN_PER_CALL 3000 /* with one more report, they still fit in a request */

struct watcher {
    int64_t epoch;   /* a new one has lost what was sent, so every watch starts over */
    int64_t version; /* of the orders that the watches match, place for place */
    struct {
        LIST_OF(struct watch);
    } watches;
    struct error last_trouble; /* with a single attempt */
    size_t looks;
};

/* Keeps the watches of attempts that are still ordered, and forgets all about the others. */
static int follow_orders(struct worker *worker, struct arena *arena, const struct orders *orders,
                         struct error *err)
{
    struct watcher *watcher = worker->memory, next = { .epoch = orders->epoch_info.epoch,
                                                       .version = orders->version,
                                                       .last_trouble = watcher->last_trouble };
    struct texts ordered = { 0 }, recorded;
    struct arena kept = { 0 };

    next.watches.capacity = orders->orders.count;
    next.watches.items = arena_alloc(&kept, next.watches.capacity * sizeof(struct watch));
    FOR_EACH (order, orders->orders) {
        struct watch watch = { 0 };

        FOR_EACH (old, watcher->watches)
            if (text_equal(old->attempt_id, order->attempt_id) && watcher->epoch == next.epoch)
                watch = *old;
        if (!*watch.attempt_id)
            watch.tally = miss_count_load(arena, worker->agent, order->attempt_id);
        watch.only_waits = false;
        snprintf(watch.attempt_id, sizeof watch.attempt_id, "%s", order->attempt_id);
        LIST_ADD(&kept, next.watches, watch);
        LIST_ADD(arena, ordered, order->attempt_id);
    }
    arena_free(&worker->kept);
    worker->kept = kept;
    *watcher = next;

    /* A record that is newer than these orders must stay, so look at the latest after listing. */
    if (submission_attempt_ids(arena, worker->agent, &recorded, err) < 0)
        return -1;
    if (shared_state_read(worker->shared, SHARED_ORDERS, arena) == orders)
        FOR_EACH (attempt_id, recorded)
            if (!texts_have(ordered, *attempt_id))
                journal_retire(arena, worker->agent, *attempt_id);
    return 0;
}

static bool matches_orders(const struct watcher *watcher, const struct orders *orders)
{
    if (watcher->epoch != orders->epoch_info.epoch || watcher->version != orders->version
        || watcher->watches.count != orders->orders.count)
        return false;
    for (size_t i = 0; i < orders->orders.count; i++)
        if (!text_equal(watcher->watches.items[i].attempt_id, orders->orders.items[i].attempt_id))
            return false;
    return true;
}

static const char *fingerprint(struct arena *arena, const struct report *report)
{
    return digest_of(arena, bytes_of(record_write(arena, &report_schema, report)));
}

static int send_reports(struct worker *worker, struct arena *arena, struct reports *message,
                        struct error *err)
{
    struct watcher *watcher = worker->memory;

    message->now_ms = clock_now();
    message->epoch = watcher->epoch;
    struct call call = { "POST", "/v1/agent/reports",
                         record_to_json(arena, &reports_schema, message) };

    if (client_call(worker->client, arena, &call, err) < 0)
        return -1;
    FOR_EACH (report, message->reports) {
        FOR_EACH (watch, watcher->watches) {
            if (text_equal(watch->attempt_id, report->attempt_id)) {
                snprintf(watch->reported, sizeof watch->reported, "%s", fingerprint(arena, report));
                watch->over = report->stage == STAGE_ENDED;
                for (size_t i = 0; i < MIN(report->seats.count, LIMIT_PACK); i++)
                    watch->end_reported[i] |= report->seats.items[i].outcome != OUTCOME_NONE;
            }
        }
    }
    return 0;
}

/* Adds the attempt's report to the message if the server has not had it. */
static int look_at(struct look look, struct arena *arena, struct reports *message, bool *busy,
                   struct error *err)
{
    struct arena scratch = { 0 };
    struct report report;

    look.arena = &scratch;
    int result = look_report(&look, &report, busy, err);

    bool is_news = result > 0 && !text_equal(fingerprint(&scratch, &report), look.watch->reported);

    look.watch->only_waits =
        result > 0 && !is_news && report.stage == STAGE_QUEUED && !report.arrived;
    if (is_news)
        list_append(arena, &message->reports, record_copy(arena, &report_schema, &report),
                    sizeof report);
    arena_free(&scratch);
    return result;
}

/* Many waiting attempts take turns, to spare a shared file system. Of the usual 200 each has one
 * within a second, and of any number within five. */
static bool has_turn(const struct watcher *watcher, size_t place)
{
    size_t stride = MIN(1 + (watcher->watches.count - 1) / WAITING_PER_LOOK, LONGEST_STRIDE);
    const struct watch *watch = &watcher->watches.items[place];

    return !watch->over && (!watch->only_waits || (place + watcher->looks) % stride == 0);
}

static bool has_room(const struct reports *message)
{
    size_t children = 0;

    FOR_EACH (report, message->reports)
        children += report->children.count;
    return message->reports.count < REPORTS_PER_CALL && children < CHILDREN_PER_CALL;
}

static int64_t watch_attempts(struct worker *worker, struct arena *arena, struct error *err)
{
    const struct orders *orders = shared_state_read(worker->shared, SHARED_ORDERS, arena);
    struct watcher *watcher = worker->memory;
    struct look look = { worker,
                         .listing = shared_state_read(worker->shared, SHARED_LISTING, arena),
                         .last_trouble = &watcher->last_trouble };
    struct reports message = { 0 };
    bool busy = false;

    if (!orders)
        return UNTIL_WOKEN;
    if (!matches_orders(watcher, orders) && follow_orders(worker, arena, orders, err) < 0)
        return -1;
    for (size_t i = 0; i < watcher->watches.count && has_room(&message); i++) {
        look.watch = &watcher->watches.items[i];
        look.evidence.order = &orders->orders.items[i];
        if (!has_turn(watcher, i) || look_at(look, arena, &message, &busy, err) >= 0)
            continue;
        if (err->kind == ERROR_UNAVAILABLE)
            return -1;
        log_change("watch", &watcher->last_trouble, err); /* and on to the others */
    }
    watcher->looks++;
    if (message.reports.count > 0 && send_reports(worker, arena, &message, err) < 0)
        return -1;
    return busy ? 0 : orders->orders.count > 0 ? LOOK_MS : UNTIL_WOKEN;
}

const struct loop watch_loop = { "reports", sizeof(struct watcher), watch_attempts };
