#include "script/sbatch_values.h"

#include <string.h>

#include "berth/base/limits.h"
#include "script/values.h"

int parse_node_range(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct texts ranges = text_split(arena, text, ',');
    int64_t *least = out, first, last, step;

    *least = LIMIT_COUNT;
    FOR_EACH (range, ranges) {
        if (parse_positive(arena, text_until(arena, *range, "-"), &first, err) < 0)
            return -1;
        if (!read_range(arena, *range, &first, &last, &step))
            return fail(err, ERROR_INVALID, "'%s' is not a range such as 2-4", text);
        *least = MIN(*least, first);
    }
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

/* "cpu=4,gres/gpu:a100=2". Before Slurm 23.11 a colon stood for the '/' and the '='. */
int parse_tres_per_task(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct request *request = out;
    struct texts items = text_words(arena, text, ",");

    FOR_EACH (item, items) {
        struct texts parts = text_words(arena, text_lower(arena, *item), "/:=");
        const char *plain = texts_join(arena, parts, ":"), *value;
        int status = 0;

        if ((value = text_after(plain, "cpu:")))
            status = parse_positive(arena, value, &request->cpus_per_task, err);
        else if ((value = text_equal(plain, "gres:gpu") ? "1" : text_after(plain, "gres:gpu:")))
            status = parse_gpus(arena, value, &request->gpus_per_task, err);
        else if (text_after(plain, "gres:") || text_after(plain, "license:"))
            texts_add_once(arena, &request->unused,
                           text_format(arena, "--tres-per-task=%s", *item));
        else
            return fail(err, ERROR_INVALID, "'%s' is not of the form cpu=4 or gres/gpu=1", *item);
        if (status < 0)
            return -1;
    }
    return 0;
}

int parse_sbatch_path(struct arena *arena, const char *text, void *out, struct error *err)
{
    return parse_label(arena, text_equal(text_lower(arena, text), "none") ? "/dev/null" : text, out,
                       err);
}

int parse_ignore_pbs(struct arena *arena, const char *text, void *out, struct error *err)
{
    ((struct request *)out)->ignores_pbs = true;
    return 0;
}

int parse_exclusive(struct arena *arena, const char *text, void *out, struct error *err)
{
    ((struct request *)out)->exclusive =
        !*text; /* "=user" still shares a node with one's own jobs */
    return 0;
}

/* sbatch looks only at the first letter. */
int parse_open_mode(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (!*text || !strchr("aAtT", *text))
        return fail(err, ERROR_INVALID, "'%s' is neither append nor truncate", text);
    *(bool *)out = strchr("aA", *text) != NULL;
    return 0;
}
