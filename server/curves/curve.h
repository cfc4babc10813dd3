/* The values of one metric of one job, in the order in which the job wrote them. No I/O.
 *
 * A step that goes back, as after a restart, is just the next point, so it hides no earlier
 * point. */
#ifndef SERVER_CURVES_CURVE_H
#define SERVER_CURVES_CURVE_H

#include "berth/base/record.h"

struct point {
    int64_t number;     /* how many values the job had written before this one */
    double step, value; /* the value is NaN for all that is not finite */
};

struct curve {
    LIST_OF(struct point);
    const char *name;
    bool has_steps;
};

/* STEP is NaN if the job gave none. The point then gets the curve's last step, or its position from
 * 1 if the curve has never had a step. */
void curve_add(struct arena *arena, struct curve *curve, double step, double value);

/* Leaves at most LIMIT_CURVE_POINTS: the first and the last point, and the lowest and the highest
 * point of each bucket of consecutive points, so that no spike is lost. The result does not depend
 * on how often the curve was thinned on the way. */
void curve_thin(struct curve *curve);

/* A new reference to NUMBER as JSON: an integer if it is whole, and null if it is NaN. */
json_t *number_to_json(double number);

/* The form in which a curve is stored, and which GET /v1/curves passes on:
 * {"has_steps": true, "points": [[STEP, VALUE, NUMBER], ...]}. */
const char *curve_write(struct arena *arena, const struct curve *curve);
int curve_read(struct arena *arena, const char *text, struct curve *curve, struct error *err);

#endif
