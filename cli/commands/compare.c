#include <inttypes.h>

#include "berth/os/log.h"
#include "client/follow.h"
#include "commands/commands.h"
#include "output/comparison.h"
#include "output/terminal.h"

#define MOST_NOTES 3

struct settings {
    const char *sort;
    struct texts metrics;
    bool csv;
};

/* 0 for NULL. */
static int64_t id_of(const json_t *row)
{
    return json_integer_value(json_object_get(row, "id"));
}

/* The rows of one job or group, the highest id first. A page of large rows can be short, so only an
 * empty page is the last. */
static int fetch_pages(struct session *session, struct reference id, json_t **rows,
                       struct error *err)
{
    struct arena *arena = session->arena;
    const char *path = text_format(arena, "/v1/comparison?of=%s&", reference_text(arena, id));
    int64_t before = 0;
    json_t *page;

    *rows = json_keep(arena, json_array());
    do {
        if (session_read_pages(session, path, before, INT64_MAX, &page, err) < 0)
            return -1;
        json_array_extend(*rows, page);
        before = id_of(json_array_get(page, json_array_size(page) - 1));
    } while (before);
    return 0;
}

/* The rows of all IDS, in that order and each once. */
static int fetch_rows(struct session *session, struct references ids, json_t *rows,
                      struct error *err)
{
    struct arena *arena = session->arena;
    json_t *seen = json_keep(arena, json_object()), *found;

    FOR_EACH (id, ids) {
        if (fetch_pages(session, *id, &found, err) < 0)
            return -1;
        for (size_t i = json_array_size(found); i > 0; i--) {
            json_t *row = json_array_get(found, i - 1);
            const char *key = format_integer(arena, id_of(row));

            if (!json_object_get(seen, key))
                json_array_append(rows, row);
            json_object_set(seen, key, row);
        }
    }
    return 0;
}

/* A metric that no job has is a mistake, unless a job may yet write it. */
static int check_column(struct arena *arena, const struct comparison *table, const char *title,
                        struct error *err)
{
    struct texts titles = { 0 };

    if (comparison_column(table, title))
        return 0;
    FOR_EACH (column, *table)
        LIST_ADD(arena, titles, column->title);
    for (size_t i = 0; i < json_array_size(table->rows); i++) {
        if (!json_is_string(json_object_get(json_array_get(table->rows, i), "ended_at"))) {
            log_line("note: no job has written %s yet", title);
            return 0;
        }
    }
    return fail(err, ERROR_USAGE, "these jobs have no %s; they have %s", title,
                texts_join(arena, titles, ", "));
}

static void print_notes(const json_t *rows)
{
    int64_t notes = 0, hidden = 0, with_metrics = 0, ended = 0;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *note = json_string_value(json_object_get(row, "note"));

        hidden += json_is_true(json_object_get(row, "hidden"));
        with_metrics += json_object_size(json_object_get(row, "metrics")) > 0;
        ended += json_is_string(json_object_get(row, "ended_at"));
        if (note && notes++ < MOST_NOTES)
            log_line("note: job %" PRId64 ": %s", id_of(row), note);
    }
    if (notes > MOST_NOTES)
        log_line("note: %" PRId64 " more jobs have such a note, which --json shows",
                 notes - MOST_NOTES);
    if (hidden > 0)
        log_line("note: only its owner sees a private job's values and metrics");
    else if (with_metrics == 0)
        log_line("note: no job has metrics%s; a job appends lines such as {\"step\": 1, \"loss\": "
                 "0.5} to the file $BERTH_METRICS, or leaves a metrics.json",
                 ended > 0 ? "" : " yet");
}

static int compare(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct arena *arena = call->arena;
    const char *descending = settings->sort ? text_after(settings->sort, "-") : NULL,
               *key = text_or(descending, settings->sort);
    json_t *rows = json_keep(arena, json_array());
    struct session session;
    struct references ids;

    if (settings->csv && call->json)
        return fail(err, ERROR_USAGE, "give only one of --csv and --json");
    if (read_references(call, &ids, err) < 0 || session_open(arena, &session, err) < 0
        || fetch_rows(&session, ids, rows, err) < 0)
        return -1;
    struct comparison table = comparison_of(arena, rows);

    FOR_EACH (metric, settings->metrics)
        if (check_column(arena, &table, *metric, err) < 0)
            return -1;
    if (key && check_column(arena, &table, key, err) < 0)
        return -1;
    if (key && comparison_column(&table, key))
        comparison_sort(arena, &table, comparison_column(&table, key), descending);
    if (call->json)
        return print_json(arena, table.rows);
    if (settings->metrics.count > 0)
        comparison_keep_metrics(&table, settings->metrics);
    if ((settings->csv
             ? comparison_print_csv(arena, &table)
             : comparison_print(arena, &table, key ? comparison_column(&table, key) : NULL, err))
        < 0)
        return -1;
    fflush(stdout);
    print_notes(table.rows);
    return 0;
}

static const struct flag flags[] = {
    { "--sort", "KEY", parse_text, AT(sort),
      "by this column, the smallest first; -KEY for the largest first" },
    { "--metric", "NAME", parse_texts, AT(metrics), "show only this metric; can be repeated" },
    { "--csv", NULL, NULL, AT(csv), "print CSV, for a spreadsheet" },
    { 0 },
};

const struct command compare_command = {
    .name = "compare",
    .arguments = "ID...",
    .summary = "Compare jobs or groups by sweep values and last metrics",
    .details = "A job appends lines such as {\"step\": 1, \"loss\": 0.5} to the file\n"
               "$BERTH_METRICS, or leaves a metrics.json in its folder. The jobs that redo\n"
               "failed ones have rows too.",
    .example = "berth compare g3 --sort -accuracy\n  berth compare g3 12 13 --csv > sweep.csv",
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .has_json = true,
    .everyday = true,
    .run = compare,
};
