#include "output/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "berth/base/utf8.h"
#include "berth/os/log.h"
#include "output/csv.h"
#include "output/jobs.h"
#include "output/table.h"

#define LEADING "id", "group", "name", "index"
#define TRAILING "step", "state", "cluster", "gpu_hours", "cost", "cost_unit", "redone_by"

static const json_t *cell_of(const json_t *row, const struct compared_column *column)
{
    return json_object_get(column->part ? json_object_get(row, column->part) : row, column->key);
}

static void add_own_columns(struct arena *arena, struct comparison *table, struct texts keys)
{
    FOR_EACH (key, keys)
        LIST_ADD(arena, *table, { *key, NULL, *key });
}

/* Adds a column for each key that any row has in PART. TAKEN has the titles that are in use. */
static void add_columns(struct arena *arena, struct comparison *table, const char *part,
                        json_t *taken)
{
    json_t *keys = json_keep(arena, json_object()), *ignored;
    const char *key;

    for (size_t i = 0; i < json_array_size(table->rows); i++)
        json_object_update_missing(keys, json_object_get(json_array_get(table->rows, i), part));
    json_object_foreach(keys, key, ignored)
    {
        const char *title = key;

        while (json_object_get(taken, title))
            title = text_format(arena, "%s.%s", part, title);
        json_object_set(taken, title, json_true());
        LIST_ADD(arena, *table, { title, part, key });
    }
}

struct comparison comparison_of(struct arena *arena, json_t *rows)
{
    struct comparison table = { .rows = rows };
    struct texts own = TEXTS(LEADING, TRAILING);
    json_t *taken = json_keep(arena, json_object());

    FOR_EACH (key, own)
        json_object_set(taken, *key, json_true());
    add_own_columns(arena, &table, TEXTS(LEADING));
    add_columns(arena, &table, "values", taken);
    add_columns(arena, &table, "metrics", taken);
    add_own_columns(arena, &table, TEXTS(TRAILING));
    return table;
}

void comparison_keep_metrics(struct comparison *table, struct texts names)
{
    size_t kept = 0;

    FOR_EACH (column, *table)
        if (!text_equal(column->part, "metrics") || texts_have(names, column->key)
            || texts_have(names, column->title))
            table->items[kept++] = *column;
    table->count = kept;
}

const struct compared_column *comparison_column(const struct comparison *table, const char *title)
{
    const struct compared_column *alike = NULL;

    FOR_EACH (column, *table) {
        if (text_equal(column->title, title))
            return column;
        alike = !alike && strcasecmp(column->title, title) == 0 ? column : alike;
    }
    return alike;
}

/* A sweep's value is text, such as "1e-3". NaN if the cell is no number. */
static double number_in(const json_t *cell)
{
    const char *text = json_string_value(cell);
    char *end = NULL;
    double number = text ? strtod(text, &end) : json_number_value(cell);

    return json_is_number(cell) || (text && text_made_of(text, DIGITS "+-.eE") && !*end) ? number
                                                                                         : NAN;
}

struct sort_key {
    enum {
        A_NUMBER,
        A_TEXT,
        NOTHING
    } kind;
    double number;
    const char *text; /* for a cost, its unit: costs in different units cannot be compared */
    int direction;
    size_t place;
};

static int compare_keys(const void *first, const void *second)
{
    const struct sort_key *a = first, *b = second;
    int order = strcmp(a->text, b->text);

    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    if (order == 0)
        order = (a->number > b->number) - (a->number < b->number);
    return order ? order * a->direction : (a->place > b->place) - (a->place < b->place);
}

void comparison_sort(struct arena *arena, struct comparison *table,
                     const struct compared_column *column, bool largest_first)
{
    size_t count = json_array_size(table->rows);
    struct sort_key *keys = arena_alloc(arena, count * sizeof *keys);
    json_t *sorted = json_keep(arena, json_array());

    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(table->rows, i), *cell = cell_of(row, column);
        double number = number_in(cell);
        const json_t *text = text_equal(column->title, "cost") ? json_object_get(row, "cost_unit")
                             : isnan(number)                   ? cell
                                                               : NULL;

        keys[i] = (struct sort_key){ !isnan(number)         ? A_NUMBER
                                     : json_is_string(cell) ? A_TEXT
                                                            : NOTHING,
                                     number, text_or(json_string_value(text), ""),
                                     largest_first ? -1 : 1, i };
    }
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < count; i++)
        json_array_append(sorted, json_array_get(table->rows, keys[i].place));
    table->rows = sorted;
}

/* NULL if the row has nothing there. A metric that is null was not finite. */
static const char *cell_text(struct arena *arena, const json_t *row,
                             const struct compared_column *column)
{
    const json_t *cell = cell_of(row, column);

    if (json_is_integer(cell))
        return format_integer(arena, json_integer_value(cell));
    if (json_is_real(cell))
        return text_format(arena, "%.6g", json_real_value(cell));
    return json_is_null(cell) && column->part ? "NaN" : json_string_value(cell);
}

