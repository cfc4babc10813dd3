/* What becomes of the reports of a direct run. They can come in any order, from the queue and from
 * the scheduler's records, and from several agents; so what is known only ever grows. */
#ifndef SERVER_CORE_STATE_DIRECT_H
#define SERVER_CORE_STATE_DIRECT_H

#include "berth/wire/import.h"
#include "core/credits/pricing.h"

/* A run as the server keeps it. Its start and end are by the server's clock. */
struct direct_record {
    struct direct_run run;
    int64_t job_id, user_id;
    int64_t charged_s;
};

struct direct_records {
    LIST_OF(struct direct_record);
};

/* A run's time on its nodes since it was last charged. */
struct direct_charge {
    int64_t seconds, ended_at;
    int64_t allocation_id; /* 0 if none pays for it */
    int64_t amount;
};

extern const struct schema direct_record_schema;

struct direct_run direct_merge(const struct direct_run *known, const struct direct_run *seen);

/* The last moment at which it is known to have been there. */
int64_t direct_reached(const struct direct_run *run);

/* For a run that has left the queue, and that no record accounts for. */
struct direct_run direct_give_up(const struct direct_run *known);

/* What is due now: the rest of a run that has ended, and of one that goes on, every few hours.
 * An allocation pays only for the time since it began. */
struct direct_charge direct_due(const struct direct_record *record, const char *cluster,
                                struct allocations allocations, struct rates rates);

/* What an allocation that has been dated back pays for the time that is already in `uses`. */
struct direct_charge direct_due_back(const struct direct_record *record, const char *cluster,
                                     struct allocations allocations, struct rates rates);

#endif
