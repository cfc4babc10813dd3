/* Dates, as people type them. Unless they name a zone, they are in the reader's.
 *
 * A "wall time" is what a zone's clocks show, counted in milliseconds as if it were UTC. */
#include "berth/base/dates.h"

#include <string.h>
#include <time.h>

#include "berth/base/clock.h"

/* What a date names: an instant, a day or a month. Both ends are included. */
struct time_range {
    int64_t first, last;
};

struct date {
    int64_t year, month, day; /* the day is 0 for the whole month */
};

static const char *const months[] = { "january",   "february", "march",    "april",
                                      "may",       "june",     "july",     "august",
                                      "september", "october",  "november", "december" };

/* The wall time at which that date begins. A day or month out of range carries over. */
static int64_t wall_midnight(int64_t year, int64_t month, int64_t day)
{
    int64_t months_since_1970 = (year - 1970) * 12 + month - 1;

    return months_since_1970 < 0 ? 0
                                 : clock_add_months(0, (int)months_since_1970) + (day - 1) * DAY_MS;
}

static int64_t local_offset_at(void *context, int64_t time_ms)
{
    time_t seconds = time_ms / SECOND_MS;
    struct tm local = { 0 };

    localtime_r(&seconds, &local);
    return wall_midnight(local.tm_year + 1900, local.tm_mon + 1, local.tm_mday)
           + local.tm_hour * HOUR_MS + (local.tm_min * 60 + local.tm_sec - seconds) * SECOND_MS;
}

static const struct time_zone local_zone = { local_offset_at };

/* When the zone's clocks show WALL. If they show it twice, as when summer time ends, the first
 * counts. If they skip it, it is read by the offset from before the change. */
static int64_t time_of(const struct time_zone *zone, int64_t wall)
{
    if (wall < 2 * DAY_MS)
        return 0;
    int64_t before = zone->offset_at(zone->context, wall - DAY_MS);
    int64_t after = zone->offset_at(zone->context, wall - before);

    return after == before || zone->offset_at(zone->context, wall - after) == after ? wall - after
                                                                                    : wall - before;
}

static int64_t midnight(const struct time_zone *zone, int64_t year, int64_t month, int64_t day)
{
    return time_of(zone, wall_midnight(year, month, day));
}

static struct time_range range_of(const struct time_zone *zone, struct date date)
{
    return (struct time_range){ midnight(zone, date.year, date.month, MAX(1, date.day)),
                                midnight(zone, date.year, date.month + !date.day, date.day + 1)
                                    - 1 };
}

static const char *date_text(struct arena *arena, struct date date)
{
    return text_format(arena, "%04d-%02d-%02d", (int)date.year, (int)date.month,
                       (int)MAX(1, date.day));
}

static bool date_exists(struct arena *arena, struct date date)
{
    return date.year > 0 && date.month > 0 && date.day >= 0
           && clock_parse(date_text(arena, date), &(int64_t){ 0 });
}

/* These four functions return -1 if WORD is not the year, month or number that they read. */

static int64_t year_in(const char *word)
{
    int64_t year;

    return strlen(word) == 4 && read_integer(word, &year) ? year : -1;
}

static int64_t month_named(const char *word)
{
    for (size_t i = 0; i < COUNT(months); i++)
        if (strlen(word) >= 3 && text_after(months[i], word))
            return (int64_t)i + 1;
    return -1;
}

static int64_t number_in(const char *word)
{
    int64_t number;

    return strlen(word) <= 2 && read_integer(word, &number) && number > 0 ? number : -1;
}

static int64_t month_in(const char *word)
{
    return MAX(month_named(word), number_in(word));
}

/* Reads "2026-03-01", "2026/3", "1 March 2026", "March 2026" or "25.12.2026". Returns 1 for a date,
 * 0 if TEXT is no date, and -1 if it is not clear which number is the day and which the month. */
static int read_calendar(struct arena *arena, const struct time_zone *zone, const char *text,
                         struct time_range *range, struct error *err)
{
    struct texts words = text_words(arena, text_lower(arena, text), " -/.,");
    const char **word = words.items;
    struct date date = { 0 }, other = { 0 };

