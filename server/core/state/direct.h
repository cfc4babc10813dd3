/* What a direct run costs, as its reports come. */
#ifndef SERVER_CORE_STATE_DIRECT_H
#define SERVER_CORE_STATE_DIRECT_H

#include "berth/wire/import.h"
#include "core/credits/ledger.h"
#include "core/credits/pricing.h"

/* A run as the server keeps it. Its start and end are by the server's clock. */
struct direct_record {
    struct direct_run run;
    int64_t job_id, user_id;
    int64_t agent_id, listings; /* that last reported it, and how many it has ended since */
    int64_t charged_s;
    int64_t allocation_id; /* 0 while none pays for it */
    struct tariff tariff;  /* as when that allocation was first charged for it */
};

struct direct_records {
    LIST_OF(struct direct_record);
};

struct direct_charge {
    struct use use;
    const char *note; /* of a correction */
};

struct direct_charges {
    LIST_OF(struct direct_charge);
};

extern const struct schema direct_record_schema;

/* The last moment at which it is known to have been there. */
int64_t direct_reached(const struct direct_run *run);

/* For a run that has left the queue, and that no record accounts for. */
struct direct_run direct_give_up(const struct direct_run *known);

/* Makes RUN what the record says, and returns what is then due: a correction of the time that has
 * been charged, and the rest of a run that has ended, or every few hours of one that goes on. An
 * allocation pays only for the time since it first began, even if that was dated back later. */
struct direct_charges direct_settle(struct arena *arena, struct direct_record *record,
                                    struct direct_run run, const char *cluster,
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

/* The job begins with the first of its RUNS, and is otherwise as the last. RUNS has at least one,
 * the oldest first. SKEW_MS is how far the cluster's clock is behind the server's. */
struct direct_job_state direct_job_state(struct direct_records runs, int64_t skew_ms);

#endif
