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

struct consumption {
    int64_t gpu_ms, amount;
};

/* In all, so far. Each record stands for the wrapper's run that started nearest to it, and a run
 * that has no record counts by the wrapper's own time. Until the attempt has ended, a record waits
 * for the end of its run, which says whose it is in a pack. */
struct consumption records_consumption(struct arena *arena, const struct attempt *attempt);

#endif
