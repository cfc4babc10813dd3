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
    const char *folder, *gate; /* saved, since the profile's work_dir may change */
    int64_t at_ms;             /* when the submission reached this phase */
    bool by_user; /* interactive: the owner calls the scheduler over ssh, at some later time */
    struct verified_order verified_order; /* of a signed job */
    /* The job's name at the scheduler, without the prefix. NULL if that is just the attempt id. */
    const char *tag;
    const char *cause; /* for PHASE_UNSENT and PHASE_REFUSED, or NULL */
};

/* Returns 1, or 0 if there is no record. */
int submission_load(struct arena *arena, const struct agent *agent, const char *attempt_id,
                    struct submission *submission, struct error *err);

/* Only the launch loops save a submission. */
int submission_save(struct arena *arena, const struct agent *agent, const char *attempt_id,
                    struct submission *submission, struct error *err);

/* The final report is saved until the server has it, since acting on it changes what can be
 * observed: a job that the agent removed from the queue looks like one that its owner cancelled.
 * Only the watch loop saves it. Loading returns 0 if there is none. */
int final_report_load(struct arena *arena, const struct agent *agent, const char *attempt_id,
                      struct report *report, struct error *err);
int final_report_save(struct arena *arena, const struct agent *agent, const struct report *report,
                      struct error *err);

/* How long an attempt's job has been missing from the listings, and its wrapper silent. While the
 * job or its gate is missing this is also saved on disk, since an agent may never live to see
 * enough listings, as with `run --once`. Only the watch loop uses it. */
struct miss_count {
    int64_t listing_at;           /* when the last counted listing began */
    int64_t misses;               /* listings in a row that lacked the job */
    int64_t alive_ms, alive_seen; /* the last heartbeat, and when we first saw it */
    int64_t purged_at;
    bool waited_since_purge;
    bool is_listed_as_stopped; /* a started job is listed, but not as running; this is not saved */
};

/* Zeros if none was saved. */
struct miss_count miss_count_load(struct arena *arena, const struct agent *agent,
                                  const char *attempt_id);
void miss_count_save(struct arena *arena, const struct agent *agent, const char *attempt_id,
                     const struct miss_count *miss_count);

int submission_attempt_ids(struct arena *arena, const struct agent *agent,
                           struct texts *attempt_ids, struct error *err);

/* Removes these records. The attempt's folder and gate stay. */
void submission_forget(struct arena *arena, const struct agent *agent, const char *attempt_id);

#endif
