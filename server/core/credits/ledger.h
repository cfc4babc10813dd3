/* The ledger's entries, and which period of an allocation pays for a charge. Amounts are
 * millionths. */
#ifndef SERVER_CORE_CREDITS_LEDGER_H
#define SERVER_CORE_CREDITS_LEDGER_H

#include "berth/base/record.h"

#define NOTE_CORRECTED "corrected by the scheduler's record"
#define NOTE_EXPIRED "expired unused"

enum entry_kind {
    ENTRY_GRANT,
    ENTRY_HOLD,
    ENTRY_RELEASE,
    ENTRY_CHARGE
};

/* The time over which a use is spread evenly. */
struct time_span {
    int64_t from, to;
};

struct entry {
    enum entry_kind kind;
    int64_t allocation_id, amount, user_id;
    int64_t job_id;        /* or 0 */
    const char *attempt;   /* or NULL */
    const char *note;      /* or NULL */
    struct time_span when; /* it is dated at the end of this; zeros for now */
};

struct entries {
    LIST_OF(struct entry);
};

/* A job's share of a stretch of time on nodes, metered or not. A correction can be negative. */
struct use {
    int64_t job_id;
    const char *attempt, *cluster, *gpu_model;
    int64_t gpu_ms;
    int64_t allocation_id, amount; /* 0 if unmetered */
    struct time_span when;
};

/* An earlier period of an allocation. The first pays for all that came before it, too. */
struct closed_period {
    int64_t id, ends, closed_by;
    int64_t unused; /* what was written off; or if negative, the debt that was carried over */
};

struct closed_periods {
    LIST_OF(struct closed_period);
};

extern const struct schema closed_period_schema;

/* The entries that book a job's CHARGE: a part of it for each period that it touches, and a grant
 * for each write-off that it changes. PERIODS are those that ended after it began, the oldest
 * first; what they left unused is updated. */
struct entries ledger_split(struct arena *arena, const struct entry *charge,
                            struct closed_periods periods);

#endif
