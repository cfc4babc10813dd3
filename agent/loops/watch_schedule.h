/* Decides which attempts the watch loop looks at, and when.
 *
 * The work folder is on a file system that a whole site shares, so what the loop does there hardly
 * grows with the number of attempts. It looks often in one folder only, where wrappers leave their
 * news. It checks an attempt for such news, for a change in its order, for a step of a launch loop,
 * and for a listing that does not show its job as steady. Besides, attempts take turns: a few are
 * checked in each survey interval in case news was lost, and some more have their output sent. The
 * output of a job whose log somebody follows is sent several times a second. */
#ifndef AGENT_LOOPS_WATCH_SCHEDULE_H
#define AGENT_LOOPS_WATCH_SCHEDULE_H

#include "loops/check_attempt.h"
#include "loops/order_notes.h"

/* Goes round the attempts of some kind, one at a time. */
struct turns {
    size_t last;     /* the position of the order that had the last turn */
    int64_t last_at; /* by clock_steady(), like the times below */
};

/* Ready for use when zeroed. */
struct schedule {
    struct order_notes notes; /* of struct watch */
    int64_t listing_at;       /* when the last listing that was compared began */
    int64_t news_at;          /* when the news was last read */
    int64_t changed_at;       /* when a check last found a change; the watch loop sets this */
    int64_t retry_at, retry_ms;
    int64_t idle_until; /* no turn and no retry is due before; 0 if some attempt may be due now */
    struct turns checks, outputs, followed;
};

/* Marks these attempts as due for a check. Returns whether all of them are ordered. */
bool schedule_mark(struct schedule *schedule, struct texts attempt_ids);

/* Marks the attempts that are due for a check (is_due), or to have their output sent
 * (has_more_output). Returns false if none can be due. LISTING may be NULL. */
bool schedule_mark_due(struct schedule *schedule, const struct worker *worker, struct arena *arena,
                       const struct listing *listing);

/* Call it after the marked attempts were served. With HAS_MORE some of them are still marked. */
void schedule_plan(struct schedule *schedule, bool has_more);

/* The milliseconds until an attempt may be due, unless the shared state changes. */
int64_t schedule_rest_ms(const struct schedule *schedule);

/* What a steady attempt's watch keeps of its job in the listing. Never 0. */
uint64_t schedule_hash_of_job(const struct scheduler_job *listed);

#endif
