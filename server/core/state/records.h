/* A scheduler's records of runs, and what an attempt has used according to them. The same run is
 * reported from the queue and from accounting: repeatedly, in any order and by several agents. */
#ifndef SERVER_CORE_STATE_RECORDS_H
#define SERVER_CORE_STATE_RECORDS_H

#include "core/model/job.h"

/* Merges two reports of one run. Accounting's record of an ended run wins over what the queue
 * showed. If both reports are such records, or neither is, the larger resources and the longer time
 * win. */
struct scheduler_record records_merge(const struct scheduler_record *known,
                                      const struct scheduler_record *seen);

/* Adds a run that has ended to an attempt's records. Returns whether they have changed. */
bool records_add(struct arena *arena, struct scheduler_records *records,
                 const struct scheduler_record *seen);

/* The allotment that a run got. EXPECTED fills in whatever its record does not say. */
struct allotment records_allotment(const struct scheduler_record *run, struct allotment expected);

/* Which of an attempt's records goes with which of its runs. record_of is indexed as attempt->runs,
 * and run_of as attempt->records. An item without a partner has NULL. */
struct pairing {
    const struct scheduler_record **record_of;
    const struct run **run_of;
};

/* Pairs each record with the wrapper's run that started nearest to it in time. */
struct pairing records_pair(struct arena *arena, const struct attempt *attempt);

struct consumption {
    int64_t gpu_ms, amount;
};

/* What the attempt has used so far. A run that has no record counts by the wrapper's clock. While
 * the attempt goes on, a record counts only once the wrapper's run has ended too, since that end
 * decides how a pack's tasks share the charge. */
struct consumption records_consumption(const struct attempt *attempt, struct pairing pairing);

#endif
