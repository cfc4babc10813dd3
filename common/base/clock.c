#include "berth/base/clock.h"

#include <ctype.h>
#include <openssl/crypto.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "berth/base/text.h"

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_MS + now.tv_nsec / 1000000;
}

static _Atomic int64_t correction;

int64_t clock_now(void)
{
    return read_clock(CLOCK_REALTIME) + correction;
}

void clock_follow(int64_t time_ms, int64_t asked_at)
{
    if (time_ms < asked_at - SECOND_MS || time_ms > clock_now() + SECOND_MS)
        correction = time_ms - read_clock(CLOCK_REALTIME);
}

int64_t clock_steady(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

void clock_sleep(int64_t milliseconds)
{
    nanosleep(&(struct timespec){ milliseconds / 1000, milliseconds % 1000 * 1000000 }, NULL);
}

static const char *format_utc(struct arena *arena, int64_t time_ms, const char *fraction)
{
    time_t seconds = time_ms / SECOND_MS;
    struct tm utc;
    char text[64] = "";

    if (gmtime_r(&seconds, &utc))
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &utc);
    return text_format(arena, "%s%sZ", text, fraction);
}

const char *clock_format(struct arena *arena, int64_t time_ms)
{
    return format_utc(arena, time_ms, "");
}

const char *clock_format_exact(struct arena *arena, int64_t time_ms)
{
    return format_utc(arena, time_ms, text_format(arena, ".%03d", (int)(time_ms % SECOND_MS)));
}

/* strptime() accepts the 31st of any month. Normalising moves a day that does not exist into the
 * next month, which is how it is detected here. */
static bool is_on_calendar(struct tm date)
{
    int day = date.tm_mday;

    return OPENSSL_gmtime_adj(&date, 0, 0) && date.tm_mday == day;
}

/* timegm() is not in POSIX. */
static int64_t seconds_since_1970(const struct tm *utc)
{
    int days = 0, seconds = 0;

    OPENSSL_gmtime_diff(&days, &seconds, &(struct tm){ .tm_year = 70, .tm_mday = 1 }, utc);
    return days * DAY_S + seconds;
}

int64_t clock_add_months(int64_t time_ms, int months)
{
    struct tm utc;

    gmtime_r(&(time_t){ time_ms / SECOND_MS }, &utc);
    utc.tm_year += (utc.tm_mon + months) / 12;
    utc.tm_mon = (utc.tm_mon + months) % 12;
    while (utc.tm_mday > 28 && !is_on_calendar(utc))
        utc.tm_mday--;
    return seconds_since_1970(&utc) * SECOND_MS + time_ms % SECOND_MS;
}

/* Takes what FORMAT describes off TEXT, if it is there. */
static bool take(const char **text, const char *format, struct tm *into)
{
    const char *rest = strptime(*text, format, into);

    if (rest)
        *text = rest;
    return rest != NULL;
}

static int take_milliseconds(const char **text)
{
    int milliseconds = 0;

    if (**text == '.')
        for (int weight = 100; isdigit((unsigned char)*++*text); weight /= 10)
            milliseconds += (**text - '0') * weight;
    return milliseconds;
}

bool clock_parse(const char *text, int64_t *time_ms)
{
    struct tm time = { .tm_isdst = -1 }, zone = { 0 };

    if (!take(&text, "%Y-%m-%d", &time) || time.tm_year <= 70 || time.tm_year > 1000
        || !is_on_calendar(time))
        return false;
    if (take(&text, "T%H:%M", &time) || (*text == ' ' && take(&text, " %H:%M", &time)))
        take(&text, ":%S", &time);
    *time_ms = take_milliseconds(&text);

    if (!*text) {
        *time_ms += mktime(&time) * SECOND_MS;
        return true;
    }
    int east = *text == '-' ? -1 : 1;

    if (take(&text, "+%H", &zone) || take(&text, "-%H", &zone))
        take(&text, ":%M", &zone);
    else
        take(&text, "Z", &zone);
    int offset = east * (zone.tm_hour * 3600 + zone.tm_min * 60);

    *time_ms += (seconds_since_1970(&time) - offset) * SECOND_MS;
    return !*text;
}
