#include "notify/enqueue.h"

#include "berth/base/clock.h"
#include "berth/os/log.h"
#include "jobs/allocations.h"
#include "store/job_events.h"
#include "store/outbox.h"
#include "store/receivers.h"

#define LOOK_EVERY_S 10
#define PAUSE_MS 50 /* lets the ends of a group's tasks gather into one round */

struct herald {
    struct db *db;
    struct subscription *subscription;
    int64_t silence_s;
    int64_t listening_since; /* by clock_steady(): since then an agent could have been heard */
};

/* Returns 0 when there is none left. */
static int tell_notice(struct tx *tx, void *unused, struct error *err)
{
    struct texts receivers;
    struct job_event event;
    int found = store_job_event_take(tx, &event, err);

    if (found <= 0 || !job_event_is_wanted(&event))
        return found;
    struct audience audience = { event.kind == JOB_EVENT_IDLE ? ABOUT_IDLE : ABOUT_JOBS,
                                 event.user_id };
    struct message message = notify_text_job_event(tx->arena, &event, clock_now());

    if (store_receivers_of(tx, audience, &receivers, err) < 0
        || store_outbox_add(tx, receivers, &message, err) < 0)
        return -1;
    return 1;
}

/* While nobody would hear it, it does not count as told. */
static int tell_alert(struct tx *tx, struct audience audience, struct alert alert,
                      struct error *err)
{
    struct texts receivers;

    if (store_receivers_of(tx, audience, &receivers, err) < 0)
        return -1;
    int is_new = receivers.count > 0 ? store_alert_raise(tx, &alert, err) : 0;

    return is_new <= 0 ? is_new : store_outbox_add(tx, receivers, &alert.message, err);
}

static int look_at_agents(struct tx *tx, void *context, struct error *err)
{
    const struct herald *herald = context;
    struct silent_agents agents;

    if (clock_steady() - herald->listening_since < herald->silence_s * SECOND_MS)
        return 0; /* it may be the server that was away */
    if (store_silent_agents(tx, herald->silence_s, &agents, err) < 0)
        return -1;
    FOR_EACH (agent, agents)
        if (tell_alert(tx, (struct audience){ ABOUT_AGENTS, agent->owner_id, agent->shared },
                       notify_text_silent_agent(tx->arena, agent, clock_now()), err)
            < 0)
            return -1;
    return 0;
}

static int look_at_credits(struct tx *tx, void *unused, struct error *err)
{
    struct allocations allocations;
    struct alert alert;

    if (allocations_load(tx, &allocations, err) < 0)
        return -1;
    FOR_EACH (allocation, allocations)
        if (notify_text_credits(tx->arena, allocation, clock_now(), &alert)
            && tell_alert(tx, (struct audience){ ABOUT_CREDITS, .admins = true }, alert, err) < 0)
            return -1;
    return 0;
}

/* Runs BODY for as long as it says that there is more. */
static int repeat(struct herald *herald, transaction_fn *body, struct error *err)
{
    struct arena arena = { 0 };
    int more;

    do {
        more = db_transaction(herald->db, &arena, body, herald, err);
        arena_free(&arena);
    } while (more > 0);
    return more;
}

static void *run(void *object)
{
    struct herald *herald = object;
    int64_t period_ms = MIN(LOOK_EVERY_S * SECOND_MS, herald->silence_s * SECOND_MS / 2);
    int64_t next_look = 0;
    struct error last = { 0 }, err;

    while (pubsub_await(herald->subscription, -1, next_look - clock_steady()) != AWAITED_CLOSE) {
        bool looks = clock_steady() >= next_look;
        bool failed = repeat(herald, tell_notice, &err) < 0
                      || (looks && repeat(herald, look_at_agents, &err) < 0)
                      || (looks && repeat(herald, look_at_credits, &err) < 0);

        log_change("notifications", &last, failed ? &err : NULL);
        if (failed)
            herald->listening_since = clock_steady();
        if (looks)
            next_look = clock_steady() + period_ms;
        clock_sleep(PAUSE_MS);
    }
    return NULL;
}

void herald_start(struct arena *arena, struct db *db, struct pubsub *pubsub, int64_t silence_s)
{
    struct herald *herald = arena_alloc(arena, sizeof *herald);

    *herald = (struct herald){ db, pubsub_subscribe(pubsub, arena, TOPIC_JOB_EVENTS), silence_s,
                               clock_steady() };
    pubsub_start_thread(pubsub, arena, run, herald);
}
