/* Amounts, as people and sites write them. */
#include <ctype.h>
#include <string.h>

#include "berth/base/units.h"

#define MOST_DIGITS 12
#define MOST_DECIMALS 6

/* TEXT with a plain space in place of each character that only ever separates thousands. */
static const char *plain_spaces(struct arena *arena, const char *text)
{
    static const char *const spaces[] = {
        "_", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", "\xe2\x80\x99"
    };
    struct buf plain = { .arena = arena };

    while (*text) {
        const char *rest = NULL;

        for (size_t i = 0; i < COUNT(spaces) && !rest; i++)
            rest = text_after(text, spaces[i]);
        buf_add(&plain, rest ? " " : text, 1);
        text = rest ? rest : text + 1;
    }
    return text_trim(arena, buf_text(&plain));
}

/* The digits of "1234" or "1,234", without separators; NULL if the groups are malformed. */
static const char *ungrouped(struct arena *arena, const char *whole)
{
    char separator = whole[strspn(whole, DIGITS)];

    if (!separator)
        return whole;
    struct texts groups = text_split(arena, whole, separator);

    FOR_EACH (group, groups)
        if (!text_made_of(*group, DIGITS) || strlen(*group) > 3
            || (group == groups.items ? **group == '0' : strlen(*group) < 3))
            return NULL;
    return strchr(" ,.", separator) ? texts_join(arena, groups, "") : NULL;
}

bool read_amount(struct arena *arena, const char *text, char decimal_mark, int64_t *millionths)
{
    const char *plain = plain_spaces(arena, text), *number = plain + (*plain == '-');
    const char *mark = strchr(number, decimal_mark), *decimals = mark ? mark + 1 : "";
    const char *whole = ungrouped(arena, text_until(arena, number, (char[]){ decimal_mark, 0 }));

    if (!whole || strlen(whole) > MOST_DIGITS || strlen(decimals) > MOST_DECIMALS
        || !text_made_of(mark ? decimals : whole, DIGITS))
        return false;
    read_integer(text_format(arena, "%s%s%s", whole, decimals, &"000000"[strlen(decimals)]),
                 millionths);
    *millionths *= *plain == '-' ? -1 : 1;
    return true;
}

/* Reads a number whose decimal mark may be a point or a comma. Where both readings are valid:
 * "1.234" is a decimal, since the point is Berth's own decimal mark, but "1,234" is refused as
 * ambiguous. People rarely end decimals with a zero, so "10,000" is ten thousand, and "2.500" is
 * refused as ambiguous. */
static int read_either(struct arena *arena, const char *number, int64_t *amount, struct error *err)
{
    int64_t with_point = 0, with_comma = 0;
    bool is_point = read_amount(arena, number, '.', &with_point);
    bool is_comma = read_amount(arena, number, ',', &with_comma);
    bool is_in_doubt =
        strchr(number, '.') ? with_point % (MILLION / 100) == 0 : with_comma % MILLION != 0;

    *amount = is_point ? with_point : with_comma;
    if (!is_point && !is_comma)
        return fail(err, ERROR_INVALID,
                    "'%.80s' is not an amount such as 5000, 10k or 0.25 (at most %d digits and %d "
                    "decimals)",
                    number, MOST_DIGITS, MOST_DECIMALS);
    if (is_point && is_comma && with_point != with_comma && is_in_doubt)
        return fail(err, ERROR_INVALID, "'%s' could be %s or %s; write the one that you mean",
                    number, format_amount(arena, with_point), format_amount(arena, with_comma));
    return 0;
}

int parse_amount(struct arena *arena, const char *text, void *out, struct error *err)
{
    const char *number = text_trim(arena, text);
    size_t size = strlen(number);
    int last = size > 1 && strchr(DIGITS " ", number[size - 2]) ? number[size - 1] : 0;
    int64_t *amount = out, scale = tolower(last & 0xff) == 'k' ? 1000 : last == 'M' ? MILLION : 1;

    if (read_either(arena, scale > 1 ? arena_copy(arena, number, size - 1) : number, amount, err)
        < 0)
        return scale > 1 ? fail_within(err, "%.80s", text) : -1;
    if (MAX(*amount, -*amount) >= MILLION * MILLION * MILLION / scale)
        return fail(err, ERROR_INVALID, "'%s' has more than %d digits", text, MOST_DIGITS);
    *amount *= scale;
    return 0;
}