/* The columns of values and metrics. */
static struct comparison varying_columns(struct arena *arena, const struct comparison *table)
{
    struct comparison shown = { .rows = table->rows };

    FOR_EACH (column, *table)
        if (column->part)
            LIST_ADD(arena, shown, *column);
    return shown;
}

/* However little room there is, the column that the rows are sorted by stays, and so does a metric.
 */
static bool is_spare(const struct comparison *table, const struct compared_column *sorted_by,
                     const char *title)
{
    const struct compared_column *metric =
        sorted_by && text_equal(sorted_by->part, "metrics") ? sorted_by : NULL;

    FOR_EACH (column, *table)
        metric = !metric && text_equal(column->part, "metrics") ? column : metric;
    return !(sorted_by && text_equal(sorted_by->title, title))
           && !(metric && text_equal(metric->title, title));
}

static void add_row(struct table *out, const struct comparison *shown, const json_t *row,
                    const struct job_view *job, bool with_name)
{
    struct arena *arena = out->arena;

    table_add(out, format_integer(arena, job->id));
    table_add(out, with_name ? job->name : NULL);
    table_add(out, cell_text(arena, row, &(struct compared_column){ .key = "index" }));
    FOR_EACH (column, *shown)
        table_add(out, cell_text(arena, row, column));
    table_add(out, cell_text(arena, row, &(struct compared_column){ .key = "step" }));
    table_add_coloured(out, job_state_words(job), job_colour(job));
    table_add(out, job->cluster);
    table_add(out, format_unless_zero(arena, job->gpu_hours));
    table_add(out, job->cost > 0 ? text_format(arena, "%s %s", format_rounded(arena, job->cost),
                                               job->cost_unit)
                                 : NULL);
    table_add(out, job_redone(arena, job));
}

int comparison_print(struct arena *arena, const struct comparison *table,
                     const struct compared_column *first, struct error *err)
{
    static const struct column leading[] = { { "ID", RIGHT },
                                             { "NAME", ELASTIC, true },
                                             { "INDEX", RIGHT, true } };
    const struct column trailing[] = {
        { "STEP", RIGHT, true },
        { "STATE" },
        { "CLUSTER", ELASTIC, .spare = is_spare(table, first, "cluster") },
        { "GPU-HOURS", RIGHT, .spare = is_spare(table, first, "gpu_hours") },
        { "COST", RIGHT, .spare = is_spare(table, first, "cost") },
        { "RERUN", REMARK, true },
    };
    struct comparison shown = varying_columns(arena, table);
    struct {
        LIST_OF(struct column);
    } columns = { 0 };
    struct job_views jobs;
    bool names_differ = false;

    if (list_from_json(arena, &compared_job_schema, table->rows, &jobs, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT(leading); i++)
        LIST_ADD(arena, columns, leading[i]);
    FOR_EACH (column, shown)
        LIST_ADD(arena, columns,
                 { utf8_printable(arena, column->title),
                   text_equal(column->part, "values") ? ELASTIC : RIGHT,
                   .spare = is_spare(table, first, column->title) });
    for (size_t i = 0; i < COUNT(trailing); i++)
        LIST_ADD(arena, columns, trailing[i]);
    struct table out = { arena, columns.items, columns.count,
                         .more = "--metric NAME chooses, and --csv has all" };

    FOR_EACH (job, jobs)
        names_differ |= !text_equal(job->name, jobs.items->name);
    for (size_t i = 0; i < jobs.count; i++)
        add_row(&out, &shown, json_array_get(table->rows, i), &jobs.items[i], names_differ);
    return table_print(&out, "");
}

/* A new reference. As text, a sweep's negative value would be escaped like a formula. */
static json_t *csv_cell(const json_t *row, const struct compared_column *column)
{
    const json_t *cell = cell_of(row, column);

    if (json_is_null(cell) && column->part)
        return json_string("NaN");
    return number_in(cell) < 0 && isfinite(number_in(cell)) ? json_real(number_in(cell))
                                                            : json_deep_copy(cell);
}

int comparison_print_csv(struct arena *arena, const struct comparison *table)
{
    json_t *rows = json_keep(arena, json_array());
    struct texts titles = { 0 };

    FOR_EACH (column, *table)
        LIST_ADD(arena, titles, column->title);
    for (size_t i = 0; i < json_array_size(table->rows); i++) {
        json_t *flat = json_object();

        FOR_EACH (column, *table)
            json_object_set_new(flat, column->title,
                                csv_cell(json_array_get(table->rows, i), column));
        json_array_append_new(rows, flat);
    }
    return print_csv(arena, titles, rows);
}
