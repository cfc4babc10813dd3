#include "berth/base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "berth/base/limits.h"

/* Takes a number of at most MAX_DIGITS off TEXT. */
static bool take_digits(const char **text, size_t max_digits, int64_t *value)
{
    size_t digits = strspn(*text, DIGITS);

    if (digits == 0 || digits > max_digits)
        return false;
    for (*value = 0; digits > 0; digits--)
        *value = *value * 10 + (*(*text)++ - '0');
    return true;
}

/* Takes "12" or "12.5" off TEXT, in millionths. */
static bool take_decimal(const char **text, int64_t *millionths)
{
    int64_t whole = 0, fraction = 0;

    if (**text != '.' && !take_digits(text, 12, &whole))
        return false;
    if (**text == '.') {
        const char *start = ++*text;

        if (!take_digits(text, 6, &fraction))
            return false;
        for (ptrdiff_t digits = *text - start; digits < 6; digits++)
            fraction *= 10;
    }
    *millionths = whole * MILLION + fraction;
    return true;
}

bool read_integer(const char *text, int64_t *value)
{
    return take_digits(&text, 18, value) && !*text;
}

static int parse_from(int least, const char *text, int64_t *out, struct error *err)
{
    if (!read_integer(text, out) || *out < least || *out > LIMIT_COUNT)
        return fail(err, ERROR_INVALID, "'%s' is not a whole number from %d to %d", text, least,
                    LIMIT_COUNT);
    return 0;
}

int parse_count(struct arena *arena, const char *text, void *out, struct error *err)
{
    return parse_from(0, text, out, err);
}

int parse_positive(struct arena *arena, const char *text, void *out, struct error *err)
{
    return parse_from(1, text, out, err);
}

/* Reads a size as a number of UNITs, rounded up. A bare number counts in that unit too. */
static int parse_size(const char *text, int64_t unit, int64_t *out, struct error *err)
{
    static const char prefixes[] = "KMGT";
    const char *rest = text;
    int64_t millionths = 0, scale = unit;
    bool valid = take_decimal(&rest, &millionths);
    const char *prefix = *rest ? strchr(prefixes, toupper((unsigned char)*rest)) : NULL;

    if (prefix) {
        scale = KIB << (10 * (prefix - prefixes));
        rest +=
            strcasecmp(rest + 1, "b") == 0 || strcasecmp(rest + 1, "ib") == 0 ? strlen(rest) : 1;
    }
    if (!valid || *rest || millionths == 0)
        return fail(err, ERROR_INVALID, "'%s' is not a size such as 500M or 40G", text);
    if (scale >= MIB && millionths / MILLION > LIMIT_MEM_MIB / (scale / MIB))
        return fail(err, ERROR_INVALID, "'%s' is more memory than any cluster has", text);
    millionths = scale >= unit ? millionths * (scale / unit) : DIVIDE_UP(millionths, unit / scale);
    *out = DIVIDE_UP(millionths, MILLION);
    return 0;
}

int parse_mib(struct arena *arena, const char *text, void *out, struct error *err)
{
    return parse_size(text, MIB, out, err);
}

int parse_gb(struct arena *arena, const char *text, void *out, struct error *err)
{
    return parse_size(text, GIB, out, err);
}

static const struct {
    char letter;
    int64_t seconds;
} time_units[] = { { 'w', 604800 }, { 'd', 86400 }, { 'h', 3600 }, { 'm', 60 }, { 's', 1 } };

bool read_duration(const char *text, int64_t *seconds)
{
    size_t unit = 0;

    *seconds = 0;
    do {
        int64_t millionths;

        if (!take_decimal(&text, &millionths) || millionths > 10 * MILLION * MILLION)
            return false;
        while (unit < COUNT(time_units) && time_units[unit].letter != tolower((unsigned char)*text))
            unit++;
        if (unit == COUNT(time_units))
            return false;
        *seconds += millionths * time_units[unit++].seconds / MILLION;
    } while (*++text);
    return true;
}

static bool read_slurm_time(const char *text, int64_t *seconds)
{
    int64_t days = 0, parts[3] = { 0 };
    bool has_days = strchr(text, '-') != NULL;
    size_t count = 0;

    if (has_days && (!take_digits(&text, 9, &days) || *text++ != '-'))
        return false;
    for (; *text && count < COUNT(parts); count++)
        if ((count > 0 && *text++ != ':') || !take_digits(&text, 9, &parts[count]))
            return false;
    if (has_days || count == 3)
        *seconds = ((days * 24 + parts[0]) * 60 + parts[1]) * 60 + parts[2];
    else
        *seconds = parts[0] * 60 + parts[1];
    return !*text && (has_days || count > 0);
}

