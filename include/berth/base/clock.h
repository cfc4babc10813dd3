/* Clocks, and times as text. A time is milliseconds since 1970, and 0 means "never". */
#ifndef BERTH_BASE_CLOCK_H
#define BERTH_BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#include "berth/base/arena.h"

#define SECOND_NS INT64_C(1000000000)
#define SECOND_MS INT64_C(1000)
#define HOUR_MS (3600 * SECOND_MS)
#define DAY_MS (24 * HOUR_MS)
#define DAY_S (DAY_MS / SECOND_MS)

int64_t clock_now(void);

/* Makes clock_now() follow another clock, such as the database's. ASKED_AT is what clock_now()
 * returned just before the other clock was asked, and TIME_MS is its answer. A difference of up to
 * a second is ignored. */
void clock_follow(int64_t time_ms, int64_t asked_at);

/* Milliseconds from an arbitrary start, for deadlines: it never jumps. */
int64_t clock_steady(void);

void clock_sleep(int64_t milliseconds);

/* The time MONTHS later, on the same day of the month and at the same hour in UTC. If that month
 * has no such day, its last day is used. */
int64_t clock_add_months(int64_t time_ms, int months);

/* Both write RFC 3339 in UTC. The first is exact to the second, and the other to the
 * millisecond. */
const char *clock_format(struct arena *arena, int64_t time_ms);
const char *clock_format_exact(struct arena *arena, int64_t time_ms);

/* Reads "DATE[{T| }HH:MM[:SS[.FRACTION]][ZONE]]". With no zone, it is local time. */
bool clock_parse(const char *text, int64_t *time_ms);

#endif
