#include "core/credits/stated_rates.h"

#define RECORD struct stated_rates
const struct schema stated_rates_schema =
    SCHEMA(FIELD(cluster), FIELD(stated_by), FIELD(kept), LIST_FIELD(rates, full_rate_schema));
#undef RECORD

bool stated_rates_to_keep(const struct survey *survey, const char *cluster, const char *owner,
                          struct stated_rates *kept)
{
    *kept = (struct stated_rates){ cluster, owner, true, survey->rates };
    return survey->rates.count > 0;
}

void stated_rates_add(struct arena *arena, struct rates *rates, struct stated_rates_list profiles)
{
    FOR_EACH (profile, profiles) {
        FOR_EACH (rate, profile->rates) {
            rate->cluster = profile->cluster;
            rate->stated_by = profile->stated_by;
            rate->kept = profile->kept;
            LIST_ADD(arena, *rates, *rate);
        }
    }
}
