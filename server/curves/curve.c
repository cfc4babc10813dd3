#include "curves/curve.h"

#include <math.h>

#include "berth/base/limits.h"

#define BUCKETS ((LIMIT_CURVE_POINTS - 2) / 2)
#define LARGEST_WHOLE 9e15 /* a double has every integer up to here */

void curve_add(struct arena *arena, struct curve *curve, double step, double value)
{
    struct point last = curve->count > 0 ? *LIST_LAST(*curve) : (struct point){ -1 };

    curve->has_steps |= !isnan(step);
    if (isnan(step))
        step = curve->has_steps ? last.step : last.step + 1;
    LIST_ADD(arena, *curve, { last.number + 1, step, value });
}

/* NaN counts as the highest value, so the place where a run diverged stays in its curve. */
static bool is_below(double a, double b)
{
    return a < b || (isnan(b) && !isnan(a));
}

void curve_thin(struct curve *curve)
{
    struct point *points = curve->items;
    int64_t written = curve->count > 0 ? LIST_LAST(*curve)->number + 1 : 0, length = 1;
    size_t kept = 0;

    if (written <= LIMIT_CURVE_POINTS)
        return;
    while (length * BUCKETS < written) /* doubling joins whole buckets */
        length *= 2;
    for (size_t first = 0, end = 0; first < curve->count; first = end) {
        int64_t bucket = points[first].number / length;
        size_t lowest = first, highest = first;

        for (; end < curve->count && points[end].number / length == bucket; end++) {
            lowest = is_below(points[end].value, points[lowest].value) ? end : lowest;
            highest = is_below(points[highest].value, points[end].value) ? end : highest;
        }
        for (size_t i = first; i < end; i++)
            if (i == lowest || i == highest || i == 0 || i == curve->count - 1)
                points[kept++] = points[i];
    }
    curve->count = kept;
}

json_t *number_to_json(double number)
{
    if (isnan(number))
        return json_null();
    return fabs(number) < LARGEST_WHOLE && number == (double)(json_int_t)number
               ? json_integer((json_int_t)number)
               : json_real(number);
}

const char *curve_write(struct arena *arena, const struct curve *curve)
{
    json_t *points = json_array();

    FOR_EACH (point, *curve)
        json_array_append_new(points,
                              json_pack("[ooI]", number_to_json(point->step),
                                        number_to_json(point->value), (json_int_t)point->number));
    json_t *json = json_pack("{sb so}", "has_steps", curve->has_steps, "points", points);
    const char *text = json_write(arena, json, JSON_COMPACT);

    json_decref(json);
    return text;
}

int curve_read(struct arena *arena, const char *text, struct curve *curve, struct error *err)
{
    struct arena scratch = { 0 };
    json_t *json = NULL;
    int result = json_read(&scratch, bytes_of(text), &json, err);
    const json_t *points = json_object_get(json, "points");

    curve->has_steps = json_is_true(json_object_get(json, "has_steps"));
    for (size_t i = 0; i < json_array_size(points); i++) {
        const json_t *point = json_array_get(points, i), *value = json_array_get(point, 1);

        LIST_ADD(arena, *curve,
                 { json_integer_value(json_array_get(point, 2)),
                   json_number_value(json_array_get(point, 0)),
                   json_is_null(value) ? NAN : json_number_value(value) });
    }
    arena_free(&scratch);
    return result;
}
