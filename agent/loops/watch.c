/* The watch loop: checks the attempts to which something has happened (check_attempt.c), and sends
 * the reports that differ from what the server last took.
 *
 * The work folder is on a file system that a whole site shares, so what the loop does there hardly
 * grows with the number of attempts. It looks often in one folder only, where wrappers leave their
 * news. It checks an attempt for such news, for a change in its order, for a step of a launch loop,
 * and for a listing that does not show its job as steady. Besides, attempts take turns: a few are
 * checked in each survey interval in case news was lost, and some more have their output sent. The
 * output of a job whose log somebody follows is sent several times a second. */
#include <string.h>

#include "attempt/news.h"
#include "berth/base/clock.h"
#include "berth/os/log.h"
#include "journal/journal.h"
#include "loops/check_attempt.h"
#include "loops/order_notes.h"

/* Files are polled, since inotify does not cross hosts. */
#define QUIET_NEWS_MS 400
#define BUSY_NEWS_MS                                                                               \
    100 /* for a while after a check, as one record is soon followed by another                    \
         */
#define BUSY_FOR_MS (2 * SECOND_MS)
#define FIRST_RETRY_MS 200
#define LONGEST_RETRY_MS (5 * SECOND_MS)
#define FOLLOW_MS 200

#define CHECKS_PER_INTERVAL 5
#define OUTPUTS_PER_INTERVAL 40
#define FOLLOWED_PER_SECOND 10

#define REPORTS_PER_CALL 200
#define CHILDREN_PER_CALL 3000 /* leaves room in the request for one more report */

/* Goes round the attempts of some kind, one at a time. */
struct turns {
    size_t last;     /* the position of the order that had the last turn */
    int64_t last_at; /* by clock_steady(), like the times below */
};

struct watch_state {
    struct order_notes notes; /* of struct watch */
    bool has_only_ordered;    /* no record is left of an attempt that is not ordered */
    int64_t listing_at;       /* when the last listing that was compared began */
    int64_t news_at, checked_at;
    int64_t retry_at, retry_ms;
    int64_t idle_until; /* no turn and no retry is due before; 0 if some attempt may be due now */
    struct turns checks, outputs, followed;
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
    int64_t now, next_at;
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
    if (shared_state_read(worker->shared, SHARED_ORDERS, arena) != state->notes.orders)
        return 0;
    FOR_EACH (attempt_id, recorded)
        if (order_notes_find(&state->notes, *attempt_id) == NONE)
            journal_retire(arena, worker->agent, *attempt_id);
    state->has_only_ordered = true;
    return 0;
}

/* Which attempts are due. */

static void wake_at(struct pass *pass, int64_t time)
{
    pass->next_at = MIN(pass->next_at, time);
}

static void mark_all(const struct pass *pass)
{
    pass->state->idle_until = 0;
    for (size_t i = 0; i < pass->count; i++)
        pass->watches[i].is_due = true;
}

static void mark_named(const struct pass *pass, struct texts attempt_ids)
{
    FOR_EACH (attempt_id, attempt_ids) {
        int64_t position = order_notes_find(&pass->state->notes, *attempt_id);

        pass->state->idle_until = 0;
        if (position != NONE)
            pass->watches[position].is_due = true;
        else
            pass->state->has_only_ordered = false;
    }
}

static int64_t next_news_at(const struct watch_state *state)
{
    return state->news_at
           + (state->news_at < state->checked_at + BUSY_FOR_MS ? BUSY_NEWS_MS : QUIET_NEWS_MS);
}

static void mark_by_news(struct pass *pass)
{
    struct texts attempt_ids;

    if (pass->now < next_news_at(pass->state))
        return;
    pass->state->news_at = pass->now;
    if (!news_take(pass->arena, news_folder(pass->arena, pass->worker->agent), &attempt_ids))
        mark_all(pass);
    mark_named(pass, attempt_ids);
}

static uint64_t hash_of_job(const struct scheduler_job *listed)
{
    uint64_t numbers = (uint64_t)listed->time_s << 24 ^ (uint64_t)listed->restarts << 4;

    return text_hash(text_hash(numbers ^ listed->state, listed->id), listed->detail) | 1;
}

/* Whether a direct job was sent from this attempt's folder, or from that of the run it resumes. */
static bool may_list_child(const struct listing *listing, const struct order *order)
{
    const char *earlier = order->in_place ? NULL : order->pinned_folder;

    FOR_EACH (job, listing->direct.jobs)
        if (job->folder
            && (strstr(job->folder, order->attempt_id)
                || (earlier && strstr(job->folder, earlier))))
            return true;
    return false;
}

static void mark_by_listing(const struct pass *pass)
{
    const struct listing *listing = pass->listing;

    if (!listing || listing->began_at == pass->state->listing_at)
        return;
    pass->state->listing_at = listing->began_at;
    pass->state->idle_until = 0;
    for (size_t i = 0; i < pass->count; i++) {
        const struct scheduler_job *listed =
            listing_find(listing, pass->orders[i].attempt_id, NULL);
        struct watch *watch = &pass->watches[i];

        watch->is_due |= !listed || hash_of_job(listed) != watch->listed_as
                         || (watch->may_have_children && may_list_child(listing, &pass->orders[i]));
    }
}

/* Gives the next turn, if it is time. Each of the COUNT attempts for which TAKES_TURNS holds gets
 * one in ROUND_MS, but two turns are at least PAUSE_MS apart. Returns that attempt's watch. */
