/* The figures of /metrics, none of which reads the history; and the token of its scraper. */
#ifndef SERVER_STORE_METRICS_H
#define SERVER_STORE_METRICS_H

#include "db/pool.h"

struct sample {
    struct texts labels; /* names and values in turn */
    const char *value;
};

struct metric {
    const char *name, *help;
    struct {
        LIST_OF(struct sample);
    } samples;
};

struct metrics {
    LIST_OF(struct metric);
};

int store_metrics(struct tx *tx, struct metrics *metrics, struct error *err);

/* Sums up the changes to the counts of jobs, which keeps them quick to read. */
int store_job_counts_fold(struct tx *tx, struct error *err);

/* There is one token at a time, so this ends the last. NULL leaves none. */
int store_scraper_put(struct tx *tx, const char *token, struct error *err);

/* Returns 1 if TOKEN, which may be NULL, is the scraper's. */
int store_scraper_check(struct tx *tx, const char *token, struct error *err);

#endif
