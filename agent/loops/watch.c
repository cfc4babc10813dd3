/* The watch loop: checks the attempts that are due (watch_schedule.h, check_attempt.h), and sends
 * the reports that differ from what the server last took. */
#include "berth/base/clock.h"
#include "berth/os/log.h"
#include "journal/journal.h"
#include "loops/watch_schedule.h"

#define REPORTS_PER_CALL 200
#define CHILDREN_PER_CALL 3000 /* leaves room in the request for one more report */

struct watch_state {
    struct schedule schedule;
    bool has_only_ordered;   /* no record is left of an attempt that is not ordered */
    struct error last_error; /* of any one attempt */
};

/* One pass of the loop. */
struct pass {
    struct worker *worker;
    struct arena *arena;
    struct watch_state *state;
    const struct order *orders;
    struct watch *watches; /* one for each of those orders */
    size_t count;
    const struct listing *listing;
    bool is_busy;
    struct reports message;
};

static void order_changed(void *note, const struct order *order, const struct orders *orders)
{
    struct watch *watch = note;

    watch->is_due = true;
    if (order->followed_until_ms > orders->epoch_info.now)
        watch->followed_until =
            clock_steady() + MIN(order->followed_until_ms - orders->epoch_info.now, HOUR_MS);
}

static void order_dropped(const struct worker *worker, void *note, const struct order *order)
{
    const struct watch *watch = note;

    ((struct watch_state *)worker->memory)->has_only_ordered = false;
    output_free(watch->output);
    if (watch->is_examined)
        shared_state_remove(worker->shared, SET_TO_EXAMINE, order->attempt_id);
}

static const struct note_kind watch_kind = { sizeof(struct watch), order_changed, order_dropped };

static void drop_watches(const struct worker *worker)
{
    struct watch_state *state = worker->memory;

    order_notes_clear(&state->schedule.notes, &watch_kind, worker);
}

/* Removes the records of attempts that are no longer ordered. A record that is newer than these
 * orders must stay. So list the records first, and remove none if newer orders have come by
 * then. */
static int retire_others(const struct worker *worker, struct arena *arena, struct error *err)
{
    struct watch_state *state = worker->memory;
    struct texts recorded;

    if (state->has_only_ordered)
        return 0;
    if (submission_attempt_ids(arena, worker->agent, &recorded, err) < 0)
        return -1;
    if (shared_state_read(worker->shared, SHARED_ORDERS, arena) != state->schedule.notes.orders)
        return 0;
    FOR_EACH (attempt_id, recorded)
        if (order_notes_find(&state->schedule.notes, *attempt_id) == NONE)
            journal_retire(arena, worker->agent, *attempt_id);
    state->has_only_ordered = true;
    return 0;
}

static uint64_t hash_of_report(const struct report *report)
{
    struct arena scratch = { 0 };
    uint64_t hash = text_hash(0, record_write(&scratch, &report_schema, report));

    arena_free(&scratch);
    return hash;
}

/* Adds the attempt's report to the message if the server has not had it. */
static int check_one(struct pass *pass, struct arena *arena, size_t position, struct error *err)
{
    struct watch *watch = &pass->watches[position];
    struct attempt_check check = { pass->worker,
                                   arena,
                                   pass->listing,
                                   watch,
                                   { &pass->orders[position] },
                                   &pass->state->last_error,
                                   &pass->is_busy };
    struct report report;

    if (!watch->is_checked)
        watch->miss_count =
            miss_count_load(arena, pass->worker->agent, check.observed.order->attempt_id);
    watch->is_checked = true;
    watch->has_more_output = false;
    int result = check_attempt(&check, &report, err);
    bool is_new = result > 0 && hash_of_report(&report) != watch->reported;

    watch->listed_as =
        result > 0 && check.is_steady ? schedule_hash_of_job(check.observed.listed) : 0;
    watch->is_due = result < 0 && err->kind == ERROR_UNAVAILABLE;
    watch->needs_retry = result < 0 || check.is_unfinished;
    if (is_new) {
        list_append(pass->arena, &pass->message.reports,
                    record_copy(pass->arena, &report_schema, &report), sizeof report);
        pass->state->schedule.changed_at = clock_steady();
    }
    return result;
}

static int send_output_of(struct pass *pass, struct arena *arena, size_t position,
                          struct error *err)
{
    struct watch *watch = &pass->watches[position];
    bool is_busy = false;
    struct output_sender sender = {
        pass->worker, arena, &pass->orders[position], watch->output, &pass->state->last_error,
        &is_busy
    };

