#include "script/sbatch_values.h"

#include <string.h>

#include "berth/limits.h"

#define LAST_ARRAY_INDEX 4000000 /* Slurm's own limit */

int parse_node_range(struct arena *arena, const char *text, void *out, struct error *err)
{
    const char *most = strchr(text, '-');
    int64_t limit;

    if (parse_positive(arena, text_until(arena, text, "-"), out, err) < 0)
        return -1;
    if (most && (!read_integer(most + 1, &limit) || limit < *(int64_t *)out))
        return fail(err, ERROR_INVALID, "'%s' is not a range such as 2-4", text);
    return 0;
}

int parse_sbatch_memory(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (strchr(text, '.'))
        return fail(err, ERROR_INVALID,
                    "Slurm takes no fractions as in '%s'; use a smaller unit, such as 1500M", text);
    if (*text == '0' && text_made_of(text, "0KMGTBkmgtb")) {
        *(int64_t *)out = NONE;
        return 0;
    }
    return parse_mib(arena, text, out, err);
}

int parse_sbatch_time(struct arena *arena, const char *text, void *out, struct error *err)
{
    int64_t *seconds = out;

    *seconds = 0;
    if (!texts_have(TEXTS("unlimited", "infinite", "-1"), text_lower(arena, text))
        && parse_slurm_time(arena, text, seconds, err) < 0)
        return -1;
    *seconds = DIVIDE_UP(*seconds, 60) * 60;
    return *seconds > LIMIT_TIME_S ? fail(err, ERROR_INVALID, "'%s' is more than a year", text) : 0;
}

/* "FIRST[-LAST[:STEP]]" */
static bool read_range(struct arena *arena, const char *text, int64_t *first, int64_t *last,
                       int64_t *step)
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

/* PARTS are "[type] [count]". */
static int read_gpu_ask(struct arena *arena, struct texts parts, struct gpu_ask *ask,
                        struct error *err)
{
    bool has_count =
        parts.count > 1 || (parts.count == 1 && text_made_of(parts.items[0], DIGITS "-"));
    int64_t count = 1;

    ask->type = parts.count > (size_t)has_count ? parts.items[0] : NULL;
    if (parts.count > 2 || (ask->type && !text_made_of(ask->type, LETTERS DIGITS "._-+")))
        return fail(err, ERROR_INVALID,
                    "'%s' is not a number of GPUs, or a type and a number such as a100:2",
                    texts_join(arena, parts, ":"));
    if (has_count && parse_count(arena, *LIST_LAST(parts), &count, err) < 0)
        return -1;
    ask->count += count;
    return 0;
}

int parse_gpus(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct gpu_ask *ask = out;

    *ask = (struct gpu_ask){ 0 };
    return read_gpu_ask(arena, text_split(arena, text, ':'), ask, err);
}

int parse_gres(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct request *request = out;
    struct texts items = text_words(arena, text, ",");

    request->gres = (struct gpu_ask){ 0 };
    FOR_EACH (item, items) {
        struct texts parts = text_split(arena, text_or(text_after(*item, "gres/"), *item), ':');
        const char *name = text_lower(arena, parts.items[0]);
        struct texts rest = { .items = parts.items + 1, .count = parts.count - 1 };

        if (text_equal(name, "gpu")) {
            if (request->gres.count > 0)
                return fail(err, ERROR_INVALID, "Berth cannot mix two types of GPU in one job");
            if (read_gpu_ask(arena, rest, &request->gres, err) < 0)
                return -1;
        } else if (strstr(name, "gpumem") || strstr(name, "vram")) {
            if (parse_gb(arena, *LIST_LAST(parts), &request->gres.memory_gb, err) < 0)
                return -1;
        } else if (text_after(name, "gpu")) {
            return fail(err, ERROR_INVALID, "'%s' is not of the form gpu:2 or gpu:a100:2", *item);
        } else if (!text_equal(name, "none")) {
            texts_add_once(arena, &request->unused, text_format(arena, "--gres=%s", *item));
        }
    }
    return 0;
}

/* ALL, NONE and bare names all come to the login environment on the cluster. */
int parse_export(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct request *request = out;
    struct texts items = text_words(arena, text, ",");

    request->variables = (struct texts){ 0 };
    FOR_EACH (item, items) {
        if (!strchr(*item, '='))
            continue;
        if (check_variable(*item, err) < 0)
            return -1;
        LIST_ADD(arena, request->variables, *item);
    }
    return 0;
}

int parse_exclusive(struct arena *arena, const char *text, void *out, struct error *err)
{
    ((struct request *)out)->exclusive =
        !*text; /* "=user" still shares a node with one's own jobs */
    return 0;
}
