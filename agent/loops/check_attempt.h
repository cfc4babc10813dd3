/* One check of one attempt by the watch loop: reads its gate and records, writes its permit, works
 * out its state, closes the gate if that state is final, and sends its output. A check takes 20 to
 * 50 calls of the file system. */
#ifndef AGENT_LOOPS_CHECK_ATTEMPT_H
#define AGENT_LOOPS_CHECK_ATTEMPT_H

#include "attempt/attempt_state.h"
#include "loops/send_output.h"

/* What the watch loop remembers of an attempt from one check to the next. */
struct watch {
    bool is_due, needs_retry, is_over;
    bool is_checked;    /* since this process started */
    uint64_t reported;  /* the hash of the last report that the server took */
    uint64_t listed_as; /* the hash of a steady attempt's job in the listing; or 0 */

    struct output *output; /* NULL until the attempt has started */
    bool has_more_output;
    int64_t followed_until; /* by clock_steady() */
    int64_t log_request;    /* the last that was answered */

    bool stop_sent, is_examined;
    int64_t removal_at;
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
    bool *is_busy;            /* see struct output_sender */

    /* What the check has found. */
    bool is_unfinished; /* it is to be repeated, even if nothing changes */
    bool is_steady;     /* no check is needed while the listing shows the job as it does now */
};

/* Fills REPORT, and sends what is new in the output. Returns 1 if REPORT may go to the server, or
 * 0. */
int check_attempt(struct attempt_check *check, struct report *report, struct error *err);

#endif
