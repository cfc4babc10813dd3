/* Direct jobs, which were sent to a scheduler without Berth, and their runs as agents import them.
 * The caller holds the lock. */
#ifndef SERVER_STORE_DIRECT_H
#define SERVER_STORE_DIRECT_H

#include "core/state/direct.h"
#include "db/pool.h"

/* Returns 1 with the stored record of RUN, or else 0. With 0, RECORD still gets a job and its user
 * if RUN is another run of a stored job that was requeued. */
int store_direct_find(struct tx *tx, const char *cluster, const struct scheduler_record *run,
                      struct direct_record *record, struct error *err);

/* The Berth attempt that an imported run belongs to. */
struct run_owner {
    const char *attempt_id;
    bool takes_record; /* the attempt still takes records, and its agent is USER_ID's */
    struct scheduler_records records;
};

/* Finds the attempt by the attempt id in the run's name; or if the site renamed the job, by the
 * scheduler's id and the folder. Returns 1, or 0 if the cluster has no such attempt. USER_ID is the
 * owner of the agent that reports the run. */
int store_run_owner(struct tx *tx, const char *cluster, int64_t user_id,
                    const struct scheduler_record *run, int64_t skew_ms, struct run_owner *owner,
                    struct error *err);

/* Adds a job for a RECORD that has no job yet, and sets the record's job_id. */
int store_direct_job_add(struct tx *tx, const char *cluster, struct direct_record *record,
                         struct error *err);

int store_direct_save(struct tx *tx, const char *cluster, const struct direct_record *record,
                      struct error *err);

/* The runs of one direct job, the oldest first. */
int store_direct_runs(struct tx *tx, int64_t job_id, struct direct_records *records,
                      struct error *err);

int store_direct_charge(struct tx *tx, const char *cluster, const struct direct_record *record,
                        const struct direct_charge *charge, struct error *err);

/* Counts one more listing of the agent's scheduler, and gives the unfinished runs that have been
 * absent from the last MOST_MISSED listings. */
int store_direct_missing(struct tx *tx, int64_t agent_id, int64_t most_missed,
                         struct direct_records *records, struct error *err);

/* This is for charging earlier jobs to an allocation. It gives the runs of the next page of direct
 * jobs that no allocation has paid for, and that had not ended when ALLOCATION began. A stored
 * cursor ensures that each job is given once. */
int store_direct_uncovered(struct tx *tx, const struct allocation *allocation,
                           struct direct_records *records, struct error *err);

/* Extends the period of the scheduler's records that the agent has imported, and gives the whole
 * period in READ. The period starts afresh if the import's `folders` digest has changed. */
int store_import_extend(struct tx *tx, int64_t agent_id, const struct import *import,
                        struct period *read, struct error *err);

#endif
