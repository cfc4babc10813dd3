#include "loops/watch_schedule.h"

#include <string.h>

#include "attempt/news.h"
#include "berth/base/clock.h"

/* Files are polled, since inotify does not cross hosts. */
#define QUIET_NEWS_MS 400
#define BUSY_NEWS_MS                                                                               \
    100 /* for a while after a change, as one record is soon followed by another                   \
         */
#define BUSY_FOR_MS (2 * SECOND_MS)
#define FIRST_RETRY_MS 200
#define LONGEST_RETRY_MS (5 * SECOND_MS)
#define FOLLOW_MS 200

#define CHECKS_PER_INTERVAL 5
#define OUTPUTS_PER_INTERVAL 40
#define FOLLOWED_PER_SECOND 10

static size_t count_of(const struct schedule *schedule)
{
    return schedule->notes.orders->orders.count;
}

static struct watch *watch_at(const struct schedule *schedule, size_t position)
{
    return (struct watch *)schedule->notes.items + position;
}

static void mark_all(struct schedule *schedule)
{
    schedule->idle_until = 0;
    for (size_t i = 0; i < count_of(schedule); i++)
        watch_at(schedule, i)->is_due = true;
}

bool schedule_mark(struct schedule *schedule, struct texts attempt_ids)
{
    bool are_ordered = true;

    FOR_EACH (attempt_id, attempt_ids) {
        int64_t position = order_notes_find(&schedule->notes, *attempt_id);

        schedule->idle_until = 0;
        if (position != NONE)
            watch_at(schedule, position)->is_due = true;
        are_ordered &= position != NONE;
    }
    return are_ordered;
}

static int64_t next_news_at(const struct schedule *schedule)
{
    bool is_busy = schedule->news_at < schedule->changed_at + BUSY_FOR_MS;

    return schedule->news_at + (is_busy ? BUSY_NEWS_MS : QUIET_NEWS_MS);
}

static void mark_by_news(struct schedule *schedule, const struct agent *agent, struct arena *arena)
{
    struct texts attempt_ids;

    if (clock_steady() < next_news_at(schedule))
        return;
    schedule->news_at = clock_steady();
    if (!news_take(arena, news_folder(arena, agent), &attempt_ids))
        mark_all(schedule);
    schedule_mark(schedule, attempt_ids);
}

uint64_t schedule_hash_of_job(const struct scheduler_job *listed)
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

static void mark_by_listing(struct schedule *schedule, const struct listing *listing)
{
    if (!listing || listing->began_at == schedule->listing_at)
        return;
    schedule->listing_at = listing->began_at;
    schedule->idle_until = 0;
    for (size_t i = 0; i < count_of(schedule); i++) {
        const struct order *order = &schedule->notes.orders->orders.items[i];
        const struct scheduler_job *listed = listing_find(listing, order->attempt_id, NULL);
        struct watch *watch = watch_at(schedule, i);

        watch->is_due |= !listed || schedule_hash_of_job(listed) != watch->listed_as
                         || (watch->may_have_children && may_list_child(listing, order));
    }
}

typedef bool watch_test(const struct watch *watch, int64_t now);

static bool is_live(const struct watch *watch, int64_t now)
{
    return !watch->is_over;
}

static bool has_started(const struct watch *watch, int64_t now)
{
    return watch->output && !watch->is_over;
}

static bool is_followed(const struct watch *watch, int64_t now)
{
    return has_started(watch, now) && watch->followed_until > now;
}

/* Returns the watch whose turn it is now, or NULL. Each attempt that TAKES_TURNS gets one in
 * ROUND_MS, but two turns are at least PAUSE_MS apart. */
static struct watch *next_turn(struct schedule *schedule, struct turns *turns,
                               watch_test *takes_turns, int64_t round_ms, int64_t pause_ms)
{
    int64_t now = clock_steady(), count = 0;

    for (size_t i = 0; i < count_of(schedule); i++)
        count += takes_turns(watch_at(schedule, i), now);
    if (count == 0)
        return NULL;
    int64_t gap_ms = MAX(round_ms / count, pause_ms);
    bool is_time = now >= turns->last_at + gap_ms;

    turns->last_at = is_time ? now : turns->last_at;
    schedule->idle_until = MIN(schedule->idle_until, turns->last_at + gap_ms);
    if (!is_time)
        return NULL;
    do
        turns->last = (turns->last + 1) % count_of(schedule);
    while (!takes_turns(watch_at(schedule, turns->last), now));
    return watch_at(schedule, turns->last);
}

static void mark_by_turns(struct schedule *schedule, int64_t interval_ms)
{
    struct watch *checked = next_turn(schedule, &schedule->checks, is_live, 2 * interval_ms,
                                      interval_ms / CHECKS_PER_INTERVAL);
    struct watch *sent = next_turn(schedule, &schedule->outputs, has_started, interval_ms / 2,
                                   interval_ms / OUTPUTS_PER_INTERVAL);
    struct watch *followed = next_turn(schedule, &schedule->followed, is_followed, FOLLOW_MS,
                                       SECOND_MS / FOLLOWED_PER_SECOND);

    if (checked)
        checked->is_due = true;
    if (sent)
        sent->has_more_output = true;
    if (followed)
        followed->has_more_output = true;
}

bool schedule_mark_due(struct schedule *schedule, const struct worker *worker, struct arena *arena,
                       const struct listing *listing)
{
    if (worker->once)
        mark_all(schedule);
    mark_by_news(schedule, worker->agent, arena);
    mark_by_listing(schedule, listing);
    int64_t now = clock_steady();

    if (now < schedule->idle_until)
        return false;
    schedule->idle_until = now + UNTIL_WOKEN;
    mark_by_turns(schedule, worker->agent->profile.poll_s * SECOND_MS);
    if (now >= schedule->retry_at) {
        schedule->retry_at = 0;
        for (size_t i = 0; i < count_of(schedule); i++)
            watch_at(schedule, i)->is_due |= watch_at(schedule, i)->needs_retry;
    }
    return true;
}

/* Checks that could not finish are repeated, ever more seldom while any of them keeps failing. */
void schedule_plan(struct schedule *schedule, bool has_more)
{
    bool any = false;

    for (size_t i = 0; i < count_of(schedule); i++)
        any |= watch_at(schedule, i)->needs_retry && !watch_at(schedule, i)->is_over;
    if (!any || has_more) {
        schedule->retry_ms = schedule->retry_at = 0;
    } else if (!schedule->retry_at) {
        schedule->retry_ms = MIN(MAX(FIRST_RETRY_MS, 2 * schedule->retry_ms), LONGEST_RETRY_MS);
        schedule->retry_at = clock_steady() + schedule->retry_ms;
    }
    if (any || has_more)
        schedule->idle_until = MIN(schedule->idle_until, schedule->retry_at);
}

int64_t schedule_rest_ms(const struct schedule *schedule)
{
    return MAX(1, MIN(schedule->idle_until, next_news_at(schedule)) - clock_steady());
}