    if (words.count < 2 || words.count > 3 || strchr("-/.,", text[strlen(text) - 1]))
        return 0;
    if (year_in(word[0]) > 0) {
        date = (struct date){ year_in(word[0]), month_in(word[1]),
                              words.count == 3 ? number_in(word[2]) : 0 };
    } else if (words.count == 2) {
        date = (struct date){ year_in(word[1]), month_in(word[0]) };
    } else {
        date = (struct date){ year_in(word[2]), month_in(word[1]), number_in(word[0]) };
        other = (struct date){ date.year, month_in(word[0]), number_in(word[1]) };
    }
    if (date_exists(arena, date) && date_exists(arena, other) && date.day != other.day)
        return fail(err, ERROR_INVALID, "'%s' could be %s or %s; write the one that you mean", text,
                    date_text(arena, date), date_text(arena, other));
    if (!date_exists(arena, date) && !date_exists(arena, other))
        return 0;
    *range = range_of(zone, date_exists(arena, date) ? date : other);
    return 1;
}

static struct tm wall_now(const struct time_zone *zone)
{
    int64_t now = clock_now();
    time_t wall = (now + zone->offset_at(zone->context, now)) / SECOND_MS;
    struct tm fields = { 0 };

    gmtime_r(&wall, &fields);
    return fields;
}

/* COUNT days, of which the first is OFFSET days after NOW. */
static struct time_range days_from(const struct time_zone *zone, struct tm now, int offset,
                                   int count)
{
    int64_t year = now.tm_year + 1900, month = now.tm_mon + 1, day = now.tm_mday + offset;

    return (struct time_range){ midnight(zone, year, month, day),
                                midnight(zone, year, month, day + count) - 1 };
}

/* Reads a day, a month or an exact time. Returns 1, 0 or -1, as read_calendar() does. */
static int read_date(struct arena *arena, const struct time_zone *zone, const char *text,
                     struct time_range *range, struct error *err)
{
    static const char *const days[] = { "yesterday", "today", "tomorrow" };

    for (int i = 0; i < (int)COUNT(days); i++) {
        if (text_equal(text_lower(arena, text), days[i])) {
            *range = days_from(zone, wall_now(zone), i - 1, 1);
            return 1;
        }
    }
    int found = read_calendar(arena, zone, text, range, err);

    if (found != 0 || !clock_parse(text, &range->first))
        return found;
    int64_t wall;

    if (clock_parse(text_format(arena, "%sZ", text), &wall)) /* so TEXT names no zone */
        range->first = time_of(zone, wall);
    range->last = range->first;
    return 1;
}

/* "last week", "this month", or the latest "monday". Weeks start on Monday. */
static bool read_recent(struct arena *arena, const struct time_zone *zone, const char *text,
                        struct time_range *range)
{
    static const char *const weekdays[] = { "monday", "tuesday",  "wednesday", "thursday",
                                            "friday", "saturday", "sunday" };
    const char *words = texts_join(arena, text_words(arena, text_lower(arena, text), " -"), " ");
    const char *last = text_after(words, "last ");
    const char *name = text_or(last, text_or(text_after(words, "this "), words));
    const int week = COUNT(weekdays);
    struct tm now = wall_now(zone);
    int year = now.tm_year + 1900, month = now.tm_mon + 1, today = (now.tm_wday + week - 1) % week;

    if (name != words && text_equal(name, "year")) {
        year -= last != NULL;
        *range =
            (struct time_range){ midnight(zone, year, 1, 1), midnight(zone, year + 1, 1, 1) - 1 };
        return true;
    }
    if (name != words && text_equal(name, "month")) {
        *range = range_of(zone, (struct date){ year, month - (last != NULL) });
        return true;
    }
    if (name != words && text_equal(name, "week")) {
        *range = days_from(zone, now, -today - (last ? week : 0), week);
        return true;
    }
    for (int day = 0; day < week; day++) {
        if (text_equal(name, weekdays[day])) {
            *range = days_from(zone, now,
                               last && day == today ? -week : -((today - day + week) % week), 1);
            return true;
        }
    }
    return false;
}

