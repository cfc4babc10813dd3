/* Takes in what a job has written to $BERTH_METRICS. include/berth/wire/job_metrics.h has the
 * protocol. Only names and numbers are stored. */
#include <math.h>

#include "api/api.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/wire/job_metrics.h"
#include "curves/metric_lines.h"
#include "store/job_metrics.h"

/* A job's summary and curves while new values are added. */
struct update {
    struct job_metrics *row;
    json_t *summary, *last_values, *curve_names;
    json_t *places;                        /* in `curves`, of the names that have a curve */
    struct curve curves[LIMIT_JOB_CURVES]; /* those that have not changed are zeros */
};

static json_t *member_or(json_t *object, const char *key, json_t *(*make)(void))
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make());
    return json_object_get(object, key);
}

static void give_place(struct update *update, const char *name)
{
    size_t next = json_object_size(update->places);

    if (next < LIMIT_JOB_CURVES)
        json_object_set_new(update->places, name, json_integer((json_int_t)next));
}

static int add_point(struct tx *tx, struct update *update, const struct metric_value *value,
                     struct error *err)
{
    const json_t *place = json_object_get(update->places, value->name);

    if (!place)
        return 0;
    struct curve *curve = &update->curves[json_integer_value(place)];

    if (!curve->name) {
        curve->name = value->name;
        if (store_curve_load(tx, update->row->job_id, curve, err) < 0)
            return -1;
    }
    curve_add(tx->arena, curve, value->step, value->value);
    if (curve->count == 2)
        json_array_append_new(update->curve_names, json_string(value->name));
    return 0;
}

static int add_value(struct tx *tx, struct update *update, const struct metric_value *value,
                     struct error *err)
{
    bool is_new = !json_object_get(update->last_values, value->name);

    if (is_new && json_object_size(update->last_values) == LIMIT_METRICS) {
        update->row->is_cut = true;
        return 0;
    }
    if (is_new)
        give_place(update, value->name);
    json_object_set_new(update->last_values, value->name, number_to_json(value->value));
    if (!isnan(value->step))
        json_object_set_new(update->summary, "step", number_to_json(value->step));
    return add_point(tx, update, value, err);
}

static int save_curves(struct tx *tx, struct update *update, struct error *err)
{
    int result = 0;

    for (struct curve *curve = update->curves;
         curve < update->curves + LIMIT_JOB_CURVES && result >= 0; curve++) {
        struct arena scratch = { 0 };
        struct tx inner = tx_in_arena(tx, &scratch);

        curve_thin(curve);
        result = curve->name ? store_curve_save(&inner, update->row->job_id, curve, err) : 0;
        arena_free(&scratch);
    }
    return result;
}

static int add_lines(struct tx *tx, struct job_metrics *row, struct metric_lines lines,
                     struct error *err)
{
    struct update *update = arena_alloc(tx->arena, sizeof *update);
    const char *name;
    json_t *ignored;

    if (json_read(tx->arena, bytes_of(row->summary), &update->summary, err) < 0)
        return -1;
    update->row = row;
    update->last_values = member_or(update->summary, "metrics", json_object);
    update->curve_names = member_or(update->summary, "curves", json_array);
    update->places = json_keep(tx->arena, json_object());
    json_object_foreach(update->last_values, name, ignored) give_place(update, name);
    FOR_EACH (value, lines)
        if (add_value(tx, update, value, err) < 0)
            return -1;
    row->summary = json_write(tx->arena, update->summary, JSON_COMPACT);
    row->skipped += lines.skipped;
    return save_curves(tx, update, err);
}

/* The digest of the bytes of BODY that come just before END. */
static const char *overlap_before(struct arena *arena, struct bytes body, size_t end)
{
    size_t size = MIN(end, METRICS_OVERLAP);

    return digest_of(arena, (struct bytes){ body.data + end - size, size });
}

/* Reads the part of the file that starts at OFFSET, if that part goes on from the row's position.
 * Returns 1 if it has read the part. */
static int read_part(struct request *req, struct job_metrics *row, int64_t offset, bool is_last,
                     struct error *err)
{
    struct bytes body = req->body;
    size_t overlap = offset > row->position ? 0 : (size_t)(row->position - offset);

    if (offset > row->position) {
        row->is_cut = true;
    } else if (offset != metrics_part_start(row->position)) {
        return 0;
    } else if (overlap > 0
               && (body.size < overlap
                   || !text_equal(row->overlap, overlap_before(req->arena, body, overlap)))) {
        row->position = 0; /* the job has written its file anew */
        return 0;
    }
    struct metric_lines lines = metric_lines_read(
        req->arena, (struct bytes){ body.data + overlap, body.size - overlap }, is_last);

    row->position = offset + (int64_t)(overlap + lines.used);
    row->overlap = overlap_before(req->arena, body, overlap + lines.used);
    return add_lines(req->tx, row, lines, err) < 0 ? -1 : 1;
}

/* PUT /v1/agent/attempts/{attempt}/metrics */
int api_attempt_metrics(struct request *req, struct error *err)
{
    const char *attempt_id = req->parameter;
    int64_t seat = 0, offset = 0, is_last = 0, job_id;
    struct agent_attempt attempt;
    struct job_metrics row;

    if (store_agent_attempt_find(req->tx, req->caller.agent_id, attempt_id, &attempt, err) < 0
        || request_query(req, "seat", parse_natural, &seat, err) < 0
        || request_query(req, "offset", parse_natural, &offset, err) < 0
        || request_query(req, "last", parse_natural, &is_last, err) < 0
        || store_seat_job(req->tx, attempt_id, seat, &job_id, err) < 0
        || store_job_metrics_lock(req->tx, job_id, attempt_id, &row, err) < 0)
        return -1;
    int was_read = read_part(req, &row, offset, is_last, err);

    if (was_read < 0 || store_job_metrics_save(req->tx, attempt_id, &row, err) < 0)
        return -1;
    return reply_record(req, 200, &metrics_receipt_schema,
                        &(struct metrics_receipt){ row.position, was_read });
}
