#include "output/csv.h"

#include <stdio.h>
#include <string.h>

#include "berth/utf8.h"

static const char *text_field(struct arena *arena, const char *text)
{
    const char *inert = utf8_inert(arena, text), *first = inert + strspn(inert, " ");

    if (*first && strchr("=+-@", *first)) /* a spreadsheet would run it as a formula */
        inert = text_format(arena, "'%s", inert);
    if (!strpbrk(inert, "\",;"))
        return inert;
    return text_format(arena, "\"%s\"", texts_join(arena, text_split(arena, inert, '"'), "\"\""));
}

static const char *field(struct arena *arena, const json_t *value)
{
    struct texts items = { 0 };

    if (!value || json_is_null(value))
        return "";
    if (json_is_string(value))
        return text_field(arena, json_string_value(value));
    if (!json_is_array(value))
        return json_write(arena, value, JSON_ENCODE_ANY);
    for (size_t i = 0; i < json_array_size(value); i++)
        LIST_ADD(arena, items, text_or(json_string_value(json_array_get(value, i)), ""));
    return text_field(arena, texts_join(arena, items, " "));
}

int print_csv(struct arena *arena, struct texts keys, const json_t *rows)
{
    printf("%s\r\n", texts_join(arena, keys, ","));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct arena scratch = { 0 };
        struct texts fields = { 0 };

        FOR_EACH (key, keys)
            LIST_ADD(&scratch, fields,
                     field(&scratch, json_object_get(json_array_get(rows, i), *key)));
        printf("%s\r\n", texts_join(&scratch, fields, ","));
        arena_free(&scratch);
    }
    return 0;
}
