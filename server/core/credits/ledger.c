#include "core/credits/ledger.h"

#include "core/credits/pricing.h"

#define RECORD struct closed_period
const struct schema closed_period_schema =
    SCHEMA(FIELD(id), TIME_FIELD(ends), FIELD(closed_by), FIELD(unused));
#undef RECORD

static int64_t amount_until(const struct entry *charge, int64_t time_ms)
{
    struct time_span when = charge->when;

    if (time_ms >= when.to)
        return charge->amount;
    return amount_share(charge->amount, MAX(0, time_ms - when.from), when.to - when.from);
}

static void add_part(struct arena *arena, struct entries *entries, const struct entry *charge,
                     int64_t amount, int64_t until)
{
    struct entry part = *charge;

    part.amount = amount;
    part.when.to = MIN(until, charge->when.to);
    if (amount != 0)
        LIST_ADD(arena, *entries, part);
}

struct entries ledger_split(struct arena *arena, const struct entry *charge,
                            struct closed_periods periods)
{
    struct entries entries = { 0 };
    int64_t booked = 0, owed = 0;

    /* A late charge for a closed period is paid from the credit that was written off then. What
     * that credit cannot pay stays in `owed`, as a debt that the next period began with. */
    FOR_EACH (period, periods) {
        int64_t part = amount_until(charge, period->ends) - booked;
        int64_t written_off = MAX(0, period->unused);

        add_part(arena, &entries, charge, part, period->ends);
        booked += part;
        owed += part;
        period->unused -= owed;
        int64_t taken_back = written_off - MAX(0, period->unused);

        if (taken_back != 0)
            LIST_ADD(arena, entries,
                     { ENTRY_GRANT,
                       charge->allocation_id,
                       taken_back,
                       period->closed_by,
                       charge->job_id,
                       charge->attempt,
                       taken_back > 0 ? NOTE_USED_LATE : NOTE_EXPIRED,
                       { period->ends, period->ends } });
        owed -= taken_back;
    }
    add_part(arena, &entries, charge, charge->amount - booked, charge->when.to);
    return entries;
}
