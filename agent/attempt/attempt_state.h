/* Works out what has become of an attempt, from its files and the scheduler's listing. Pure. */
#ifndef AGENT_ATTEMPT_ATTEMPT_STATE_H
#define AGENT_ATTEMPT_ATTEMPT_STATE_H

#include "attempt/children.h"
#include "attempt/gate.h"
#include "attempt/submission.h"

/* All that is known of the attempt now. loops/check_attempt.c collects it. */
struct observed {
    const struct order *order;
    struct submission submission;
    struct gate gate;
    struct {
        LIST_OF(struct gate_run);
    } seats; /* the exit record of each task, once a pack has started */
    int64_t now;
    const struct scheduler_job *listed; /* the attempt's job in the latest listing, or NULL */
    int misses;       /* listings in a row, all since the submission, that lacked the job */
    int silent_polls; /* survey intervals since the wrapper's last heartbeat */
    /* A listing from after the gate was purged showed the job waiting for its first start. */
    bool waited_since_purge;

    /* The job has started in a folder of Berth's, under a scheduler that jobs can submit to. */
    bool may_have_children;
    struct known_children children; /* including those in the latest listing */
    bool has_listing;
    bool listed_since_end; /* the listing began after we had read all the exit records */
};

struct attempt_state {
    struct report report; /* a final report counts only once the gate is closed */
    bool needs_listing;   /* only the scheduler can say more, so ask for a listing soon */
    bool needs_removal;   /* the job must be cancelled before anything can be concluded */
    /* Set if the run has ended and the attempt waits only for its children. Like a final report, it
     * counts only once the gate is closed. */
    struct own_end own_end;
};

struct attempt_state attempt_state_of(struct arena *arena, const struct observed *observed);

#endif