static struct watch *next_turn(struct pass *pass, struct turns *turns, size_t count,
                               bool (*takes_turns)(const struct pass *, const struct watch *),
                               int64_t round_ms, int64_t pause_ms)
{
    if (count == 0)
        return NULL;
    int64_t gap_ms = MAX(round_ms / (int64_t)count, pause_ms);
    bool is_time = pass->now >= turns->last_at + gap_ms;

    turns->last_at = is_time ? pass->now : turns->last_at;
    wake_at(pass, turns->last_at + gap_ms);
    if (!is_time)
        return NULL;
    do
        turns->last = (turns->last + 1) % pass->count;
    while (!takes_turns(pass, &pass->watches[turns->last]));
    return &pass->watches[turns->last];
}

static bool is_live(const struct pass *pass, const struct watch *watch)
{
    return !watch->is_over;
}

static bool has_started(const struct pass *pass, const struct watch *watch)
{
    return watch->output && !watch->is_over;
}

static bool is_followed(const struct pass *pass, const struct watch *watch)
{
    return has_started(pass, watch) && watch->followed_until > pass->now;
}

static void mark_by_turns(struct pass *pass)
{
    int64_t interval_ms = pass->worker->agent->profile.poll_s * SECOND_MS;
    struct watch_state *state = pass->state;
    size_t live = 0, started = 0, followed = 0;
    struct watch *watch;

    for (size_t i = 0; i < pass->count; i++) {
        live += is_live(pass, &pass->watches[i]);
        started += has_started(pass, &pass->watches[i]);
        followed += is_followed(pass, &pass->watches[i]);
    }
    if ((watch = next_turn(pass, &state->checks, live, is_live, 2 * interval_ms,
                           interval_ms / CHECKS_PER_INTERVAL)))
        watch->is_due = true;
    if ((watch = next_turn(pass, &state->outputs, started, has_started, interval_ms / 2,
                           interval_ms / OUTPUTS_PER_INTERVAL)))
        watch->has_more_output = true;
    if ((watch = next_turn(pass, &state->followed, followed, is_followed, FOLLOW_MS,
                           SECOND_MS / FOLLOWED_PER_SECOND)))
        watch->has_more_output = true;
}

/* Checking and reporting. */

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

    watch->listed_as = result > 0 && check.is_steady ? hash_of_job(check.observed.listed) : 0;
    watch->is_due = result < 0 && err->kind == ERROR_UNAVAILABLE;
    watch->needs_retry = result < 0 || check.is_unfinished;
    if (is_new) {
        list_append(pass->arena, &pass->message.reports,
                    record_copy(pass->arena, &report_schema, &report), sizeof report);
        pass->state->checked_at = pass->now;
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
    message->epoch = pass->state->notes.orders->epoch_info.epoch;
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
            &pass->watches[order_notes_find(&pass->state->notes, report->attempt_id)];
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

/* Checks that could not finish are repeated, ever more seldom while any of them keeps failing. */
static void plan_retries(struct pass *pass)
{
    struct watch_state *state = pass->state;
    bool any = false;

    for (size_t i = 0; i < pass->count; i++)
        any |= pass->watches[i].needs_retry && !pass->watches[i].is_over;
    if (!any || pass->is_busy) {
        state->retry_ms = state->retry_at = 0;
    } else if (pass->now >= state->retry_at) {
        state->retry_ms = MIN(MAX(FIRST_RETRY_MS, 2 * state->retry_ms), LONGEST_RETRY_MS);
        state->retry_at = pass->now + state->retry_ms;
    }
    if (any)
        wake_at(pass, state->retry_at);
}

static void mark_retries(const struct pass *pass)
{
    for (size_t i = 0; i < pass->count && pass->now >= pass->state->retry_at; i++)
        pass->watches[i].is_due |= pass->watches[i].needs_retry;
}

static int work_through(struct pass *pass, struct error *err)
{
    mark_by_turns(pass);
    mark_retries(pass);

    bool are_taken = serve_due(pass, err) == 0 && send_reports(pass, err) >= 0;

    note_reports(pass, are_taken);
    plan_retries(pass);
    pass->state->idle_until = are_taken && !pass->is_busy ? pass->next_at : 0;
    return are_taken ? 0 : -1;
}

static int64_t watch_attempts(struct worker *worker, struct arena *arena, struct error *err)
{
    static const struct note_kind kind = { sizeof(struct watch), order_changed, order_dropped };
    struct watch_state *state = worker->memory;

    /* Taken before the orders, so that it names no attempt that is newer than they are. */
    struct texts launched = shared_state_take(worker->shared, SET_LAUNCHED, arena);

    if (order_notes_update(&state->notes, &kind, worker))
        state->idle_until = 0;
    if (!state->notes.orders)
        return UNTIL_WOKEN;
    struct pass pass = { worker,
                         arena,
                         state,
                         state->notes.orders->orders.items,
                         state->notes.items,
                         state->notes.orders->orders.count,
                         shared_state_read(worker->shared, SHARED_LISTING, arena),
                         clock_steady(),
                         INT64_MAX };

    mark_named(&pass, launched);
    if (retire_others(worker, arena, err) < 0)
        return -1;
    if (pass.count == 0)
        return UNTIL_WOKEN;
    if (worker->once)
        mark_all(&pass);
    mark_by_news(&pass);
    mark_by_listing(&pass);
    if (pass.now >= state->idle_until && work_through(&pass, err) < 0)
        return -1;
    return pass.is_busy ? 0 : MAX(1, MIN(state->idle_until, next_news_at(state)) - clock_steady());
}

const struct loop watch_loop = { "reports", sizeof(struct watch_state), watch_attempts };
