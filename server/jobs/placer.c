#include "jobs/placer.h"

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/utf8.h"
#include "berth/os/log.h"
#include "core/placement/rank.h"
#include "core/state/blocked.h"
#include "jobs/apply.h"
#include "jobs/chain.h"
#include "jobs/lab.h"
#include "store/placement_queue.h"

#define TICK_MS 2000        /* leases and retry delays run out without any news */
#define PAUSE_MS 20         /* lets a burst of news gather into one round */
#define TURNS_AT_A_TIME 20  /* it then leaves the lock to others, for about as long again */
#define EVENTS_PER_TURN 200 /* of one party; a large group goes on in the next round */

struct placer {
    struct db *db;
    struct pubsub *pubsub;
    struct subscription *subscription;
};

struct round {
    struct placement_queue turns; /* that are left */
    int at_a_time;
};

static int load(struct tx *tx, struct reference what, struct job_set *set, struct error *err)
{
    return what.group ? store_job_set_of_group(tx, what.group, false, set, err)
                      : store_job_set_of_job(tx, what.job, set, err);
}

int placer_place(struct tx *tx, struct lab *lab, struct reference what, struct error *err)
{
    struct event event = { EVENT_REVIEW };
    struct job_set set;

    if (load(tx, what, &set, err) < 0)
        return -1;
    bool has_no_pooled_task = set.group_id && set.jobs.count == 0 && set.attempts.count == 0;

    if (has_no_pooled_task && !job_set_is_blocked_by_restore(&set))
        return 0;
    if (blocked_event(tx->arena, &set, &event))
        return apply_event(tx, &set, event, err);
    const char *problem = NULL;
    int unblocked = set.blocked ? chain_advance(tx, &set, &problem, err) : 0;

    if (unblocked < 0 || (unblocked && load(tx, what, &set, err) < 0))
        return -1;
    /* Only now is it known where its files are, so only now can it be refused for that. */
    if (unblocked && !problem && (set.home_cluster || set.inputs.sources.count > 0)
        && !(set.jobs.count > 0 && set.jobs.items[0].started_at)
        && placement_check(tx->arena, placement_rank(tx->arena, lab, &set), err) < 0)
        problem = text_copy(tx->arena, err->text);
    if (problem)
        event = (struct event){ EVENT_GIVE_UP, .reason = utf8_printable(tx->arena, problem) };
    for (int turn = 0; turn < EVENTS_PER_TURN; turn++) {
        if (apply_event(tx, &set, event, err) < 0)
            return -1;
        if (!placement_decide(tx->arena, lab, &set, random_hex(tx->arena, ATTEMPT_ID_LENGTH),
                              &event))
            return job_set_is_short(&set) ? pubsub_publish(tx, TOPIC_PLACEMENT, err) : 0;
    }
    return pubsub_publish(tx, TOPIC_PLACEMENT, err);
}

int placer_place_now(struct tx *tx, int64_t user_id, struct reference what, struct error *err)
{
    struct lab lab;

    if (lab_load(tx, user_id, &lab, err) < 0 || placer_place(tx, &lab, what, err) < 0)
        return -1;
    return pubsub_publish(tx, TOPIC_PLACEMENT, err);
}

static int list_turns(struct tx *tx, void *turns, struct error *err)
{
    return store_placement_queue(tx, turns, err);
}

static void drop_first(struct placement_queue *turns)
{
    turns->items += turns->count > 0;
    turns->count -= turns->count > 0;
}

/* If the first has been placed, the next of its kind takes its turn in order of age. */
static int end_turn(struct tx *tx, struct placement_queue *turns, struct error *err)
{
    struct placement_item next = turns->items[0];
    size_t place = 0;

    if (next.request_class && store_oldest_of_class(tx, next.request_class, &next.job, err) < 0)
        return -1;
    if (next.job <= turns->items[0].job) {
        drop_first(turns);
        return 0;
    }
    for (; place + 1 < turns->count && turns->items[place + 1].job < next.job; place++)
        turns->items[place] = turns->items[place + 1];
    turns->items[place] = next;
    return 0;
}

/* Goes through the first few turns of the round in CONTEXT, as far as they are one user's. */
static int place_some(struct tx *tx, void *context, struct error *err)
{
    struct round *round = context;
    struct placement_queue *turns = &round->turns;
    int64_t user_id = turns->items[0].user_id;
    struct lab lab;

    if (db_lock(tx, err) < 0 || lab_load(tx, user_id, &lab, err) < 0)
        return -1;
    for (int count = 0;
         count < round->at_a_time && turns->count > 0 && turns->items[0].user_id == user_id;
         count++) {
        const struct placement_item *turn = turns->items;
        struct reference what = { turn->group ? 0 : turn->job, turn->group };

        if (placer_place(tx, &lab, what, err) < 0 || end_turn(tx, turns, err) < 0)
            return -1;
    }
    return 0;
}

/* A party whose turn fails does not keep the younger ones from theirs. ERR is the first failure. */
static int place_all(struct placer *placer, int at_a_time, struct error *err)
{
    struct arena lasting = { 0 }, arena = { 0 };
    struct round round = { .at_a_time = at_a_time };
    struct placement_queue *turns = &round.turns;
    int result = db_transaction(placer->db, &lasting, list_turns, turns, err);
    bool can_go_on = result >= 0;

    while (can_go_on && turns->count > 0 && !pubsub_is_closed(placer->pubsub)) {
        int64_t began = clock_steady(), first = turns->items[0].job;
        struct error failure;

        if (db_transaction(placer->db, &arena, place_some, &round, &failure) < 0) {
            if (result >= 0)
                *err = failure;
            result = -1;
            can_go_on = failure.kind != ERROR_UNAVAILABLE;
            /* A queued statement may fail only after its turn is over. */
            if (turns->count > 0 && turns->items[0].job == first)
                drop_first(turns);
        }
        arena_free(&arena);
        clock_sleep(MIN(clock_steady() - began, PAUSE_MS));
    }
    arena_free(&lasting);
    return result;
}

/* A failure also undoes the earlier turns of its transaction, so the next round gives
 * each its own. */
static void *run(void *object)
{
    struct placer *placer = object;
    struct error last = { 0 }, err;
    bool failed = false;

    while (pubsub_await(placer->subscription, -1, TICK_MS) != AWAITED_CLOSE) {
        failed = place_all(placer, failed ? 1 : TURNS_AT_A_TIME, &err) < 0;
        log_change("placement", &last, failed ? &err : NULL);
        clock_sleep(PAUSE_MS);
    }
    return NULL;
}

void placer_start(struct arena *arena, struct db *db, struct pubsub *pubsub)
{
    struct placer *placer = arena_alloc(arena, sizeof *placer);

    placer->db = db;
    placer->pubsub = pubsub;
    placer->subscription = pubsub_subscribe(pubsub, arena, TOPIC_PLACEMENT);
    pubsub_start_thread(pubsub, arena, run, placer);
}
