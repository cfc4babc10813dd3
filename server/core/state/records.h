/* A scheduler's records of runs, and what an attempt has used by them. A run is reported from the
 * queue and from accounting, repeatedly, in any order and by several agents. */
#ifndef SERVER_CORE_STATE_RECORDS_H
#define SERVER_CORE_STATE_RECORDS_H

#include "core/model/job.h"

/* Two reports of one run as one. Accounting's record of its end outweighs the queue; between two
 * of equal weight, what is known only grows. */
struct direct_run records_merge(const struct direct_run *known, const struct direct_run *seen);

/* Adds a run that has ended to an attempt's records. Returns whether they have changed. */
bool records_add(struct arena *arena, struct direct_runs *records, const struct direct_run *seen);

/* What a run was given. EXPECTED stands in for what its record does not say. */
struct allotment records_allotment(const struct direct_run *run, struct allotment expected);

/* By their places in an attempt's lists; NULL for one that has no partner. */
struct pairing {
    const struct direct_run **record_of;
    const struct run **run_of;
};

/* Each record stands for the wrapper's run that started nearest to it. */
struct pairing records_pair(struct arena *arena, const struct attempt *attempt);

struct consumption {
    int64_t gpu_ms, amount;
};

/* In all, so far. A run that has no record counts by the wrapper's own time. Until the attempt has
 * ended, a record waits for the end of its run, which says how a pack shares it. */
struct consumption records_consumption(const struct attempt *attempt, struct pairing pairing);

#endif
