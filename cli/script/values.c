#include "script/values.h"

#include <string.h>

#include "berth/base/limits.h"

int parse_nothing(struct arena *arena, const char *text, void *out, struct error *err)
{
    return 0;
}

int parse_label(struct arena *arena, const char *text, void *out, struct error *err)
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

    if (parse_warning(arena, text, &(struct warning){ 0 }, err) < 0)
        texts_add_once(arena, &request->unused, "--signal");
    else
        request->manner.signal = text;
    return 0;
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

/* ALL, NONE and bare names all come to the login environment on the cluster. */
int parse_variables(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct texts items = split_list(arena, text), *variables = out;

    *variables = (struct texts){ 0 };
    FOR_EACH (item, items) {
        if (!strchr(*item, '='))
            continue;
        if (check_variable(*item, err) < 0)
            return -1;
        LIST_ADD(arena, *variables, *item);
    }
    return 0;
}

static int lose(struct arena *arena, struct request *request, const char *consequence)
{
    request_warn(arena, request, text_format(arena, "not passed on, so %s", consequence));
    return 0;
}

int lose_dependency(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct request *request = out;

    if (!text_equal(text, "singleton")) /* which names no job, and is mostly a habit */
        return lose(arena, request, "the job waits for no other (see --after)");
    texts_add_once(arena, &request->unused, "--dependency");
    return 0;
}

int lose_hold(struct arena *arena, const char *text, void *out, struct error *err)
{
    return text_equal(text, "now") ? 0 : lose(arena, out, "the job may start at once");
}

int lose_folder(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (texts_have(TEXTS(".", "./", "$PWD", "$PBS_O_WORKDIR"), text))
        return 0;
    return lose(arena, out, "the job runs in a copy of the current folder (see --chdir)");
}

int lose_input(struct arena *arena, const char *text, void *out, struct error *err)
{
    return text_equal(text, "/dev/null") ? 0 : lose(arena, out, "the job's input is empty");
}

int lose_feature(struct arena *arena, const char *text, void *out, struct error *err)
{
    return lose(arena, out, "the job runs without it");
}
