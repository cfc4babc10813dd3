/* The numbers that jobs write to $BERTH_METRICS. Nothing here takes the lock. */
#ifndef SERVER_STORE_JOB_METRICS_H
#define SERVER_STORE_JOB_METRICS_H

#include "curves/curve.h"
#include "db/pool.h"

struct job_metrics {
    int64_t job_id;
    const char *summary; /* JSON: {"step": 9, "metrics": {NAME: LAST}, "curves": [NAME]} */
    int64_t skipped;     /* lines that could not be read */
    bool is_cut;         /* the job wrote more than the server takes */
    int64_t updated_at;

    /* How far one attempt's file has been read, and the digest of the bytes just before that. */
    int64_t position;
    const char *overlap;
};

struct job_metrics_list {
    LIST_OF(struct job_metrics);
};

/* Reads a job's row, with the position in that attempt's file, and locks the row. */
int store_job_metrics_lock(struct tx *tx, int64_t job_id, const char *attempt_id,
                           struct job_metrics *metrics, struct error *err);

/* Saves the row that store_job_metrics_lock() gave, with the new position in that attempt's
 * file. */
int store_job_metrics_save(struct tx *tx, const char *attempt_id, const struct job_metrics *metrics,
                           struct error *err);

/* The rows of those JOB_IDS that have one, the highest id first, without positions. */
int store_job_metrics(struct tx *tx, struct texts job_ids, struct job_metrics_list *list,
                      struct error *err);

/* Adds the stored points to CURVE, which has only its name. */
int store_curve_load(struct tx *tx, int64_t job_id, struct curve *curve, struct error *err);
int store_curve_save(struct tx *tx, int64_t job_id, const struct curve *curve, struct error *err);

/* A JSON array with the curve NAME, and the id, of each of JOB_IDS that has such a curve and that
 * the member READER_ID may see. */
int store_curves_json(struct tx *tx, struct texts job_ids, const char *name, int64_t reader_id,
                      const char **json, struct error *err);

#endif
