#include "berth/base/clock.h"
#include "core/credits/pricing.h"
#include "core/state/step.h"

static void book(struct step *step, const struct attempt *attempt, enum entry_kind kind,
                 int64_t job_id, int64_t amount)
{
    if (attempt->allocation_id && amount != 0)
        LIST_ADD(
            step->arena, step->changes->entries,
            { kind, attempt->allocation_id, amount, step->party->user_id, job_id, attempt->token });
}

void bill_hold(struct step *step, struct attempt *attempt)
{
    attempt->held = price_of_time(attempt->hourly_price, attempt->shape.time_s * SECOND_MS);
    book(step, attempt, ENTRY_HOLD, step->party->job_id, attempt->held);
}

void bill_release(struct step *step, struct attempt *attempt)
{
    book(step, attempt, ENTRY_RELEASE, step->party->job_id, attempt->held);
    attempt->held = 0;
}

static void charge(struct step *step, const struct attempt *attempt, int64_t job_id, int64_t gpu_ms,
                   int64_t amount)
{
    int64_t at = attempt->runs.count > 0 ? LIST_LAST(attempt->runs)->ended_ms : 0;

    book(step, attempt, ENTRY_CHARGE, job_id, amount);
    LIST_ADD(step->arena, step->changes->uses,
             { job_id, attempt->token, attempt->cluster,
               attempt->shape.gpus ? attempt->offer.gpu : NULL, gpu_ms, attempt->allocation_id,
               attempt->allocation_id ? amount : 0, at ? at : step->event->now });
}

/* How long a seat's job ran in the attempt's last stretch. */
static int64_t weight(const struct attempt *attempt, const struct seat *seat)
{
    if (attempt->runs.count == 0)
        return 1;
    const struct run *run = LIST_LAST(attempt->runs);
    int64_t end = seat->ended_ms ? MIN(seat->ended_ms, run->ended_ms) : run->ended_ms;

    return MAX(1, end - run->started_ms);
}

static int64_t part_of(int64_t whole, int64_t part, int64_t parts)
{
    __extension__ __int128 product = (__int128)whole * part;

    return (int64_t)(product / MAX(1, parts));
}

void bill_time(struct step *step, struct attempt *attempt)
{
    int64_t used_ms = attempt->gate_ms, weights = 0;

    FOR_EACH (run, attempt->runs)
        used_ms += run->ended_ms ? run->ended_ms - run->started_ms : 0;
    if (used_ms == attempt->used_ms)
        return;
    int64_t gpu_ms = (used_ms - attempt->used_ms) * attempt->shape.gpus;
    int64_t amount = price_of_time(attempt->hourly_price, used_ms) - attempt->charged;

    attempt->used_ms = used_ms;
    attempt->charged += amount;
    if (attempt->seats.count == 0)
        charge(step, attempt, step->party->job_id, gpu_ms, amount);
    FOR_EACH (seat, attempt->seats)
        weights += weight(attempt, seat);

    /* Each takes its share of what is left, so that the shares add up exactly. */
    FOR_EACH (seat, attempt->seats) {
        int64_t own = weight(attempt, seat);
        int64_t own_ms = part_of(gpu_ms, own, weights), own_amount = part_of(amount, own, weights);

        charge(step, attempt, seat->job_id, own_ms, own_amount);
        gpu_ms -= own_ms;
        amount -= own_amount;
        weights -= own;
    }
}
