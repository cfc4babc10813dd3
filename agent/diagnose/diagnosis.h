/* From the scheduler's verdict and the log of a run that failed to its cause. Pure. */
#ifndef AGENT_DIAGNOSE_DIAGNOSIS_H
#define AGENT_DIAGNOSE_DIAGNOSIS_H

#include "berth/base/buf.h"

#define LIMIT_DETAIL 500 /* bytes kept of the deciding line */

/* The two ends of what a run wrote. A short log is all tail. */
struct excerpt {
    struct bytes head, tail;
};

struct diagnosis {
    const char *cause;  /* a code of berth/model/cause.h, or NULL */
    const char *detail; /* the line that shows it, inert; NULL if the log has none */
};

/* Of a job that exited with an error. */
struct diagnosis diagnose(struct arena *arena, struct excerpt log);

/* Heeds only the scheduler's lines. VERDICT is the cause that it has given, which wins; or NULL. */
struct diagnosis diagnose_kill(struct arena *arena, const char *scheduler_cause,
                               struct excerpt log);

#endif
