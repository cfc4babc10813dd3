/* The values of /metrics that come from the database, and the token of its scraper. No query here
 * reads the history of jobs. */
#ifndef SERVER_STORE_METRICS_H
#define SERVER_STORE_METRICS_H

#include "db/pool.h"

struct sample {
    struct texts labels; /* name, value, name, value... */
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

/* Triggers add a row to job_counts for every change of state. This merges those rows into one for
 * each cluster and state, so that the counts stay quick to read. */
int store_job_counts_fold(struct tx *tx, struct error *err);

/* Replaces the scraper's only token. NULL leaves no token. */
int store_scraper_put(struct tx *tx, const char *token, struct error *err);

/* Returns 1 if TOKEN, which may be NULL, is the scraper's. */
int store_scraper_check(struct tx *tx, const char *token, struct error *err);

#endif
