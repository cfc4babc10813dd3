#include "submit/begin.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"

static struct tm local_now(void)
{
    time_t now = clock_now() / SECOND_MS;
    struct tm tm;

    return *localtime_r(&now, &tm);
}

static int64_t time_ms_of(struct tm tm)
{
    tm.tm_isdst = -1;
    return mktime(&tm) * SECOND_MS;
}

/* "90", "2hours" or "1h30m". */
static bool read_delay(struct arena *arena, const char *text, int64_t *seconds)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = { { "seconds", 1 },
                  { "minutes", 60 },
                  { "hours", 3600 },
                  { "days", DAY_S },
                  { "weeks", 7 * DAY_S } };
    size_t digits = strspn(text, DIGITS);

    for (size_t i = 0; i < COUNT(units); i++) {
        if (digits > 0 && digits < 10 && text_after(units[i].name, text + digits)) {
            *seconds = strtoll(text, NULL, 10) * units[i].seconds;
            return true;
        }
    }
    return read_duration(text, seconds);
}

/* A time of day that has already passed means that time tomorrow. */
static bool read_clock(const char *text, int64_t *time_ms)
{
    static const char *const named[][2] = { { "midnight", "0:00" },
                                            { "elevenses", "11:00" },
                                            { "noon", "12:00" },
                                            { "fika", "15:00" },
                                            { "teatime", "16:00" } };
    static const char *const formats[] = { "%H:%M", "%H:%M:%S", "%I:%M%n%p", "%I:%M:%S%n%p",
                                           "%I%n%p" };

    for (size_t i = 0; i < COUNT(named); i++)
        text = text_equal(text, named[i][0]) ? named[i][1] : text;
    for (size_t i = 0; i < COUNT(formats); i++) {
        struct tm tm = local_now();

        tm.tm_min = tm.tm_sec = 0;
        if (!text_equal(strptime(text, formats[i], &tm), ""))
            continue;
        tm.tm_mday += time_ms_of(tm) <= clock_now();
        *time_ms = time_ms_of(tm);
        return true;
    }
    return false;
}

/* A date without a year that has already passed means that date next year. */
static bool read_day(const char *text, int64_t *time_ms)
{
    static const char *const formats[] = { "%m/%d/%y", "%m/%d/%y-%H:%M", "%m/%d/%y-%H:%M:%S",
                                           "%m/%d",    "%m/%d-%H:%M",    "%m.%d.%y" };
    struct tm today = local_now();

    today.tm_hour = today.tm_min = today.tm_sec = 0;
    for (size_t i = 0; i < COUNT(formats); i++) {
        struct tm tm = today;

        if (!text_equal(strptime(text, formats[i], &tm), ""))
            continue;
        tm.tm_year += !strchr(formats[i], 'y') && time_ms_of(tm) < time_ms_of(today);
        *time_ms = time_ms_of(tm);
        return true;
    }
    today.tm_mday += text_equal(text, "tomorrow");
    *time_ms = time_ms_of(today);
    return texts_have(TEXTS("today", "tomorrow"), text);
}

static int check_begin_time(bool is_valid, const char *text, const char *examples, int64_t *time_ms,
                            struct error *err)
{
    if (!is_valid)
        return fail(err, ERROR_INVALID, "'%.80s' is not a time such as %s", text, examples);
    if (*time_ms > clock_now() + LIMIT_TIME_S * SECOND_MS)
        return fail(err, ERROR_INVALID, "'%.80s' is more than a year away", text);
    *time_ms = *time_ms > clock_now() ? DIVIDE_UP(*time_ms, SECOND_MS) * SECOND_MS : NONE;
    return 0;
}

int parse_begin(struct arena *arena, const char *text, void *out, struct error *err)
{
    const char *lower = text_lower(arena, text_trim(arena, text));
    const char *delay = text_equal(lower, "now") ? "0" : text_after(lower, "now+");
    int64_t *time_ms = out, seconds = 0;
    bool is_delay = delay ? read_delay(arena, delay, &seconds) : read_duration(lower, &seconds);

    *time_ms = clock_now() + MIN(seconds, 2 * LIMIT_TIME_S) * SECOND_MS;
    return check_begin_time(is_delay || clock_parse(text, time_ms) || read_clock(lower, time_ms)
                                || read_day(lower, time_ms),
                            text, "now+2hours, 16:00, tomorrow or 2027-03-01T08:00", time_ms, err);
}

/* As in qsub, a time that has passed is moved to the next day, month or year, whichever is the
 * smallest unit that the text leaves out. */
int parse_qsub_begin(struct arena *arena, const char *text, void *out, struct error *err)
{
    static const char *const formats[] = { "%H%M", "%d%H%M", "%m%d%H%M", "%y%m%d%H%M",
                                           "%C%y%m%d%H%M" };
    size_t digits = strspn(text, DIGITS), form = digits / 2 - 2;
    struct tm tm = local_now();
    int *const next[] = { &tm.tm_mday, &tm.tm_mon, &tm.tm_year };

    tm.tm_sec = 0;
    const char *rest =
        digits % 2 == 0 && form < COUNT(formats) ? strptime(text, formats[form], &tm) : NULL;

    rest = rest && *rest ? strptime(rest, ".%S", &tm) : rest;
    if (rest && form < COUNT(next) && time_ms_of(tm) < clock_now() - 60 * SECOND_MS)
        ++*next[form];
    *(int64_t *)out = time_ms_of(tm);
    return check_begin_time(text_equal(rest, ""), text, "1630 or 202703010800", out, err);
}
