#include "store/zones.h"

#include <stdlib.h>
#include <string.h>

#include "berth/base/clock.h"

#define LONGEST_ZONE 64

/* PostgreSQL takes any name with a digit for a POSIX rule, and keeps each such rule in memory. */
int store_zone_exists(struct tx *tx, const char *name, struct error *err)
{
    return strlen(name) > LONGEST_ZONE || !text_made_of(name, LETTERS "/_-")
               ? 0
               : db_exec(tx, QUERY("SELECT 1 WHERE is_time_zone($1)", TEXT(name)), err);
}

/* A POSIX rule counts the hours west of Greenwich. */
const char *store_fixed_zone(struct arena *arena, int64_t minutes)
{
    return text_format(arena, "UTC%c%d:%02d", minutes < 0 ? '+' : '-', abs((int)minutes) / 60,
                       abs((int)minutes) % 60);
}

int store_zone_offset(struct tx *tx, const char *zone, int64_t time_ms, int64_t *offset_ms,
                      struct error *err)
{
    struct query query =
        QUERY("SELECT 1000 * extract(epoch FROM ($1::timestamptz AT TIME ZONE $2::text)"
              " - ($1 AT TIME ZONE 'UTC'))::bigint",
              TIME(time_ms), TEXT(zone));

    return db_int(tx, query, offset_ms, err);
}

struct lookup {
    struct tx *tx;
    const char *zone;
    bool has_failed;
    struct error error;
};

static int64_t offset_at(void *context, int64_t time_ms)
{
    struct lookup *lookup = context;
    int64_t offset_ms = 0;

    if (!lookup->has_failed
        && store_zone_offset(lookup->tx, lookup->zone, time_ms, &offset_ms, &lookup->error) < 0)
        lookup->has_failed = true;
    return offset_ms;
}

int store_read_time(struct tx *tx, const char *zone, const char *text, enum range_end end,
                    int64_t *time_ms, struct error *err)
{
    struct lookup lookup = { tx, zone };
    int status = read_time_in_zone(tx->arena, &(struct time_zone){ offset_at, &lookup }, text, end,
                                   time_ms, err);

    if (lookup.has_failed)
        *err = lookup.error;
    return lookup.has_failed ? -1 : status;
}
