/* Dates in a time zone that is not this process's, as a server reads them for a browser. The
 * parsers for local time are in berth/base/units.h. */
#ifndef BERTH_BASE_DATES_H
#define BERTH_BASE_DATES_H

#include "berth/base/units.h"

struct time_zone {
    /* How many milliseconds the zone's clocks are ahead of UTC at that time. */
    int64_t (*offset_at)(void *context, int64_t time_ms);
    void *context;
};

/* Which moment of a day or a month is meant. */
enum range_end {
    FIRST_MOMENT,
    LAST_MOMENT
};

/* Reads what parse_date_time() and parse_last_day() do, in ZONE. */
int read_time_in_zone(struct arena *arena, const struct time_zone *zone, const char *text,
                      enum range_end end, int64_t *time_ms, struct error *err);

#endif
