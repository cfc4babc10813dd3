#include "script/values.h"

#include <string.h>

#define LAST_ARRAY_INDEX 4000000 /* Slurm's own limit */

int parse_nothing(struct arena *arena, const char *text, void *out, struct error *err)
{
    return 0;
}

int parse_label(struct arena *arena, const char *text, void *out, struct error *err)
{
    *(const char **)out = *text ? text : NULL;
    return 0;
}

bool read_range(struct arena *arena, const char *text, int64_t *first, int64_t *last, int64_t *step)
{
    const char *dash = strchr(text, '-'), *colon = strchr(text, ':');

    *step = 1;
    return read_integer(text_until(arena, text, "-"), first)
           && read_integer(text_until(arena, dash ? dash + 1 : text, ":"), last)
           && (!colon || read_integer(colon + 1, step)) && *step > 0 && *first <= *last
           && *last <= LAST_ARRAY_INDEX;
}

int parse_array(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct texts ranges = text_words(arena, text_until(arena, text, "%"), ",[]");
    struct arena scratch = { 0 };
    bool *seen = arena_alloc(&scratch, LAST_ARRAY_INDEX + 1), valid = ranges.count > 0;
    int64_t *tasks = out, first, last, step, visits = 0;

    *tasks = 0;
    FOR_EACH (range, ranges) {
        valid =
            valid && read_range(arena, *range, &first, &last, &step) && visits <= LAST_ARRAY_INDEX;
        for (; valid && first <= last; first += step, visits++) {
            *tasks += !seen[first];
            seen[first] = true;
        }
    }
    arena_free(&scratch);
    return valid ? 0
                 : fail(err, ERROR_INVALID,
                        "'%.80s' is not a list of indices such as 1-100 or 0,5,10-20:2", text);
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
