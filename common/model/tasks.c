#include "berth/model/tasks.h"

#include <inttypes.h>
#include <string.h>

#include "berth/base/limits.h"
#include "berth/base/utf8.h"

bool read_range(struct arena *arena, const char *text, int64_t *first, int64_t *last, int64_t *step)
{
    const char *dash = strchr(text, '-'), *colon = strchr(text, ':');

    *step = 1;
    return read_integer(text_until(arena, text, "-"), first)
           && read_integer(text_until(arena, dash ? dash + 1 : text, ":"), last)
           && (!colon || read_integer(colon + 1, step)) && *step > 0 && *step <= LIMIT_INDEX
           && *first <= *last && *last <= LIMIT_INDEX;
}

static int mark_ranges(struct arena *arena, const char *text, bool *seen, int64_t *highest,
                       struct error *err)
{
    struct texts ranges = text_words(arena, text, ",[] ");
    int64_t first, last, step, visits = 0;
    bool valid = ranges.count > 0;

    FOR_EACH (range, ranges) {
        valid = valid && read_range(arena, *range, &first, &last, &step) && visits <= LIMIT_INDEX;
        for (; valid && first <= last; first += step, visits++) {
            seen[first] = true;
            *highest = MAX(*highest, first);
        }
    }
    return valid ? 0
                 : fail(err, ERROR_INVALID,
                        "'%.80s' is not a list of indices such as 1-100 or 0,5,10-20:2, with "
                        "ranges that rise, up to %d",
                        text, LIMIT_INDEX);
}

int indices_read(struct arena *arena, const char *text, int64_t most, struct indices *indices,
                 struct error *err)
{
    struct arena scratch = { 0 };
    bool *seen = arena_alloc(&scratch, LIMIT_INDEX + 1);
    int64_t highest = 0;
    int result = mark_ranges(&scratch, text, seen, &highest, err);

    *indices = (struct indices){ 0 };
    for (int64_t index = 0; index <= highest && result == 0; index++) {
        if (seen[index] && (int64_t)indices->count == most)
            result = fail(err, ERROR_TOO_LARGE,
                          "'%.80s' is more than the %" PRId64 " tasks that a group can have; "
                          "submit it in parts",
                          text, most);
        else if (seen[index])
            LIST_ADD(arena, *indices, index);
    }
    arena_free(&scratch);
    return result;
}

const char *indices_write(struct arena *arena, struct indices indices)
{
    struct buf text = { .arena = arena };

    for (size_t first = 0, last = 0; first < indices.count; first = ++last) {
        while (last + 1 < indices.count && indices.items[last + 1] == indices.items[last] + 1)
            last++;
        buf_printf(&text, "%s%" PRId64, first ? "," : "", indices.items[first]);
        if (last > first)
            buf_printf(&text, "-%" PRId64, indices.items[last]);
    }
    return buf_text(&text);
}

bool tasks_make_group(const struct tasks *tasks)
{
    return tasks->array || tasks->sweeps.count > 0;
}

static int read_array(struct arena *arena, const char *text, struct series *series,
                      struct error *err)
{
    const char *percent = strchr(text, '%');

    if (percent && (!read_integer(percent + 1, &series->at_once) || series->at_once == 0))
        return fail(err, ERROR_INVALID,
                    "in '%.80s', %% must be followed by how many may run at once", text);
    if (indices_read(arena, text_until(arena, text, "%"), LIMIT_TASKS, &series->array, err) < 0)
        return -1;
    series->count = (int64_t)series->array.count;
    return 0;
}

/* A comma within brackets is part of its value, as in "sizes=[64,64],[128]". */
static struct texts split_values(struct arena *arena, const char *text, bool *unclosed)
{
    struct texts values = { 0 };
    int depth = 0;

    for (const char *c = text;; c++) {
        if (!*c || (*c == ',' && depth <= 0)) {
            LIST_ADD(arena, values, text_trim(arena, arena_copy(arena, text, c - text)));
            text = c + 1;
        }
        *unclosed = depth > 0;
        if (!*c)
            return values;
        depth += (strchr("([{", *c) != NULL) - (strchr(")]}", *c) != NULL);
    }
}

static int read_sweep(struct arena *arena, const char *text, struct series *series,
                      struct error *err)
{
    if (check_variable(text, err) < 0)
        return -1;
    bool unclosed;
    struct sweep sweep = { text_until(arena, text, "="),
                           split_values(arena, strchr(text, '=') + 1, &unclosed) };

    if (unclosed)
        return fail(err, ERROR_INVALID, "a bracket in the values of %.80s is not closed",
                    sweep.name);

    FOR_EACH (value, sweep.values)
        if (!**value || strlen(*value) > LIMIT_LINE || !utf8_is_plain(*value))
            return fail(err, ERROR_INVALID,
                        "%.80s needs values with commas between, as in lr=1e-3,1e-4; each is one "
                        "line of 1 to %d bytes",
                        sweep.name, LIMIT_LINE);
    FOR_EACH (other, series->sweeps)
        if (text_equal(other->name, sweep.name))
            return fail(err, ERROR_INVALID, "%.80s is swept twice; list its values once",
                        sweep.name);
    LIST_ADD(arena, series->sweeps, sweep);
    series->count *= (int64_t)sweep.values.count;
    if (series->count > LIMIT_TASKS || series->sweeps.count > LIMIT_NAMES)
        return fail(err, ERROR_TOO_LARGE,
                    "with %.80s it makes %" PRId64 " tasks, and a group can have %d, of up to %d "
                    "sweeps; submit it in parts",
                    sweep.name, series->count, LIMIT_TASKS, LIMIT_NAMES);
    return 0;
}

