/* From what the files and the scheduler say to what has become of an attempt. Pure. */
#ifndef AGENT_ATTEMPT_ATTEMPT_STATE_H
#define AGENT_ATTEMPT_ATTEMPT_STATE_H

#include "attempt/children.h"
#include "attempt/gate.h"
#include "attempt/submission.h"

struct evidence {
    const struct order *order;
    struct submission submission;
    struct gate gate;
    struct {
        LIST_OF(struct gate_run);
    } seats; /* of a pack that has started */
    int64_t now;
    const struct scheduler_job *listed; /* in the latest listing, or NULL */
    int misses;              /* listings in a row, all since the submission, that lacked it */
    int silences;            /* polls that have passed without a sign from the wrapper */
    bool waited_since_purge; /* a listing from after the purge had it waiting for its first start */

    bool may_have_children; /* it has started in a folder of its own, under a scheduler with such */
    struct known_children children; /* with what the latest listing shows */
    bool has_listing;
    bool listed_since_end; /* that listing began after we had read all the exit records */
};

struct verdict {
    struct report report; /* if it is final, it stands only once the gate is closed */
    bool needs_listing;   /* only the scheduler can settle it, so ask soon */
    bool needs_removal;   /* from the scheduler, before anything can be concluded */
    struct own_end
        own_end; /* if only its children keep it from ending; it too needs a closed gate */
};

struct verdict judge(struct arena *arena, const struct evidence *evidence);

#endif
