#include "script/sbatch_values.h"

#include <string.h>

#include "berth/base/hostlist.h"
#include "berth/base/limits.h"
#include "script/values.h"

int parse_node_range(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct texts ranges = text_split(arena, text, ',');
    struct request *request = out;
    int64_t *least = &request->nodes, first, last, step;

    *least = LIMIT_COUNT;
    request->most_nodes = 0;
    FOR_EACH (range, ranges) {
        if (parse_positive(arena, text_until(arena, *range, "-"), &first, err) < 0)
            return -1;
        if (!read_range(arena, *range, &first, &last, &step))
            return fail(err, ERROR_INVALID, "'%s' is not a range such as 2-4", text);
        *least = MIN(*least, first);
        request->most_nodes = MAX(request->most_nodes, last);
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
    struct request *request = out;
    int64_t *seconds = &request->time_s;

    *seconds = 0;
    if (!texts_have(TEXTS("unlimited", "infinite", "-1"), text_lower(arena, text))
        && parse_slurm_time(arena, text, seconds, err) < 0)
        return -1;
    *seconds = DIVIDE_UP(*seconds, 60) * 60;
    request->longest = *seconds == 0;
    return *seconds > LIMIT_TIME_S ? fail(err, ERROR_INVALID, "'%s' is more than a year", text) : 0;
}

/* PARTS are "[type] [count]". */
static int read_gpu_request(struct arena *arena, struct texts parts, struct gpu_request *ask,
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
    struct gpu_request *ask = out;

    *ask = (struct gpu_request){ 0 };
    return read_gpu_request(arena, text_split(arena, text, ':'), ask, err);
}

int parse_gres(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct request *request = out;
    struct texts items = text_words(arena, text, ",");

    request->gres = (struct gpu_request){ 0 };
    request->no_gres = text_equal(text_lower(arena, text), "none");
    request_add_line(arena, request, (struct header_line){ .option = "--gres", "" }, false);
    FOR_EACH (item, items) {
        struct texts parts = text_split(arena, text_or(text_after(*item, "gres/"), *item), ':');
        const char *name = text_lower(arena, parts.items[0]);
        struct texts rest = { .items = parts.items + 1, .count = parts.count - 1 };

        struct header_line line = { LINE_GPUS, "--gres", texts_join(arena, parts, ":") };

        if (text_equal(name, "gpu")) {
            line.value = text_format(arena, "gpu%s", line.value + strlen("gpu"));
            if (request->gres.count > 0)
                return fail(err, ERROR_INVALID, "Berth cannot mix two types of GPU in one job");
            if (read_gpu_request(arena, rest, &request->gres, err) < 0)
                return -1;
        } else if (texts_have(TEXTS("shard", "mps"), name)) { /* a share of one GPU */
            request->gres.count = MAX(1, request->gres.count);
            request->gres.type = rest.count > 1 ? rest.items[0] : request->gres.type;
        } else if (strstr(name, "gpumem") || strstr(name, "vram")) {
            if (parse_gb(arena, *LIST_LAST(parts), &request->gres.memory_gb, err) < 0)
                return -1;
        } else if (text_after(name, "gpu")) {
            return fail(err, ERROR_INVALID, "'%s' is not of the form gpu:2 or gpu:a100:2", *item);
        } else {
            line.kind = LINE_OWN;
        }
        if (!text_equal(name, "none"))
            request_add_line(arena, request, line, true);
    }
    return 0;
}

/* Parses a list such as "cpu=4,gres/gpu:a100=2". Slurm before 23.11 has a colon in place of each
 * '/' and '=', and that form is accepted too. */
int parse_tres_per_task(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct request *request = out;
    struct texts items = text_words(arena, text, ",");

    FOR_EACH (item, items) {
        struct texts parts = text_words(arena, text_lower(arena, *item), "/:=");
        const char *plain = texts_join(arena, parts, ":"), *value;
        struct header_line line = { LINE_OWN, "--tres-per-task", *item };
        int status = 0;

        if ((value = text_after(plain, "cpu:"))) {
            line = (struct header_line){ LINE_CPUS, "--cpus-per-task", value };
            status = parse_positive(arena, value, &request->cpus_per_task, err);
        } else if ((value = text_equal(plain, "gres:gpu") ? "1" : text_after(plain, "gres:gpu:"))) {
            line = (struct header_line){ LINE_GPUS, "--gpus-per-task", value };
            status = parse_gpus(arena, value, &request->gpus_per_task, err);
        } else if (text_after(plain, "gres:shard")) {
            request->gres.count = MAX(1, request->gres.count);
        } else if (!text_after(plain, "gres:") && !text_after(plain, "license:")) {
            return fail(err, ERROR_INVALID, "'%s' is not of the form cpu=4 or gres/gpu=1", *item);
        }
        if (status < 0)
            return -1;
        request_add_line(arena, request, line, line.kind == LINE_OWN);
    }
    return 0;
}

int parse_sbatch_path(struct arena *arena, const char *text, void *out, struct error *err)
{
    return parse_text_or_null(
        arena, text_equal(text_lower(arena, text), "none") ? "/dev/null" : text, out, err);
}

static int read_hosts(struct arena *arena, const char *text, struct texts *hosts, struct error *err)
{
    if (strchr(text, '/'))
        return refuse_file(arena, text, NULL, err);
    if (!hostlist_expand(arena, text, hosts) && *text)
        return fail(err, ERROR_INVALID,
                    "'%.80s' is not a list of up to %d nodes, such as gpu[01-04],gpu07", text,
                    LIMIT_HOSTS);
    return 0;
}

int parse_hosts(struct arena *arena, const char *text, void *out, struct error *err)
{
    return read_hosts(arena, text, &(struct texts){ 0 }, err);
}

int parse_nodelist(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct texts hosts = { 0 };
    int result = read_hosts(arena, text, &hosts, err);

    ((struct request *)out)->named_nodes = (int64_t)hosts.count;
    return result;
}

int refuse_file(struct arena *arena, const char *text, void *out, struct error *err)
{
    return fail(err, ERROR_INVALID,
                "the cluster's sbatch could not read %.200s; put what that lists into --export, "
                "--nodelist or --exclude",
                text);
}

/* --exclusive=user still shares a node with the user's own jobs, so it is not a whole node. */
int parse_exclusive(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct request *request = out;

    request->exclusive = !*text;
    request_add_line(arena, request, (struct header_line){ LINE_HARMLESS, "--exclusive", text },
                     false);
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