static int check_span(bool valid, const char *text, const int64_t *seconds, const char *examples,
                      struct error *err)
{
    if (!valid)
        return fail(err, ERROR_INVALID, "'%s' is not a length of time such as %s", text, examples);
    if (*seconds < 1 || *seconds > LIMIT_TIME_S)
        return fail(err, ERROR_INVALID, "'%s' is not between one second and one year", text);
    return 0;
}

int parse_slurm_time(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (!read_slurm_time(text, out))
        return fail(err, ERROR_INVALID, "'%s' is not a time such as 90, 4:00:00 or 2-12", text);
    return 0;
}

int parse_time_limit(struct arena *arena, const char *text, void *out, struct error *err)
{
    return check_span(read_duration(text, out) || read_slurm_time(text, out), text, out,
                      "4h, 1h30m or 2-12:00:00", err);
}

int parse_interval(struct arena *arena, const char *text, void *out, struct error *err)
{
    return check_span(read_duration(text, out) || read_integer(text, out), text, out, "30s or 2h",
                      err);
}

int parse_text(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (!*text)
        return fail(err, ERROR_INVALID, "it cannot be empty");
    *(const char **)out = text;
    return 0;
}

int parse_name(struct arena *arena, const char *text, void *out, struct error *err)
{
    *(const char **)out = text;
    return check_name("a name", text, err);
}

int parse_texts(struct arena *arena, const char *text, void *out, struct error *err)
{
    LIST_ADD(arena, *(struct texts *)out, text);
    return 0;
}

int parse_names(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct texts names = text_words(arena, text, ", ");

    if (names.count == 0 || names.count > LIMIT_WORDS)
        return fail(err, ERROR_INVALID, "give from 1 to %d names, with commas between",
                    LIMIT_WORDS);
    FOR_EACH (name, names) {
        if (check_name("a name", *name, err) < 0)
            return -1;
        texts_add_once(arena, out, *name);
    }
    return 0;
}

int check_name(const char *what, const char *name, struct error *err)
{
    if (!name)
        return fail(err, ERROR_INVALID, "%s is missing", what);
    if (!text_made_of(name, LETTERS DIGITS "._-@+") || !isalnum((unsigned char)*name)
        || strlen(name) > LIMIT_NAME)
        return fail(err, ERROR_INVALID,
                    "'%.80s' cannot be %s: use up to %d letters, digits and . _ - @ +, "
                    "starting with a letter or digit",
                    name, what, LIMIT_NAME);
    return 0;
}

const char *format_duration(struct arena *arena, int64_t seconds)
{
    struct buf text = { .arena = arena };

    for (size_t unit = 1; unit < COUNT(time_units); unit++) { /* people do not read weeks */
        if (seconds >= time_units[unit].seconds)
            buf_printf(&text, "%" PRId64 "%c", seconds / time_units[unit].seconds,
                       time_units[unit].letter);
        seconds %= time_units[unit].seconds;
    }
    return text.size > 0 ? buf_text(&text) : "0s";
}

const char *format_clock(struct arena *arena, int64_t seconds)
{
    return text_format(arena, "%02" PRId64 ":%02d:%02d", seconds / 3600, (int)(seconds / 60 % 60),
                       (int)(seconds % 60));
}

const char *format_bytes(struct arena *arena, int64_t bytes)
{
    static const char prefixes[] = "BKMGTP";
    int power = 0;

    while (prefixes[power + 1] && bytes >= KIB << (10 * power))
        power++;
    double value = (double)bytes / (double)(INT64_C(1) << (10 * power));

    return text_format(arena, "%.4g%c", (double)(int64_t)(value * 10 + 0.5) / 10, prefixes[power]);
}

const char *format_integer(struct arena *arena, int64_t value)
{
    return text_format(arena, "%" PRId64, value);
}

const char *format_amount(struct arena *arena, int64_t millionths)
{
    int64_t whole = imaxabs(millionths / MILLION), fraction = imaxabs(millionths % MILLION);
    const char *sign = millionths < 0 ? "-" : "";
    int decimals = 6;

    if (fraction == 0)
        return text_format(arena, "%s%" PRId64, sign, whole);
    for (; fraction % 10 == 0; fraction /= 10)
        decimals--;
    return text_format(arena, "%s%" PRId64 ".%0*" PRId64, sign, whole, decimals, fraction);
}

const char *format_rounded(struct arena *arena, int64_t millionths)
{
    int64_t step = MILLION / 100;

    while (step > 1 && imaxabs(millionths) < 10 * step)
        step /= 10;
    return format_amount(arena, (millionths + (millionths < 0 ? -step : step) / 2) / step * step);
}
