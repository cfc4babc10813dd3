/* From the scheduler's verdict and the log of a run that failed to its cause. Pure. */
#ifndef AGENT_ATTEMPT_DIAGNOSIS_H
#define AGENT_ATTEMPT_DIAGNOSIS_H

#include "berth/protocol.h"

#define LIMIT_DETAIL 500 /* bytes kept of the deciding line */

/* The two ends of what a run wrote. A short log is all tail. */
struct excerpt {
    struct bytes head, tail;
};

struct diagnosis {
    const char *cause;  /* a code of berth/cause.h, or NULL */
    const char *detail; /* the line that shows it, inert; NULL if the log has none */
};

/* Whether a run that ended so has a cause to look for. Many signatures are also in the logs of
 * jobs that succeed. */
bool needs_diagnosis(enum outcome outcome);

/* VERDICT is the cause that the scheduler gave, or NULL. It wins over the log. */
struct diagnosis diagnose(struct arena *arena, enum outcome outcome, const char *verdict,
                          struct excerpt log);

#endif
