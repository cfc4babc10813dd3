/* Comparing jobs: their sweep values and last metrics, and their curves. */
#include "api/api.h"
#include "api/visibility.h"
#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "store/history.h"
#include "store/job_metrics.h"
#include "store/reruns.h"
#include "store/specs.h"

/* The group whose spec was read last. A page lists each group's tasks together, so each spec is
 * read once. */
struct last_group {
    const char *id;
    struct spec spec;
    struct series series; /* zeros if the server no longer has the spec */
};

static int load_group(struct request *req, const char *id, struct last_group *group,
                      struct error *err)
{
    struct stored_spec stored;
    struct reference of;

    if (text_equal(id, group->id))
        return 0;
    *group = (struct last_group){ id };
    if (parse_reference(req->arena, id, &of, err) < 0 || store_spec(req->tx, of, &stored, err) < 0)
        return err->kind == ERROR_FORBIDDEN ? 0 : -1;
    return record_read(req->arena, &spec_schema, stored.shared, &group->spec, err) < 0
               ? -1
               : series_read(req->arena, &group->spec, &group->series, err);
}

static void add_values(json_t *row, const struct series *series, int64_t task_index)
{
    if (series->array.count > 0)
        json_object_set_new(row, "index", json_integer(series_task_id(series, task_index)));
    FOR_EACH (sweep, series->sweeps)
        json_object_set_new(json_object_get(row, "values"), sweep->name,
                            json_string(series_value(series, sweep, task_index)));
}

static const char *note_on(struct arena *arena, const struct job_metrics *metrics)
{
    if (metrics->is_cut)
        return text_format(arena,
                           "some of its metrics were left out: a job can have %d names, and write "
                           "%s ahead of its agent",
                           LIMIT_METRICS, format_bytes(arena, LIMIT_METRICS_BACKLOG));
    if (metrics->skipped > 0)
        return text_format(arena,
                           "%s of its metrics could not be read; each must be a whole JSON object "
                           "such as {\"step\": 1, \"loss\": 0.5}, with names of up to %d bytes",
                           text_counted(arena, metrics->skipped, "line"), LIMIT_METRIC_NAME);
    return NULL;
}

static int add_metrics(struct arena *arena, json_t *row, const struct job_metrics *metrics,
                       struct error *err)
{
    json_t *summary;

    if (json_read(arena, bytes_of(metrics->summary), &summary, err) < 0)
        return -1;
    json_object_update(row, summary);
    return json_object_update_new(row, json_pack("{ss ss?}", "metrics_at",
                                                 clock_format_exact(arena, metrics->updated_at),
                                                 "note", note_on(arena, metrics)));
}

static json_t *empty_row(struct arena *arena, const struct job_view *job, bool is_hidden)
{
    json_t *row = record_to_json(arena, &compared_job_schema, job);

    json_object_update_new(row, json_pack("{sn s{} sn s{} s[] sn sn sb}", "index", "values", "step",
                                          "metrics", "curves", "metrics_at", "note", "hidden",
                                          is_hidden));
    return row;
}

/* JOBS and METRICS both have the highest id first. */
static int reply_rows(struct request *req, struct job_views jobs, struct job_metrics_list metrics,
                      struct error *err)
{
    json_t *rows = json_keep(req->arena, json_array());
    struct last_group group = { 0 };
    size_t next = 0;

    FOR_EACH (job, jobs) {
        bool has_metrics = next < metrics.count && metrics.items[next].job_id == job->id;
        bool is_hidden = conceal_job(req, job, NULL);
        json_t *row = empty_row(req->arena, job, is_hidden);

        json_array_append(rows, row);
        next += has_metrics;
        if (is_hidden)
            continue;
        if ((has_metrics && add_metrics(req->arena, row, &metrics.items[next - 1], err) < 0)
            || (job->group && load_group(req, job->group, &group, err) < 0))
            return -1;
        if (job->group)
            add_values(row, &group.series, job->task_index);
    }
    return reply_json(req, 200, rows);
}

/* GET /v1/comparison */
int api_comparison(struct request *req, struct error *err)
{
    int64_t before = 0, limit = LIMIT_PAGE;
    struct job_metrics_list metrics;
    struct reference of = { 0 };
    struct job_views jobs;
    struct texts ids;

    if (request_query(req, "of", parse_reference, &of, err) < 0
        || request_query(req, "before", parse_natural, &before, err) < 0
        || request_query(req, "limit", parse_page_size, &limit, err) < 0)
        return -1;
    if (!of.job && !of.group)
        return fail(err, ERROR_INVALID, "this needs a job or group, as in ?of=g3");
    if (store_ids_with_reruns(req->tx, of, before, limit, &ids, err) < 0
        || store_job_views(req->tx, ids, &jobs, err) < 0
        || store_job_metrics(req->tx, ids, &metrics, err) < 0)
        return -1;
    return reply_rows(req, jobs, metrics, err);
}

static int parse_job_ids(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct texts *ids = out;
    int64_t id;

    *ids = text_words(arena, text, ",");
    FOR_EACH (word, *ids)
        if (parse_natural(arena, *word, &id, err) < 0)
            return -1;
    return ids->count > LIMIT_CURVES
               ? fail(err, ERROR_TOO_LARGE, "ask for at most %d jobs at once", LIMIT_CURVES)
               : 0;
}

/* GET /v1/curves */
int api_curves(struct request *req, struct error *err)
{
    const char *name = NULL, *json;
    struct texts ids = { 0 };

    if (request_query(req, "jobs", parse_job_ids, &ids, err) < 0
        || request_query(req, "metric", parse_text, &name, err) < 0)
        return -1;
    if (!name || ids.count == 0)
        return fail(err, ERROR_INVALID,
                    "this needs jobs and a metric, as in ?jobs=3,4&metric=loss");
    return store_curves_json(req->tx, ids, name, viewer_of(req), &json, err) < 0
               ? -1
               : reply_bytes(req, "application/json", bytes_of(json));
}
