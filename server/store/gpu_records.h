/* The records of jobs' GPU use. They are written outside the lock, as logs are. */
#ifndef SERVER_STORE_GPU_RECORDS_H
#define SERVER_STORE_GPU_RECORDS_H

#include "berth/model/gpu_use.h"
#include "db/pool.h"

/* One run of one job. */
struct run_key {
    int64_t job_id;
    const char *attempt_id;
    int64_t run;
};

int store_gpu_record_put(struct tx *tx, struct run_key key, const struct gpu_record *record,
                         struct error *err);

/* The record of the job's latest run, in its last attempt that ran. Returns 0 if there is none. */
int store_gpu_record_of_job(struct tx *tx, int64_t job_id, struct gpu_record *record,
                            struct error *err);

#endif
