#include "jobs/recovery.h"

#include <inttypes.h>

#include "jobs/apply.h"
#include "jobs/lab.h"
#include "store/orders.h"
#include "store/recovery.h"

struct replay_context {
    struct tx *tx;
    const struct caller *agent;
    struct lab lab;
};

/* The attempt of a journal entry. It is priced by the lab's rates, not by anything that the agent
 * says. */
static struct attempt attempt_of(const struct replay_context *context,
                                 const struct journal_entry *entry)
{
    const struct order *order = &entry->order;
    const struct lab_agent *surveyed = lab_agent_find(&context->lab, context->agent->agent_id);
    const struct allocation *payer =
        allocation_for(context->lab.allocations, context->agent->cluster,
                       paying_account(order->offer, &order->shape->site_options));
    struct attempt attempt = {
        .attempt_id = order->attempt_id,
        .agent_id = context->agent->agent_id,
        .offer = *order->offer,
        .shape = *order->shape,
        .rival = order->rival,
        .exclusive = true,
        .handed_over = true,
        .created_at = entry->at_ms,
    };

    if (payer) {
        attempt.allocation_id = payer->id;
        attempt.tariff = tariff_for(context->tx->arena, context->lab.rates, payer, order->offer,
                                    surveyed ? surveyed->survey.nodes : (struct node_list){ 0 });
        attempt.hourly_price =
            price_of_hour(&attempt.tariff, order->shape, shape_allotment(order->shape));
    }
    return attempt;
}

static int cancel_again(struct tx *tx, const struct order *order, struct error *err)
{
    struct event event = { EVENT_CANCEL, .user = "someone, before a restore" };

    FOR_EACH (seat, order->seats)
        if (seat->stop && apply_cancel(tx, (struct reference){ seat->job_id }, event, err) < 0)
            return -1;
    return 0;
}

enum replay_result {
    FOUND_NOTHING_NEW,
    FOUND_ATTEMPT,
    FOUND_UNMATCHED, /* the server cannot accept the attempt, and leaves it alone on its cluster */
};

/* Returns an enum replay_result. If the backup has the entry's attempt as not handed over,
 * apply_restore() has ended that attempt, and this opens it again. */
static int replay_entry(const struct replay_context *context, const struct journal_entry *entry,
                        struct error *err)
{
    const struct order *order = &entry->order;
    struct tx *tx = context->tx;
    struct known_attempt known;

    if (journal_entry_check(entry, err) < 0)
        return FOUND_UNMATCHED;
    if (store_known_attempt(tx, order->attempt_id, &known, err) < 0)
        return -1;
    if (known.handed_over && known.ended)
        return FOUND_NOTHING_NEW;
    if (known.agent_id && known.agent_id != context->agent->agent_id)
        return known.handed_over && known.seated ? FOUND_NOTHING_NEW : FOUND_UNMATCHED;
    int is_plausible = store_order_is_plausible(tx, context->agent, order, err);
    bool is_new = !entry->never_ran && !(known.handed_over && known.seated);

    if (is_plausible <= 0)
        return is_plausible < 0 ? -1 : FOUND_UNMATCHED;
    struct attempt attempt = attempt_of(context, entry);

    if (apply_recovered_jobs(tx, context->agent, order, err) < 0
        || (is_new
            && apply_recovered_attempt(tx, order, context->agent->cluster,
                                       known.handed_over ? NULL : &attempt, err)
                   < 0)
        || (!is_new && order->submitted
            && apply_recovered_submission(tx, order->attempt_id, err) < 0)
        || cancel_again(tx, order, err) < 0)
        return -1;
    return is_new ? FOUND_ATTEMPT : FOUND_NOTHING_NEW;
}

int recovery_replay(struct tx *tx, const struct caller *agent, const struct journal_replay *replay,
                    struct error *err)
{
    struct replay_context context = { tx, agent };

    if (db_lock(tx, err) < 0 || lab_load(tx, agent->user_id, &context.lab, err) < 0
        || store_recovering_agents_add(tx, replay->peers, err) < 0)
        return -1;
    FOR_EACH (entry, replay->entries) {
        int found = replay_entry(&context, entry, err);
        const char *unmatched =
            found != FOUND_UNMATCHED
                ? NULL
                : text_format(tx->arena, "%" PRId64 "-%.16s", entry->order.job_id,
                              text_or(entry->order.attempt_id, ""));

        if (found < 0
            || (found != FOUND_NOTHING_NEW
                && store_replay_count(tx, agent, replay->agent_id, !unmatched, unmatched, err) < 0))
            return -1;
    }
    if (!replay->last)
        return 0;
    return store_replay_finish(tx, agent, replay, err) < 0
               ? -1
               : store_orders_changed(tx, agent->agent_id, err);
}