static int choose_tasks(struct arena *arena, const char *only, struct series *series,
                        struct error *err)
{
    for (int64_t task_index = 0; !only && task_index < series->count; task_index++)
        LIST_ADD(arena, series->task_indices, task_index);
    if (only && indices_read(arena, only, LIMIT_TASKS, &series->task_indices, err) < 0)
        return -1;
    FOR_EACH (task_index, series->task_indices)
        if (*task_index >= series->count)
            return fail(err, ERROR_INVALID,
                        "the group has no task number %" PRId64 ", counting from 0", *task_index);
    return 0;
}

int series_read(struct arena *arena, const struct spec *spec, struct series *series,
                struct error *err)
{
    const struct tasks *tasks = &spec->tasks;

    *series = (struct series){ spec, .count = 1 };
    if (!tasks_make_group(tasks))
        return tasks->pack || tasks->only
                   ? fail(err, ERROR_INVALID, "--pack needs tasks; give --array or --sweep")
                   : 0;
    if (tasks->pack < 0 || tasks->pack > LIMIT_PACK)
        return fail(err, ERROR_INVALID, "--pack can be at most %d", LIMIT_PACK);
    if (tasks->pack > 1 && spec->resources.nodes > 1)
        return fail(err, ERROR_INVALID, "packed tasks share one node; leave out --pack or --nodes");
    if (tasks->array && read_array(arena, tasks->array, series, err) < 0)
        return fail_within(err, "--array");
    FOR_EACH (sweep, tasks->sweeps)
        if (read_sweep(arena, *sweep, series, err) < 0)
            return fail_within(err, "--sweep");
    return choose_tasks(arena, tasks->only, series, err);
}

const char *series_value(const struct series *series, const struct sweep *sweep, int64_t task_index)
{
    for (const struct sweep *later = LIST_LAST(series->sweeps); later > sweep; later--)
        task_index /= (int64_t)later->values.count;
    return sweep->values.items[task_index % sweep->values.count];
}

int64_t series_task_id(const struct series *series, int64_t task_index)
{
    return series->array.count > 0
               ? series->array.items[task_index * (int64_t)series->array.count / series->count]
               : task_index;
}

static struct texts assignments(struct arena *arena, const struct series *series,
                                int64_t task_index)
{
    struct texts words = { 0 };

    FOR_EACH (sweep, series->sweeps)
        LIST_ADD(arena, words,
                 text_format(arena, "%s=%s", sweep->name, series_value(series, sweep, task_index)));
    return words;
}

const char *series_label(struct arena *arena, const struct series *series, int64_t task_index)
{
    struct texts words = { 0 };

    if (series->array.count > 0)
        LIST_ADD(arena, words, format_integer(arena, series_task_id(series, task_index)));
    texts_add_all(arena, &words, assignments(arena, series, task_index));
    return utf8_cut(arena, texts_join(arena, words, " "), LIMIT_JOB_NAME);
}

/* The sweep whose "{NAME}" starts at AT, or NULL. */
static const struct sweep *named_at(const struct series *series, const char *at)
{
    FOR_EACH (sweep, series->sweeps)
        if (*at == '{' && text_after(text_or(text_after(at + 1, sweep->name), ""), "}"))
            return sweep;
    return NULL;
}

const char *series_fill(struct arena *arena, const struct series *series, int64_t task_index,
                        const char *text)
{
    struct buf filled = { .arena = arena, .limit = LIMIT_COMMAND };

    if (!text || !strchr(text, '{'))
        return text;
    for (const char *c = text; *c; c++) {
        const struct sweep *sweep = c > text && c[-1] == '$' ? NULL : named_at(series, c);
        struct bytes part =
            sweep ? bytes_of(series_value(series, sweep, task_index)) : (struct bytes){ c, 1 };

        buf_add(&filled, part.data, part.size);
        c += sweep ? strlen(sweep->name) + 1 : 0;
    }
    return buf_text(&filled);
}

static struct texts fill_all(struct arena *arena, const struct series *series, int64_t task_index,
                             struct texts texts)
{
    struct texts filled = { 0 };

    FOR_EACH (text, texts)
        LIST_ADD(arena, filled, series_fill(arena, series, task_index, *text));
    return filled;
}

struct spec series_spec(struct arena *arena, const struct series *series, int64_t task_index)
{
    struct spec spec = *series->spec;

    spec.name = utf8_cut(arena, series_fill(arena, series, task_index, spec.name), LIMIT_JOB_NAME);
    spec.argv = fill_all(arena, series, task_index, spec.argv);
    spec.variables = fill_all(arena, series, task_index, spec.variables);
    spec.script_options.output = series_fill(arena, series, task_index, spec.script_options.output);
    spec.script_options.error = series_fill(arena, series, task_index, spec.script_options.error);
    spec.script_options.input = series_fill(arena, series, task_index, spec.script_options.input);
    texts_add_all(arena, &spec.variables, assignments(arena, series, task_index));
    return spec;
}
