/* The rows of GET /v1/comparison as a table, whose columns depend on the jobs. */
#ifndef CLI_OUTPUT_COMPARISON_H
#define CLI_OUTPUT_COMPARISON_H

#include "berth/base/record.h"

struct compared_column {
    const char *title; /* no two are equal: a metric "lr" beside a sweep's is "metrics.lr" */
    const char *part;  /* "values" or "metrics"; NULL for a member of the row itself */
    const char *key;
};

struct comparison {
    LIST_OF(struct compared_column);
    json_t *rows;
};

struct comparison comparison_of(struct arena *arena, json_t *rows);

/* Drops the columns of all other metrics. */
void comparison_keep_metrics(struct comparison *table, struct texts names);

/* The column with that title, in any case if none has it exactly; or NULL. */
const struct compared_column *comparison_column(const struct comparison *table, const char *title);

/* Rows that have no value there, or NaN, come last in both directions. */
void comparison_sort(struct arena *arena, struct comparison *table,
                     const struct compared_column *column, bool largest_first);

/* Prints the columns that fit, and always the column FIRST, which may be NULL. */
int comparison_print(struct arena *arena, const struct comparison *table,
                     const struct compared_column *first, struct error *err);
int comparison_print_csv(struct arena *arena, const struct comparison *table);

#endif
