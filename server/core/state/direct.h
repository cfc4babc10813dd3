/* Direct jobs: those that were submitted to a scheduler without Berth, and that an agent imports.
 * These functions say what a run costs as its reports arrive, and what state its job is in. */
#ifndef SERVER_CORE_STATE_DIRECT_H
#define SERVER_CORE_STATE_DIRECT_H

#include "berth/wire/import.h"
#include "core/credits/ledger.h"
#include "core/credits/pricing.h"

/* A run as the server keeps it. Its start and end are by the server's clock. */
struct direct_record {
    struct scheduler_record run;
    int64_t job_id, user_id;
    /* The agent that last reported the run, and how many listings of the scheduler's queue that
     * agent has reported since. */
    int64_t agent_id, listings;
    int64_t charged_s;
    int64_t allocation_id; /* 0 while no allocation pays for the run */
    struct tariff tariff;  /* fixed when that allocation was first charged for the run */
};

struct direct_records {
    LIST_OF(struct direct_record);
};

struct direct_charge {
    struct use use;
    const char *note; /* set only for a correction */
};

struct direct_charges {
    LIST_OF(struct direct_charge);
};

extern const struct schema direct_record_schema;

/* The last time at which the run is known to have been queued or running. */
int64_t direct_last_seen(const struct scheduler_record *run);

/* Returns the run as lost. This is for a run that has left the queue, and is not in accounting. */
struct scheduler_record direct_give_up(const struct scheduler_record *known);

/* Stores RUN in RECORD, and returns the charges that are then due: a correction for the time that
 * was charged before, and a charge for the time since. That new time is charged when the run ends,
 * and every few hours while it goes on. An allocation pays only for the time after its
 * `first_starts`. If an admin moves the allocation's start to an earlier date, it pays from that
 * date. */
struct direct_charges direct_settle(struct arena *arena, struct direct_record *record,
                                    struct scheduler_record run, const char *cluster,
                                    struct allocations allocations, struct rates rates);

/* Whether the job's row in the history would show something else after that change to a run. */
bool direct_job_changes(const struct direct_record *before, const struct direct_record *after);

/* A direct job as the history shows it. */
struct direct_job_state {
    enum job_state state;
    const char *reason;
    int64_t exit_code; /* or NONE */
    struct resources resources;
    const char *gpu_model; /* NULL if the latest run does not say */
    int64_t submitted_at, started_at, ended_at;
};

/* The job's times of submission and start are the earliest among its RUNS, and all else comes from
 * the last run. RUNS has at least one run, the oldest first. SKEW_MS is how far the cluster's clock
 * is behind the server's. */
struct direct_job_state direct_job_state(struct direct_records runs, int64_t skew_ms);

#endif
