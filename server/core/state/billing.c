/* The ledger entries of an attempt.
 *
 * An attempt holds the price of its whole time limit from its placement to its end. Charges are not
 * added up event by event: records.c says what the attempt has used in all, and settle() books the
 * difference from what the attempt has been charged. So a repeated report books nothing, and a
 * scheduler's record that comes later books a correction. The jobs of a pack share each charge by
 * how long each ran.
 *
 * The hold and the first charge go by the allotment that placement predicted. The agent then
 * reports the scheduler's record, first from the queue and then from accounting, which outweighs
 * the queue. Where a record counts no GPUs, the predicted GPUs count. core/credits/ledger.h
 * splits each charge among the allocation's periods. */
#include "berth/base/clock.h"
#include "core/state/records.h"
#include "core/state/step.h"

/* The times of a scheduler's record and of the wrapper's run may differ by this much, and still
 * count as the same. */
#define CLOCKS_APART_MS (60 * SECOND_MS)

static void book(struct step *step, const struct attempt *attempt, struct entry entry)
{
    entry.allocation_id = attempt->allocation_id;
    entry.user_id = step->set->user_id;
    entry.attempt = attempt->attempt_id;
    if (attempt->allocation_id && entry.amount != 0)
        LIST_ADD(step->arena, step->changes->entries, entry);
}

static void set_hold(struct step *step, struct attempt *attempt, int64_t held, const char *note)
{
    int64_t more = held - attempt->held;

    book(step, attempt,
         (struct entry){ more > 0 ? ENTRY_HOLD : ENTRY_RELEASE, .amount = MAX(more, -more),
                         .job_id = step->set->job_id, .note = note });
    attempt->held = held;
}

static int64_t full_price(const struct attempt *attempt)
{
    return price_of_time(attempt->hourly_price, attempt_time_s(attempt) * SECOND_MS);
}

void bill_hold(struct step *step, struct attempt *attempt)
{
    set_hold(step, attempt, full_price(attempt), NULL);
}

void bill_release(struct step *step, struct attempt *attempt)
{
    set_hold(step, attempt, 0, NULL);
}

void bill_time_limit(struct step *step, struct attempt *attempt, int64_t time_s)
{
    bool is_new = time_s != attempt_time_s(attempt);

    attempt->time_s = is_new ? time_s : attempt->time_s;
    if (is_new && attempt->held > 0)
        set_hold(step, attempt, full_price(attempt),
                 text_format(step->arena, "the scheduler's time limit is %s",
                             format_duration(step->arena, time_s)));
}

/* A seat's weight in the sharing of a charge: how long its job ran in the attempt's last run. */
static int64_t seat_weight(const struct attempt *attempt, const struct seat *seat)
{
    if (attempt->runs.count == 0)
        return 1;
    const struct run *run = LIST_LAST(attempt->runs);
    int64_t end = seat->ended_ms ? MIN(seat->ended_ms, run->ended_ms) : run->ended_ms;

    return MAX(1, end - run->started_ms);
}

/* Takes a seat's share off what is LEFT, so that the shares add up exactly. */
static struct consumption take_share(struct consumption *left, int64_t own, int64_t weights)
{
    struct consumption share = { amount_share(left->gpu_ms, own, weights),
                                 amount_share(left->amount, own, weights) };

    left->gpu_ms -= share.gpu_ms;
    left->amount -= share.amount;
    return share;
}

/* What has been charged so far, and what the total should be now. */
struct bill {
    struct consumption before, after;
    struct time_span when;
    const char *note; /* set only for a correction */
};

static void charge(struct step *step, const struct attempt *attempt, int64_t job_id,
                   const struct bill *bill)
{
    int64_t gpu_ms = bill->after.gpu_ms - bill->before.gpu_ms;
    int64_t amount = attempt->allocation_id ? bill->after.amount - bill->before.amount : 0;

    if (bill->note && gpu_ms == 0 && amount == 0)
        return;
    book(step, attempt,
         (struct entry){ ENTRY_CHARGE, .amount = amount, .job_id = job_id, .note = bill->note,
                         .when = bill->when });
    LIST_ADD(step->arena, step->changes->uses,
             { job_id, attempt->attempt_id, attempt->cluster,
               attempt->shape.gpus || gpu_ms ? attempt->offer.gpu : NULL, gpu_ms,
               attempt->allocation_id, amount, bill->when });
}

