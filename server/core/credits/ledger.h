/* The ledger's entries, and which period of an allocation pays for a charge. Amounts are
 * millionths. */
#ifndef SERVER_CORE_CREDITS_LEDGER_H
#define SERVER_CORE_CREDITS_LEDGER_H

#include "berth/base/record.h"

#define NOTE_CORRECTED "corrected by the scheduler's record"

/* Reports tell renewals, write-offs and adjustments by these notes, and the ledger keeps its old
 * entries, so the words must not change. */
#define NOTE_RENEWAL "renewal"
#define NOTE_EXPIRED "expired unused"
#define NOTE_USED_LATE "used before it expired"
#define NOTE_ACCEPTED "accepted the site's balance of "

enum entry_kind {
    ENTRY_GRANT,
    ENTRY_HOLD,
    ENTRY_RELEASE,
    ENTRY_CHARGE
};

/* A charge counts as spread evenly over its time span. */
struct time_span {
    int64_t from, to;
};

struct entry {
    enum entry_kind kind;
    int64_t allocation_id, amount, user_id;
    int64_t job_id;        /* or 0 */
    const char *attempt;   /* or NULL */
    const char *note;      /* or NULL */
    struct time_span when; /* the entry is dated at the end of this; zeros mean now */
};

struct entries {
    LIST_OF(struct entry);
};

/* What one job used during a time span on nodes, whether or not an allocation pays for it. In a
 * correction, gpu_ms and amount can be negative. */
struct use {
    int64_t job_id;
    const char *attempt, *cluster, *gpu_model;
    int64_t gpu_ms;
    int64_t allocation_id, amount; /* 0 if unmetered */
    struct time_span when;
};

/* An earlier period of an allocation. The first period also pays for any time before its start. */
struct closed_period {
    int64_t id, ends, closed_by;
    int64_t unused; /* what was written off; or if negative, the debt that was carried over */
};

struct closed_periods {
    LIST_OF(struct closed_period);
};

extern const struct schema closed_period_schema;

/* Returns the entries that book a job's CHARGE. The charge is split into a part for each period
 * that its time span touches. If a part changes how much credit a closed period wrote off, a grant
 * entry books that change. PERIODS are the closed periods that ended after the time span began, the
 * oldest first. Their `unused` is updated. */
struct entries ledger_split(struct arena *arena, const struct entry *charge,
                            struct closed_periods periods);

#endif
