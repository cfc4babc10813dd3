/* The agent's own record of an attempt, in DIR/attempts/. An attempt is submitted at most once:
 * if that goes wrong, its gate is closed and the server makes a new attempt. */
#ifndef AGENT_ATTEMPT_SUBMISSION_H
#define AGENT_ATTEMPT_SUBMISSION_H

#include "scheduler/scheduler.h"
#include "signed/verify.h"

enum phase {
    PHASE_INTENDED, /* written before the scheduler is called */
    PHASE_ACCEPTED,
    PHASE_REFUSED,
    PHASE_UNSURE, /* the call failed or was cut off, so the job may exist */
    PHASE_UNSENT, /* the scheduler was never called, and never will be */
};

struct submission {
    enum phase phase;
    enum outcome outcome; /* for PHASE_UNSENT */
    const char *scheduler_id, *reason;
    const char *folder, *gate; /* as they were, should the profile's work_dir change */
    int64_t at_ms;             /* when it came to this phase */
    bool by_user; /* it is interactive: its owner's ssh calls the scheduler, in their own time */
    struct verified_order verified_order; /* of a signed job */
    const char *tag;   /* in its name at the scheduler; NULL for its token alone */
    const char *cause; /* for PHASE_UNSENT and PHASE_REFUSED, or NULL */
};

/* Returns 0 if there is none. */
int submission_load(struct arena *arena, const struct agent *agent, const char *attempt_id,
                    struct submission *submission, struct error *err);

/* Only the launcher saves it. */
int submission_save(struct arena *arena, const struct agent *agent, const char *attempt_id,
                    struct submission *submission, struct error *err);

/* The final report is kept until the server has it, since acting on it changes the evidence:
 * a job that the agent removed from the queue looks like one that its owner cancelled.
 * Only the watcher saves it. Loading returns 0 if there is none. */
int final_report_load(struct arena *arena, const struct agent *agent, const char *attempt_id,
                      struct report *report, struct error *err);
int final_report_save(struct arena *arena, const struct agent *agent, const struct report *report,
                      struct error *err);

/* What a series of listings has shown. It is kept only while the job or its gate is missing, for
 * an agent that never lives to see enough of them. Only the watcher uses it. */
struct miss_count {
    int64_t listing_at;           /* the last that was counted */
    int64_t misses;               /* in a row */
    int64_t alive_ms, alive_seen; /* the wrapper's last sign, and when we first saw it */
    int64_t purged_at;
    bool waited_since_purge;
    bool doubted; /* it is listed, but not as running, so its silence counts; this is not saved */
};

/* Zeros if there is none. */
struct miss_count miss_count_load(struct arena *arena, const struct agent *agent,
                                  const char *attempt_id);
void miss_count_save(struct arena *arena, const struct agent *agent, const char *attempt_id,
                     const struct miss_count *tally);

int submission_attempt_ids(struct arena *arena, const struct agent *agent,
                           struct texts *attempt_ids, struct error *err);

/* Removes these records. The attempt's folder and gate stay. */
void submission_forget(struct arena *arena, const struct agent *agent, const char *attempt_id);

#endif