/* Books the difference between DUE and what the attempt has been charged, shared among its
 * seats. */
static void settle(struct step *step, struct attempt *attempt, struct consumption due,
                   struct time_span when, const char *note)
{
    struct bill left = { { attempt->charged_gpu_ms, attempt->charged }, due, when, note };
    int64_t weights = 0;

    attempt->charged_gpu_ms = due.gpu_ms;
    attempt->charged = due.amount;
    if (attempt->seats.count == 0)
        charge(step, attempt, step->set->job_id, &left);
    FOR_EACH (seat, attempt->seats)
        weights += seat_weight(attempt, seat);
    FOR_EACH (seat, attempt->seats) {
        int64_t own = seat_weight(attempt, seat);
        struct bill share = { take_share(&left.before, own, weights),
                              take_share(&left.after, own, weights), when, note };

        charge(step, attempt, seat->job_id, &share);
        weights -= own;
    }
}

static struct time_span span_of(const struct scheduler_record *record)
{
    return (struct time_span){ record->started_at, MAX(record->started_at, record->ended_at) };
}

void bill_time(struct step *step, struct attempt *attempt)
{
    struct pairing pairing = records_pair(step->arena, attempt);
    struct consumption due = records_consumption(attempt, pairing);
    int64_t now = step->event->now, used_ms = attempt->gate_ms;
    struct time_span when = { 0 }; /* covers the run time that was not charged before */

    FOR_EACH (run, attempt->runs) {
        int64_t ran_ms = run->ended_ms ? run->ended_ms - run->started_ms : 0;

        used_ms += ran_ms;
        if (!run->ended_ms || used_ms <= attempt->used_ms)
            continue;
        const struct scheduler_record *record = pairing.record_of[run - attempt->runs.items];
        int64_t new_ms = MIN(ran_ms, used_ms - attempt->used_ms);
        struct time_span own =
            record ? span_of(record) : (struct time_span){ run->ended_ms - new_ms, run->ended_ms };

        when = (struct time_span){ when.to ? MIN(when.from, own.from) : own.from,
                                   MAX(when.to, own.to) };
    }
    bool has_new_time = used_ms != attempt->used_ms;

    if (!has_new_time && due.gpu_ms == attempt->charged_gpu_ms && due.amount == attempt->charged)
        return;
    /* No run has new time. The charge is for the wait at the gate, or for a record that came before
     * its run had ended. */
    if (!when.to)
        when = attempt->records.count > 0 ? span_of(LIST_LAST(attempt->records))
                                          : (struct time_span){ now, now };
    attempt->used_ms = used_ms;
    settle(step, attempt, due, when, has_new_time ? NULL : NOTE_CORRECTED);
}

/* A correction is dated to the span of the record, with one exception. A lost run has been charged
 * as if it went on, at most to its time limit. The refund is dated to the time that was charged in
 * excess, which follows the record's end. So the refund goes to the period that paid for that
 * time. */
void bill_record(struct step *step, struct attempt *attempt, const struct scheduler_record *record)
{
    struct consumption due = records_consumption(attempt, records_pair(step->arena, attempt));
    struct time_span when = span_of(record);
    const struct run *last = attempt->runs.count > 0 ? LIST_LAST(attempt->runs) : NULL;

    if (last && due.gpu_ms <= attempt->charged_gpu_ms && due.amount <= attempt->charged
        && last->started_ms <= when.to + CLOCKS_APART_MS
        && last->ended_ms > when.to + CLOCKS_APART_MS)
        when = (struct time_span){ when.to, last->ended_ms };
    settle(step, attempt, due, when, NOTE_CORRECTED);
}
