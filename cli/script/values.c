#include "script/values.h"

#include <string.h>

#include "berth/base/limits.h"

int parse_nothing(struct arena *arena, const char *text, void *out, struct error *err)
{
    return 0;
}

int parse_switch(struct arena *arena, const char *text, void *out, struct error *err)
{
    *(bool *)out = !texts_have(TEXTS("false", "f", "no", "n", "0"), text_lower(arena, text));
    return 0;
}

int parse_text_or_null(struct arena *arena, const char *text, void *out, struct error *err)
{
    *(const char **)out = *text ? text : NULL;
    return 0;
}

int parse_array(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct arena scratch = { 0 };
    struct indices indices;
    int result =
        indices_read(&scratch, text_until(arena, text, "%"), LIMIT_INDEX + 1, &indices, err);

    *(struct array_line *)out = (struct array_line){ text, (int64_t)indices.count };
    arena_free(&scratch);
    return result;
}

int parse_signal(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct request *request = out;

    request->script_options.signal = text;
    request->script_options.signal_is_own = true;
    return parse_warning(arena, text, &(struct warning_signal){ 0 }, err);
}

struct texts split_list(struct arena *arena, const char *text)
{
    struct texts items = { 0 };

    do {
        struct buf item = { .arena = arena };

        for (; *text && *text != ','; text++) {
            bool starts_value = item.size > 0 && text[-1] == '=' && strchr("'\"", *text);
            const char *close = starts_value ? strchr(text + 1, *text) : NULL;

            if (close) {
                buf_add(&item, text + 1, close - text - 1);
                text = close;
            } else {
                text += text_after(text, "\\,") != NULL;
                buf_add(&item, text, 1);
            }
        }
        LIST_ADD(arena, items, buf_text(&item) + strspn(buf_text(&item), BLANKS));
    } while (*text++);
    return items;
}
