/* One look of the watcher at one attempt: it gathers the evidence, gives the permit, closes the
 * gate if the verdict is final, and sends the log. */
#ifndef AGENT_LOOPS_CHECK_ATTEMPT_H
#define AGENT_LOOPS_CHECK_ATTEMPT_H

#include "attempt/attempt_state.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "loops/loop.h"

/* What the watcher remembers of an attempt from one look to the next. */
struct watch {
    char attempt_id[ATTEMPT_ID_LENGTH + 1];
    char reported[DIGEST_LENGTH + 1]; /* the digest of the last report that the server took */
    int64_t log_sent[LIMIT_PACK];     /* of each seat */
    int64_t gpus_sent_ms[LIMIT_PACK];
    size_t gpus_learned; /* how many runs it had when its devices were last read */
    bool end_reported[LIMIT_PACK];
    int64_t removal_at;
    int64_t log_unreadable_since; /* by clock_steady() */
    bool stop_sent, over;
    bool only_waits; /* and the server knows that; new orders end it */
    struct miss_count tally;

    bool knows_folder, may_have_children, has_children;
    int64_t searched_at; /* the last listing that was searched for children, and had none */
    int64_t ends,
        ends_seen; /* the sum of its exit records' moments; since when, by clock_steady() */
};

struct look {
    struct worker *worker;
    struct arena *arena;
    const struct listing *listing; /* or NULL */
    struct watch *watch;
    struct evidence evidence;   /* the caller gives its order */
    struct error *last_trouble; /* so that one that lasts is logged once */
};

/* Returns 1 if REPORT should go to the server, or 0. Sets BUSY if more log is waiting. */
int look_report(struct look *look, struct report *report, bool *busy, struct error *err);

#endif
