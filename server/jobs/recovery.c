#include "jobs/recovery.h"

#include <inttypes.h>

#include "jobs/apply.h"
#include "jobs/lab.h"
#include "store/agents.h"
#include "store/job_sets.h"
#include "store/recovery.h"

int recovery_hold(struct tx *tx, struct job_set *set, struct error *err)
{
    struct event event = { set->hold ? EVENT_WAIT : EVENT_FORFEIT,
                           .reason = text_or(set->hold, set->loss) };

    return apply_event(tx, set, event, err);
}

/* An attempt that has its permit may go on: it loses that only by a gate that is closed. */
int recovery_begin(struct tx *tx, int64_t backup_ms, struct error *err)
{
    struct texts attempt_ids;

    if (store_epoch_begin(tx, backup_ms, err) < 0
        || store_attempts_awaiting_server(tx, &attempt_ids, err) < 0)
        return -1;
    FOR_EACH (attempt_id, attempt_ids) {
        struct event event = { EVENT_WITHDRAW, .attempt_id = *attempt_id,
                               .reason = "the server was restored" };
        struct job_set set;

        if (store_job_set_of_attempt(tx, *attempt_id, &set, err) < 0
            || apply_event(tx, &set, event, err) < 0)
            return -1;
    }
    return 0;
}

struct replay_context {
    struct tx *tx;
    const struct caller *agent;
    struct lab lab;
};

/* At the lab's prices, not the agent's word for them. */
static int add_attempt(const struct replay_context *context, const struct journal_entry *entry,
                       struct error *err)
{
    const struct order *order = &entry->order;
    const struct site *site = lab_site(&context->lab, context->agent->agent_id);
    const struct allocation *payer =
        allocation_for(context->lab.allocations, context->agent->cluster,
                       paying_account(&order->offer, &order->shape.site_options));
    struct job_set set = { .job_id = order->job_id, .group_id = order->pack ? order->group : 0 };
    struct attempt attempt = {
        .attempt_id = order->attempt_id,
        .agent_id = context->agent->agent_id,
        .offer = order->offer,
        .shape = order->shape,
        .rival = order->rival,
        .exclusive = true,
        .handed_over = true,
        .created_at = entry->at_ms,
    };

    if (payer) {
        attempt.allocation_id = payer->id;
        attempt.tariff = tariff_for(context->tx->arena, context->lab.rates, payer, &order->offer,
                                    site ? site->survey.nodes : (struct node_list){ 0 });
        attempt.hourly_price =
            price_of_hour(&attempt.tariff, &order->shape, shape_allotment(&order->shape));
    }
    return store_attempt_save(context->tx, &set, &attempt, err);
}

static int add_seats(struct tx *tx, const struct order *order, struct error *err)
{
    struct attempt attempt = { order->attempt_id };

    FOR_EACH (seat, order->seats) {
        LIST_ADD(tx->arena, attempt.seats, { seat->job_id });
        if (store_seat_save(tx, &attempt, LIST_LAST(attempt.seats), err) < 0)
            return -1;
    }
    return 0;
}

/* A job without a script can be followed, but not staged. */
static int take_back(const struct replay_context *context, const struct journal_entry *entry,
                     bool has_row, struct error *err)
{
    const struct order *order = &entry->order;
    struct event event = { EVENT_RECLAIM, .attempt_id = order->attempt_id, .order = order };
    struct tx *tx = context->tx;
    struct job_set set;
    int scriptless = store_job_is_recovered(tx, order->job_id, err);

    if (scriptless < 0 || (!has_row && add_attempt(context, entry, err) < 0)
        || add_seats(tx, order, err) < 0
        || ((scriptless || order->submitted)
            && store_attempt_submitted(tx, order->attempt_id, err) < 0)
        || store_jobs_unblock(tx, order, context->agent->cluster, err) < 0
        || store_job_set_of_attempt(tx, order->attempt_id, &set, err) < 0)
        return -1;
    return apply_event(tx, &set, event, err);
}

static int cancel_again(struct tx *tx, const struct order *order, struct error *err)
{
    struct event event = { EVENT_CANCEL, .user = "someone, before a restore" };

    FOR_EACH (seat, order->seats)
        if (seat->stop && apply_cancel(tx, (struct reference){ seat->job_id }, event, err) < 0)
            return -1;
    return 0;
}

enum finding {
    FOUND_NOTHING_NEW,
    FOUND_ATTEMPT,
    FOUND_UNMATCHED, /* it is left alone on its cluster */
};

/* Returns an enum finding. An attempt that was not handed over in the backup has been ended by
 * recovery_begin(), and is now opened again. */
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
    int may = store_jobs_recover(tx, context->agent, order, err);
    bool is_new = !entry->never_ran && !(known.handed_over && known.seated);

    if (may <= 0)
        return may < 0 ? -1 : FOUND_UNMATCHED;
    if ((is_new && take_back(context, entry, known.handed_over, err) < 0)
        || (!is_new && order->submitted && store_attempt_submitted(tx, order->attempt_id, err) < 0)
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
