/* The watch loop: checks every ordered attempt five times a second (check_attempt.c), and sends the
 * reports that differ from what the server last took. It keeps one struct watch for each order. */
#include <stdio.h>

#include "berth/base/clock.h"
#include "berth/os/log.h"
#include "journal/journal.h"
#include "loops/check_attempt.h"

#define CHECK_MS 200 /* files are polled: inotify does not cross hosts */
#define WAITING_PER_PASS 40
#define LONGEST_STRIDE 25
#define REPORTS_PER_CALL 200
#define CHILDREN_PER_CALL 3000 /* leaves room in the request for one more report */

struct watch_state {
    int64_t epoch; /* in a new epoch the server has lost our reports, so every watch starts over */
    int64_t version; /* the version of the orders; watches[i] is for their order i */
    struct {
        LIST_OF(struct watch);
    } watches;
    struct error last_error; /* of any one attempt */
    size_t passes;
};

/* Keeps the watches of attempts that are still ordered, and forgets all about the others. */
static int follow_orders(struct worker *worker, struct arena *arena, const struct orders *orders,
                         struct error *err)
{
    struct watch_state *state = worker->memory, next = { .epoch = orders->epoch_info.epoch,
                                                         .version = orders->version,
                                                         .last_error = state->last_error };
    struct texts ordered = { 0 }, recorded;
    struct arena kept = { 0 };

    next.watches.capacity = orders->orders.count;
    next.watches.items = arena_alloc(&kept, next.watches.capacity * sizeof(struct watch));
    FOR_EACH (order, orders->orders) {
        struct watch watch = { 0 };

        FOR_EACH (old, state->watches)
            if (text_equal(old->attempt_id, order->attempt_id) && state->epoch == next.epoch)
                watch = *old;
        if (!*watch.attempt_id)
            watch.miss_count = miss_count_load(arena, worker->agent, order->attempt_id);
        watch.only_waits = false;
        snprintf(watch.attempt_id, sizeof watch.attempt_id, "%s", order->attempt_id);
        LIST_ADD(&kept, next.watches, watch);
        LIST_ADD(arena, ordered, order->attempt_id);
    }
    arena_free(&worker->kept);
    worker->kept = kept;
    *state = next;

    /* A record that is newer than these orders must stay. So list the records first, and remove
     * none if newer orders have come by then. */
    if (submission_attempt_ids(arena, worker->agent, &recorded, err) < 0)
        return -1;
    if (shared_state_read(worker->shared, SHARED_ORDERS, arena) == orders)
        FOR_EACH (attempt_id, recorded)
            if (!texts_have(ordered, *attempt_id))
                journal_retire(arena, worker->agent, *attempt_id);
    return 0;
}

static bool matches_orders(const struct watch_state *state, const struct orders *orders)
{
    if (state->epoch != orders->epoch_info.epoch || state->version != orders->version
        || state->watches.count != orders->orders.count)
        return false;
    for (size_t i = 0; i < orders->orders.count; i++)
        if (!text_equal(state->watches.items[i].attempt_id, orders->orders.items[i].attempt_id))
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
    struct watch_state *state = worker->memory;

    message->now_ms = clock_now();
    message->epoch = state->epoch;
    struct call call = { "POST", "/v1/agent/reports",
                         record_to_json(arena, &reports_schema, message) };

    if (client_call(worker->client, arena, &call, err) < 0)
        return -1;
    FOR_EACH (report, message->reports) {
        FOR_EACH (watch, state->watches) {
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
static int check_and_add_report(struct attempt_check check, struct arena *arena,
                                struct reports *message, bool *busy, struct error *err)
{
    struct arena scratch = { 0 };
    struct report report;

    check.arena = &scratch;
    int result = check_attempt(&check, &report, busy, err);

    bool is_new = result > 0 && !text_equal(fingerprint(&scratch, &report), check.watch->reported);

    check.watch->only_waits =
        result > 0 && !is_new && report.stage == STAGE_QUEUED && !report.arrived;
    if (is_new)
        list_append(arena, &message->reports, record_copy(arena, &report_schema, &report),
                    sizeof report);
    arena_free(&scratch);
    return result;
}

/* To spare a shared file system, an attempt that is only queued is checked less often when there
 * are many: with 200 attempts once a second, and never less than once in five seconds. */
static bool is_due(const struct watch_state *state, size_t index)
{
    size_t stride = MIN(1 + (state->watches.count - 1) / WAITING_PER_PASS, LONGEST_STRIDE);
    const struct watch *watch = &state->watches.items[index];

    return !watch->over && (!watch->only_waits || (index + state->passes) % stride == 0);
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
    struct watch_state *state = worker->memory;
    struct attempt_check check = { worker,
                                   .listing =
                                       shared_state_read(worker->shared, SHARED_LISTING, arena),
                                   .last_error = &state->last_error };
    struct reports message = { 0 };
    bool busy = false;

    if (!orders)
        return UNTIL_WOKEN;
    if (!matches_orders(state, orders) && follow_orders(worker, arena, orders, err) < 0)
        return -1;
    for (size_t i = 0; i < state->watches.count && has_room(&message); i++) {
        check.watch = &state->watches.items[i];
        check.observed.order = &orders->orders.items[i];
        if (!is_due(state, i) || check_and_add_report(check, arena, &message, &busy, err) >= 0)
            continue;
        if (err->kind == ERROR_UNAVAILABLE)
            return -1;
        log_change("watch", &state->last_error, err); /* and go on with the other attempts */
    }
    state->passes++;
    if (message.reports.count > 0 && send_reports(worker, arena, &message, err) < 0)
        return -1;
    return busy ? 0 : orders->orders.count > 0 ? CHECK_MS : UNTIL_WOKEN;
}

const struct loop watch_loop = { "reports", sizeof(struct watch_state), watch_attempts };
