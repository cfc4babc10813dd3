#include "notify/enqueue.h"

#include "berth/base/clock.h"
#include "jobs/allocations.h"
#include "store/job_events.h"
#include "store/outbox.h"
#include "store/receivers.h"

int enqueue_job_event(struct tx *tx, struct error *err)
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

/* An alert that has no receiver is not recorded as sent, so it goes out once there is a
 * receiver. */
static int enqueue_alert(struct tx *tx, struct audience audience, struct alert alert,
                         struct error *err)
{
    struct texts receivers;

    if (store_receivers_of(tx, audience, &receivers, err) < 0)
        return -1;
    int is_new = receivers.count > 0 ? store_alert_raise(tx, &alert, err) : 0;

    return is_new <= 0 ? is_new : store_outbox_add(tx, receivers, &alert.message, err);
}

int enqueue_silent_agents(struct tx *tx, int64_t silence_s, struct error *err)
{
    struct silent_agents agents;

    if (store_silent_agents(tx, silence_s, &agents, err) < 0)
        return -1;
    FOR_EACH (agent, agents)
        if (enqueue_alert(tx, (struct audience){ ABOUT_AGENTS, agent->owner_id, agent->shared },
                          notify_text_silent_agent(tx->arena, agent, clock_now()), err)
            < 0)
            return -1;
    return 0;
}

int enqueue_credit_alerts(struct tx *tx, struct error *err)
{
    struct allocations allocations;
    struct alert alert;

    if (allocations_load(tx, &allocations, err) < 0)
        return -1;
    FOR_EACH (allocation, allocations)
        if (notify_text_credits(tx->arena, allocation, clock_now(), &alert)
            && enqueue_alert(tx, (struct audience){ ABOUT_CREDITS, .admins = true }, alert, err)
                   < 0)
            return -1;
    return 0;
}
