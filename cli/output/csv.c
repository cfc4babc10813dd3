#include "output/csv.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "berth/base/limits.h"
#include "berth/base/utf8.h"

static const char *text_field(struct arena *arena, const char *text)
{
    const char *printable = utf8_printable(arena, text),
               *first = printable + strspn(printable, " ");

    if (*first && strchr("=+-@", *first)) /* a spreadsheet would run it as a formula */
        printable = text_format(arena, "'%s", printable);
    if (!strpbrk(printable, "\",;"))
        return printable;
    return text_format(arena, "\"%s\"",
                       texts_join(arena, text_split(arena, printable, '"'), "\"\""));
}

/* An amount is written as plain decimals, where JSON would have 1e-6. */
static const char *real_field(struct arena *arena, double value)
{
    const char *amount =
        value > LIMIT_AMOUNT || value < -LIMIT_AMOUNT
            ? NULL
            : format_amount(arena, (int64_t)(value * MILLION + (value < 0 ? -0.5 : 0.5)));

    return amount && strtod(amount, NULL) == value ? amount : text_format(arena, "%.15g", value);
}

static const char *field(struct arena *arena, const json_t *value)
{
    struct texts items = { 0 };

    if (!value || json_is_null(value))
        return "";
    if (json_is_string(value))
        return text_field(arena, json_string_value(value));
    if (json_is_real(value))
        return real_field(arena, json_real_value(value));
    if (json_is_object(value))
        return text_field(arena, json_write(arena, value, JSON_COMPACT));
    if (!json_is_array(value))
        return json_write(arena, value, JSON_ENCODE_ANY);
    for (size_t i = 0; i < json_array_size(value); i++)
        LIST_ADD(arena, items, text_or(json_string_value(json_array_get(value, i)), ""));
    return text_field(arena, texts_join(arena, items, " "));
}

/* Excel reads UTF-8 only after a byte order mark, which confuses other programs. So the mark is
 * written only where it matters: at the start of a regular file that is not all ASCII. */
static bool needs_mark(struct bytes csv)
{
    struct stat file;

    if (fstat(fileno(stdout), &file) < 0 || !S_ISREG(file.st_mode) || file.st_size > 0)
        return false;
    for (size_t i = 0; i < csv.size; i++)
        if (csv.data[i] & 0x80)
            return true;
    return false;
}

int print_csv(struct arena *arena, struct texts keys, const json_t *rows)
{
    struct buf csv = { .arena = arena };
    struct texts titles = { 0 };

    FOR_EACH (key, keys)
        LIST_ADD(arena, titles, text_field(arena, *key));
    buf_printf(&csv, "%s\r\n", texts_join(arena, titles, ","));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct arena scratch = { 0 };
        struct texts fields = { 0 };

        FOR_EACH (key, keys)
            LIST_ADD(&scratch, fields,
                     field(&scratch, json_object_get(json_array_get(rows, i), *key)));
        buf_printf(&csv, "%s\r\n", texts_join(&scratch, fields, ","));
        arena_free(&scratch);
    }
    if (needs_mark(buf_bytes(&csv)))
        fputs("\xef\xbb\xbf", stdout);
    fputs(buf_text(&csv), stdout);
    return 0;
}
