#include "loops/placement.h"

#include "berth/base/clock.h"
#include "jobs/lab.h"
#include "jobs/placer.h"
#include "store/placement_queue.h"

#define SETS_AT_A_TIME 20
/* After each transaction the lock is left free for as long as the transaction took, but at most for
 * this long. */
#define LONGEST_PAUSE_MS 20

struct round {
    struct placement_queue queue; /* the sets that the round has not reached yet */
    int at_a_time;
};

static int list_queue(struct tx *tx, void *queue, struct error *err)
{
    return store_placement_queue(tx, queue, err);
}

static void drop_first(struct placement_queue *queue)
{
    queue->items += queue->count > 0;
    queue->count -= queue->count > 0;
}

/* Takes the first item off the queue. If that job was placed, the next job of its request class
 * joins the queue, in order of age. */
static int advance(struct tx *tx, struct placement_queue *queue, struct error *err)
{
    struct placement_item next = queue->items[0];
    size_t at = 0;

    if (next.request_class && store_oldest_of_class(tx, next.request_class, &next.job, err) < 0)
        return -1;
    if (next.job <= queue->items[0].job) {
        drop_first(queue);
        return 0;
    }
    for (; at + 1 < queue->count && queue->items[at + 1].job < next.job; at++)
        queue->items[at] = queue->items[at + 1];
    queue->items[at] = next;
    return 0;
}

/* Places the next few sets of the round in CONTEXT. It stops at another user's set, since the lab
 * is loaded for one user. */
static int place_some(struct tx *tx, void *context, struct error *err)
{
    struct round *round = context;
    struct placement_queue *queue = &round->queue;
    int64_t user_id = queue->items[0].user_id;
    struct lab lab;

    if (db_lock(tx, err) < 0 || lab_load(tx, user_id, &lab, err) < 0)
        return -1;
    for (int count = 0;
         count < round->at_a_time && queue->count > 0 && queue->items[0].user_id == user_id;
         count++) {
        const struct placement_item *item = queue->items;
        struct reference what = { item->group ? 0 : item->job, item->group };

        if (placer_place(tx, &lab, what, err) < 0 || advance(tx, queue, err) < 0)
            return -1;
    }
    return 0;
}

/* A failure also undoes the earlier sets of its transaction. So the round after a failure gives
 * each set a transaction of its own. */
int placement_round(struct worker *worker, struct error *err)
{
    struct arena arena = { 0 };
    struct round round = { .at_a_time = worker->has_failed ? 1 : SETS_AT_A_TIME };
    struct placement_queue *queue = &round.queue;
    int result = db_transaction(worker->context->db, &arena, list_queue, queue, err);
    bool can_go_on = result >= 0;

    while (can_go_on && queue->count > 0 && !pubsub_is_closed(worker->context->pubsub)) {
        int64_t began = clock_steady(), first = queue->items[0].job;
        struct error failure;

        if (db_run(worker->context->db, place_some, &round, &failure) < 0) {
            if (result >= 0)
                *err = failure;
            result = -1;
            can_go_on = failure.kind != ERROR_UNAVAILABLE;
            /* Skip the set that failed, unless it has left the queue already: a statement of
             * db_queue() can fail after advance() has run. */
            if (queue->count > 0 && queue->items[0].job == first)
                drop_first(queue);
        }
        clock_sleep(MIN(clock_steady() - began, LONGEST_PAUSE_MS));
    }
    arena_free(&arena);
    return MIN(result, 0);
}
