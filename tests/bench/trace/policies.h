/* The ways to place the lab's work. Each simulates a whole workload. */
#ifndef BENCH_POLICIES_H
#define BENCH_POLICIES_H

#include "world.h"

#define SURVEY_AGE 30 /* of the survey that Berth places by */
#define HAND_OVER 3   /* for any order to take effect: a submission, a withdrawal or a permit */

/* Everything goes to one cluster: whichever turns out best for this workload. */
struct totals run_best_single(const struct workload *load);

/* The bound: every task queues on every cluster at once. The spare queue entries leave the instant
 * that the last task starts. */
struct totals run_bound(const struct workload *load);

struct setup {
    int64_t max_queued; /* in each agent's profile */
    int64_t race;       /* as each job's --race; 0 for the default */
    bool asks_always;   /* ask placement about every waiting job in every round, which is slow */
};

/* The server's own placement and state machine, with simulated agents. */
struct totals run_berth(const struct workload *load, const struct setup *setup);

#endif
