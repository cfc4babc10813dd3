/* Reads what a job has written to $BERTH_METRICS: JSON objects, usually one on each line. No I/O.
 *
 * A job may be killed in the middle of a line, and Python writes NaN, which is not JSON. So a
 * scanner first finds where each object ends, and jansson then parses that object alone. */
#ifndef SERVER_CURVES_METRIC_LINES_H
#define SERVER_CURVES_METRIC_LINES_H

#include "berth/base/record.h"

struct metric_value {
    const char *name; /* "val.loss" for {"val": {"loss": 1}} */
    double step;      /* NaN if its object has none */
    double value;     /* NaN for all that is not finite */
};

struct metric_lines {
    LIST_OF(struct metric_value);
    size_t used;     /* bytes of the text; the rest is the start of an object */
    int64_t skipped; /* lines that are no whole object, and names that are not fit to be shown */
};

/* With IS_LAST no more text will follow, and all of it is used. Members that are not numbers are
 * ignored. A number in quotes is a number, as `json.dumps(default=str)` writes those of NumPy. */
struct metric_lines metric_lines_read(struct arena *arena, struct bytes text, bool is_last);

#endif
