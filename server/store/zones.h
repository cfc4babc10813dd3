/* Time zones, by PostgreSQL's rules. The C library knows only one zone for the whole process. */
#ifndef SERVER_STORE_ZONES_H
#define SERVER_STORE_ZONES_H

#include "berth/base/dates.h"
#include "db/pool.h"

/* Returns 1 if the database knows a zone of that name, such as Europe/Riga; else 0. */
int store_zone_exists(struct tx *tx, const char *name, struct error *err);

/* The database's name for the zone that is always so many minutes ahead of UTC. */
const char *store_fixed_zone(struct arena *arena, int64_t minutes);

/* How far a zone that the database knows is ahead of UTC at that time. */
int store_zone_offset(struct tx *tx, const char *zone, int64_t time_ms, int64_t *offset_ms,
                      struct error *err);

/* read_time_in_zone(), for a zone that the database knows. */
int store_read_time(struct tx *tx, const char *zone, const char *text, enum range_end end,
                    int64_t *time_ms, struct error *err);

#endif
