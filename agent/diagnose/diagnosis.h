/* Finds why a run failed, from its log and from the cause that the scheduler gave. Pure. */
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
    const char *detail; /* the log's line that shows it, made printable; or NULL */
};

/* Diagnoses a job that exited with an error. */
struct diagnosis diagnose(struct arena *arena, struct excerpt log);

/* Looks only for the lines with which a scheduler kills a job. SCHEDULER_CAUSE is the cause that
 * the scheduler has already given, or NULL. It wins over the log, which then only supplies the
 * detail. */
struct diagnosis diagnose_kill(struct arena *arena, const char *scheduler_cause,
                               struct excerpt log);

#endif