/* Midnight on today's date COUNT months ago, or on that month's last day if it is shorter. */
static int64_t months_ago(const struct time_zone *zone, int64_t count)
{
    struct tm now = wall_now(zone);
    int64_t year = now.tm_year + 1900, month = now.tm_mon + 1 - count;

    return MIN(midnight(zone, year, month, now.tm_mday), midnight(zone, year, month + 1, 0));
}

/* "now", "7d", "1h30m", "2 weeks ago" or "3mo". */
static bool read_age(struct arena *arena, const struct time_zone *zone, const char *text,
                     int64_t *time_ms)
{
    static const struct {
        const char *name;
        int64_t milliseconds, months;
    } units[] = {
        { "min", 60 * SECOND_MS }, { "minute", 60 * SECOND_MS },
        { "hour", HOUR_MS },       { "day", DAY_MS },
        { "week", 7 * DAY_MS },    { "mo", 0, 1 },
        { "month", 0, 1 },         { "y", 0, 12 },
        { "year", 0, 12 },
    };
    struct texts words = text_words(arena, text_lower(arena, text), " ");
    int64_t count = 0;

    words.count -= words.count > 1 && text_equal(*LIST_LAST(words), "ago");
    const char *age = texts_join(arena, words, "");
    size_t digits = strspn(age, DIGITS);

    if (text_equal(age + digits, "m") && strchr(text, 'M')) /* "3M" may well mean months */
        return false;
    if (text_equal(age, "now") || read_duration(age, &count)) {
        *time_ms = clock_now() - count * SECOND_MS;
        return true;
    }
    if (digits > 4 || !read_integer(arena_copy(arena, age, digits), &count))
        return false;
    for (size_t i = 0; i < COUNT(units); i++) {
        if (texts_have(TEXTS("", "s"),
                       text_or(text_after(age + digits, units[i].name), "another"))) {
            *time_ms = units[i].months ? months_ago(zone, count * units[i].months)
                                       : clock_now() - count * units[i].milliseconds;
            return true;
        }
    }
    return false;
}

static int parse_range_end(struct arena *arena, const struct time_zone *zone, const char *text,
                           bool takes_age, bool last, int64_t *time_ms, struct error *err)
{
    struct time_range range = { 0 };
    int found = read_date(arena, zone, text_trim(arena, text), &range, err);

    if (found == 0 && takes_age)
        found = read_recent(arena, zone, text, &range);
    *time_ms = last ? range.last : range.first;
    if (found == 0 && !takes_age)
        return fail(err, ERROR_INVALID, "'%.80s' is not a date such as 2027-10-31", text);
    if (found == 0 && !read_age(arena, zone, text, time_ms))
        return fail(
            err, ERROR_INVALID,
            "'%.80s' is not a time such as 2026-03-01, 2026-03-01T14:00, yesterday, 7d or 3mo",
            text);
    *time_ms = MAX(1, *time_ms);
    return MIN(found, 0);
}

int read_time_in_zone(struct arena *arena, const struct time_zone *zone, const char *text,
                      enum range_end end, int64_t *time_ms, struct error *err)
{
    return parse_range_end(arena, zone, text, true, end == LAST_MOMENT, time_ms, err);
}

int parse_date_time(struct arena *arena, const char *text, void *out, struct error *err)
{
    return parse_range_end(arena, &local_zone, text, true, false, out, err);
}

int parse_last_day(struct arena *arena, const char *text, void *out, struct error *err)
{
    return parse_range_end(arena, &local_zone, text, true, true, out, err);
}

int parse_start(struct arena *arena, const char *text, void *out, struct error *err)
{
    return parse_range_end(arena, &local_zone, text, false, false, out, err);
}

int parse_expiry(struct arena *arena, const char *text, void *out, struct error *err)
{
    return parse_range_end(arena, &local_zone, text, false, true, out, err);
}
