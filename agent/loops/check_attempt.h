/* One check of one attempt by the watch loop: reads its gate and records, writes its permit, works
 * out its state, closes the gate if that state is final, and sends the log. */
#ifndef AGENT_LOOPS_CHECK_ATTEMPT_H
#define AGENT_LOOPS_CHECK_ATTEMPT_H

#include "attempt/attempt_state.h"
#include "attempt/job_metrics.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "loops/loop.h"

/* What the watch loop remembers of an attempt from one check to the next. */
struct watch {
    char attempt_id[ATTEMPT_ID_LENGTH + 1];
    char reported[DIGEST_LENGTH + 1]; /* the digest of the last report that the server took */
    int64_t log_sent[LIMIT_PACK];     /* of each seat */
    struct metrics_sent metrics_sent[LIMIT_PACK];
    int64_t gpus_sent_ms[LIMIT_PACK];
    size_t gpus_learned; /* the number of runs when the GPU devices were last read */
    bool end_reported[LIMIT_PACK];
    int64_t removal_at;
    int64_t log_failing_since, metrics_failing_since; /* by clock_steady() */
    bool stop_sent, over;
    bool only_waits; /* the attempt is queued, and the server knows that; new orders clear this */
    struct miss_count miss_count;

    bool knows_folder, may_have_children, has_children;
    int64_t searched_at; /* when the last listing that was searched for children began */
    /* The sum of the times in the exit records, and when that sum last changed, by
     * clock_steady(). */
    int64_t ends, ends_seen;
};

struct attempt_check {
    struct worker *worker;
    struct arena *arena;
    const struct listing *listing; /* or NULL */
    struct watch *watch;
    struct observed observed; /* the caller sets only its `order` */
    struct error *last_error; /* so that a lasting error is logged only once */
};

/* Fills REPORT, and uploads what is new in the log. Returns 1 if REPORT may go to the server, or 0.
 * Sets BUSY if more log is waiting, and either a full chunk was just sent or the job has ended. */
int check_attempt(struct attempt_check *check, struct report *report, bool *busy,
                  struct error *err);

#endif