    for (size_t seat = 0; seat < watch->output->seat_count; seat++)
        if (output_send(&sender, seat, false, err) < 0)
            return -1;
    watch->has_more_output = is_busy;
    pass->is_busy |= is_busy;
    return 0;
}

/* Tells a reader who waits that the server has the log. */
static int answer_log_request(const struct pass *pass, struct arena *arena, size_t position,
                              struct error *err)
{
    const struct order *order = &pass->orders[position];
    struct watch *watch = &pass->watches[position];

    if (!order->log_request || order->log_request == watch->log_request || watch->has_more_output)
        return 0;
    struct call call = { "POST", text_format(arena, "/v1/agent/attempts/%s/log/current",
                                             order->attempt_id) };

    if (client_call(pass->worker->client, arena, &call, err) < 0 && err->kind != ERROR_NOT_FOUND)
        return -1;
    watch->log_request = order->log_request;
    return 0;
}

static bool has_room(const struct reports *message)
{
    size_t children = 0;

    FOR_EACH (report, message->reports)
        children += report->children.count;
    return message->reports.count < REPORTS_PER_CALL && children < CHILDREN_PER_CALL;
}

static int serve_due(struct pass *pass, struct error *err)
{
    for (size_t i = 0; i < pass->count; i++) {
        const struct watch *watch = &pass->watches[i];
        struct arena scratch = { 0 };

        if (watch->is_over || !(watch->is_due || watch->has_more_output))
            continue;
        if (!has_room(&pass->message)) {
            pass->is_busy = true;
            break;
        }
        int result = (watch->is_due ? check_one : send_output_of)(pass, &scratch, i, err);

        if (result >= 0)
            result = answer_log_request(pass, &scratch, i, err);
        arena_free(&scratch);
        if (result < 0 && err->kind == ERROR_UNAVAILABLE)
            return -1;
        if (result < 0) /* go on with the other attempts */
            log_change("watch", &pass->state->last_error, err);
    }
    return 0;
}

static int send_reports(struct pass *pass, struct error *err)
{
    struct reports *message = &pass->message;

    message->now_ms = clock_now();
    message->epoch = pass->state->schedule.notes.orders->epoch_info.epoch;
    struct call call = { "POST", "/v1/agent/reports",
                         record_to_json(pass->arena, &reports_schema, message) };

    return message->reports.count > 0 ? client_call(pass->worker->client, pass->arena, &call, err)
                                      : 0;
}

/* Notes what became of the reports in the message. A report that the server has not taken is made
 * again. */
static void note_reports(const struct pass *pass, bool are_taken)
{
    FOR_EACH (report, pass->message.reports) {
        struct watch *watch =
            &pass->watches[order_notes_find(&pass->state->schedule.notes, report->attempt_id)];
        size_t seats = watch->output ? MIN(report->seats.count, watch->output->seat_count) : 0;

        watch->is_due |= !are_taken;
        if (!are_taken)
            continue;
        watch->reported = hash_of_report(report);
        watch->is_over = report->stage == STAGE_ENDED;
        for (size_t i = 0; i < seats; i++)
            watch->output->seats[i].is_over |= report->seats.items[i].outcome != OUTCOME_NONE;
    }
}

static int64_t watch_attempts(struct worker *worker, struct arena *arena, struct error *err)
{
    struct watch_state *state = worker->memory;
    struct schedule *schedule = &state->schedule;

    /* Taken before the orders, so that it names no attempt that is newer than they are. */
    struct texts launched = shared_state_take(worker->shared, SET_LAUNCHED, arena);

    if (order_notes_update(&schedule->notes, &watch_kind, worker))
        schedule->idle_until = 0;
    if (!schedule->notes.orders)
        return UNTIL_WOKEN;
    struct pass pass = { worker,
                         arena,
                         state,
                         schedule->notes.orders->orders.items,
                         schedule->notes.items,
                         schedule->notes.orders->orders.count,
                         shared_state_read(worker->shared, SHARED_LISTING, arena) };

    state->has_only_ordered &= schedule_mark(schedule, launched);
    if (retire_others(worker, arena, err) < 0)
        return -1;
    if (pass.count == 0)
        return UNTIL_WOKEN;
    if (!schedule_mark_due(schedule, worker, arena, pass.listing))
        return schedule_rest_ms(schedule);
    bool are_taken = serve_due(&pass, err) == 0 && send_reports(&pass, err) >= 0;

    note_reports(&pass, are_taken);
    schedule_plan(schedule, pass.is_busy || !are_taken);
    return !are_taken ? -1 : pass.is_busy ? 0 : schedule_rest_ms(schedule);
}

const struct loop watch_loop = { "reports", sizeof(struct watch_state), watch_attempts,
                                 drop_watches };
