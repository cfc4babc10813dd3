#include "core/credits/site_balance.h"

#include "berth/base/clock.h"

#define RECORD struct reading
const struct schema reading_schema =
    SCHEMA(FIELD(cluster), FIELD(owner), LIST_FIELD(figures, site_balance_schema),
           TIME_FIELD(read_at), FIELD(problem));
#undef RECORD

static void warn(struct arena *arena, struct allocation *allocation, const char *warning)
{
    texts_add_once(arena, &allocation->warnings, warning);
}

/* Of one reading's figures, a named unit goes with a named one, and a vague with a vague. */
static void consider(struct allocation *allocation, const struct reading *reading,
                     const struct site_balance *figure)
{
    if (reading->read_at > allocation->site_at
        || (reading->read_at == allocation->site_at
            && unit_is_vague(figure->unit) == unit_is_vague(allocation->unit))) {
        allocation->site = *figure;
        allocation->site_at = reading->read_at;
    }
}

static void find_figure(struct arena *arena, struct readings readings,
                        struct allocations allocations, struct allocation *allocation)
{
    struct texts accounts = { 0 };
    const char *other_unit = NULL;

    FOR_EACH (reading, readings) {
        if (!text_equal(reading->cluster, allocation->cluster))
            continue;
        if (reading->problem)
            warn(arena, allocation,
                 text_format(arena, "%s's agent cannot read the site's balance: %s", reading->owner,
                             reading->problem));
        FOR_EACH (figure, reading->figures) {
            if (allocation_for(allocations, reading->cluster, figure->account) != allocation
                || reading->read_at < allocation->renewed_at)
                continue;
            if (!units_agree(figure->unit, allocation->unit)) {
                other_unit = figure->unit;
                continue;
            }
            if (figure->account)
                texts_add_once(arena, &accounts, text_lower(arena, figure->account));
            consider(allocation, reading, figure);
        }
    }
    if (other_unit && !allocation->site_at)
        warn(arena, allocation,
             text_format(arena, "the site's balance is in %s, not in %s, so it is not compared",
                         other_unit, allocation->unit));
    if (accounts.count > 1) {
        allocation->site_at = 0;
        warn(arena, allocation,
             text_format(arena,
                         "the site has a balance for each of %s; grant with --account to compare",
                         texts_join(arena, accounts, ", ")));
    }
}

void readings_apply(struct arena *arena, struct readings readings, struct allocations allocations,
                    int64_t now)
{
    FOR_EACH (allocation, allocations) {
        if (allocation->starts <= now) /* until then, the site's figure is of another period */
            find_figure(arena, readings, allocations, allocation);
        if (!allocation->site_at)
            continue;
        allocation->site_is_fresh = now - allocation->site_at <= READING_LIFE_DAYS * DAY_MS;
        if (!allocation->site_is_fresh)
            warn(arena, allocation,
                 text_format(arena, "the site's balance is over %d days old, so it is not used",
                             READING_LIFE_DAYS));
    }
}
