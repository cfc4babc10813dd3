/* Direct jobs and their runs. The caller holds the lock. */
#ifndef SERVER_STORE_DIRECT_H
#define SERVER_STORE_DIRECT_H

#include "core/state/direct.h"
#include "db/pool.h"

/* Returns 1 with the record of that run. Else 0, and only the job and its user are filled in: if
 * the run comes before or after a requeue of a job that is stored. */
int store_direct_find(struct tx *tx, const char *cluster, const struct direct_run *run,
                      struct direct_record *record, struct error *err);

/* The attempt of Berth's own that a run is of. */
struct run_owner {
    const char *attempt_id;
    bool takes_record; /* from an agent of that user */
    struct direct_runs records;
};

/* Finds it by the run's token; or if the job was renamed, by its id and folder. Returns 1, or 0 if
 * the cluster has no such attempt. USER_ID is the owner of the agent that reports the run. */
int store_run_owner(struct tx *tx, const char *cluster, int64_t user_id,
                    const struct direct_run *run, int64_t skew_ms, struct run_owner *owner,
                    struct error *err);

/* Makes the job of a record that has none. */
int store_direct_job_add(struct tx *tx, const char *cluster, struct direct_record *record,
                         struct error *err);

int store_direct_save(struct tx *tx, const char *cluster, const struct direct_record *record,
                      struct error *err);

/* The runs of one direct job, the oldest first. */
int store_direct_runs(struct tx *tx, int64_t job_id, struct direct_records *records,
                      struct error *err);

int store_direct_charge(struct tx *tx, const char *cluster, const struct direct_record *record,
                        const struct direct_charge *charge, struct error *err);

/* Counts one more listing of the agent's, and gives the runs that the last PATIENCE have lacked. */
int store_direct_missing(struct tx *tx, int64_t agent_id, int64_t patience,
                         struct direct_records *records, struct error *err);

/* The runs of the next few jobs that no allocation covered, though they ran since this one began.
 * Each job is given once. */
int store_direct_uncovered(struct tx *tx, const struct allocation *allocation,
                           struct direct_records *records, struct error *err);

/* Adds what the import has read to what the agent had, and gives the whole. */
int store_import_extend(struct tx *tx, int64_t agent_id, const struct import *import,
                        struct period *read, struct error *err);

#endif
