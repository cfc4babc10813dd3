#include "jobs/recovery.h"

#include <inttypes.h>

#include "jobs/apply.h"
#include "store/agents.h"
#include "store/lab.h"
#include "store/parties.h"
#include "store/recovery.h"

int recovery_hold(struct tx *tx, struct party *party, struct error *err)
{
    struct event event = { party->hold ? EVENT_HOLD_BACK : EVENT_FORFEIT,
                           .reason = text_or(party->hold, party->loss) };

    return party_apply(tx, party, event, err);
}

/* An attempt that has its permit may go on: it loses that only by a gate that is closed. */
int recovery_begin(struct tx *tx, int64_t backup_ms, struct error *err)
{
    struct texts tokens;

    if (store_epoch_begin(tx, backup_ms, err) < 0
        || store_attempts_in_suspense(tx, &tokens, err) < 0)
        return -1;
    FOR_EACH (token, tokens) {
        struct event event = { EVENT_WITHDRAW, .token = *token,
                               .reason = "the server was restored" };
        struct party party;

        if (store_party_of_attempt(tx, *token, &party, err) < 0
            || party_apply(tx, &party, event, err) < 0)
            return -1;
    }
    return 0;
}

struct hearing {
    struct tx *tx;
    const struct caller *agent;
    struct lab lab;
};

/* At the lab's prices, not the agent's word for them. */
static int add_attempt(const struct hearing *hearing, const struct trace *trace, struct error *err)
{
    const struct order *order = &trace->order;
    const struct site *site = lab_site(&hearing->lab, hearing->agent->agent_id);
    const struct allocation *payer =
        allocation_for(hearing->lab.allocations, hearing->agent->cluster,
                       paying_account(&order->offer, &order->shape.terms));
    struct party party = { .job_id = order->job_id, .group_id = order->pack ? order->group : 0 };
    struct attempt attempt = {
        .token = order->token,
        .agent_id = hearing->agent->agent_id,
        .offer = order->offer,
        .shape = order->shape,
        .rival = order->rival,
        .exclusive = true,
        .handed_over = true,
        .created_at = trace->at_ms,
    };

    if (payer) {
        attempt.allocation_id = payer->id;
        attempt.tariff = tariff_for(hearing->tx->arena, hearing->lab.rates, payer, &order->offer,
                                    site ? site->survey.nodes : (struct node_list){ 0 });
        attempt.hourly_price =
            price_of_hour(&attempt.tariff, &order->shape, shape_allotment(&order->shape));
    }
    return store_attempt_save(hearing->tx, &party, &attempt, err);
}

static int add_seats(struct tx *tx, const struct order *order, struct error *err)
{
    struct attempt attempt = { order->token };

    FOR_EACH (seat, order->seats) {
        LIST_ADD(tx->arena, attempt.seats, { seat->job_id });
        if (store_seat_save(tx, &attempt, LIST_LAST(attempt.seats), err) < 0)
            return -1;
    }
    return 0;
}

/* A job without a script can be followed, but not staged. */
static int take_back(const struct hearing *hearing, const struct trace *trace, bool has_row,
                     struct error *err)
{
    const struct order *order = &trace->order;
    struct event event = { EVENT_RECLAIM, .token = order->token, .order = order };
    struct tx *tx = hearing->tx;
    struct party party;
    int scriptless = store_job_is_recovered(tx, order->job_id, err);

    if (scriptless < 0 || (!has_row && add_attempt(hearing, trace, err) < 0)
        || add_seats(tx, order, err) < 0
        || ((scriptless || order->submitted) && store_attempt_submitted(tx, order->token, err) < 0)
        || store_jobs_unblock(tx, order, hearing->agent->cluster, err) < 0
        || store_party_of_attempt(tx, order->token, &party, err) < 0)
        return -1;
    return party_apply(tx, &party, event, err);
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
    FOUND_STRAY, /* it is left alone on its cluster */
};

/* Returns an enum finding. An attempt that was not handed over in the backup has been ended by
 * recovery_begin(), and is now opened again. */
static int hear_trace(const struct hearing *hearing, const struct trace *trace, struct error *err)
{
    const struct order *order = &trace->order;
    struct tx *tx = hearing->tx;
    struct acquaintance known;

    if (trace_check(trace, err) < 0)
        return FOUND_STRAY;
    if (store_acquaintance(tx, order->token, &known, err) < 0)
        return -1;
    if (known.handed_over && known.ended)
        return FOUND_NOTHING_NEW;
    if (known.agent_id && known.agent_id != hearing->agent->agent_id)
        return known.handed_over && known.seated ? FOUND_NOTHING_NEW : FOUND_STRAY;
    int may = store_jobs_recover(tx, hearing->agent, order, err);
    bool is_news = !trace->never_ran && !(known.handed_over && known.seated);

    if (may <= 0)
        return may < 0 ? -1 : FOUND_STRAY;
    if ((is_news && take_back(hearing, trace, known.handed_over, err) < 0)
        || (!is_news && order->submitted && store_attempt_submitted(tx, order->token, err) < 0)
        || cancel_again(tx, order, err) < 0)
        return -1;
    return is_news ? FOUND_ATTEMPT : FOUND_NOTHING_NEW;
}

int recovery_hear(struct tx *tx, const struct caller *agent, const struct testimony *testimony,
                  struct error *err)
{
    struct hearing hearing = { tx, agent };

    if (db_lock(tx, err) < 0 || store_lab_load(tx, agent->user_id, &hearing.lab, err) < 0
        || store_witnesses_add(tx, testimony->roster, err) < 0)
        return -1;
    FOR_EACH (trace, testimony->traces) {
        int found = hear_trace(&hearing, trace, err);
        const char *stray = found != FOUND_STRAY
                                ? NULL
                                : text_format(tx->arena, "%" PRId64 "-%.16s", trace->order.job_id,
                                              text_or(trace->order.token, ""));

        if (found < 0
            || (found != FOUND_NOTHING_NEW
                && store_witness_count(tx, agent, testimony->agent_id, !stray, stray, err) < 0))
            return -1;
    }
    if (!testimony->last)
        return 0;
    return store_witness_heard(tx, agent, testimony, err) < 0
               ? -1
               : store_orders_changed(tx, agent->agent_id, err);
}
