/* The ways to place the lab's work. Each simulates a whole workload. */
#ifndef BENCH_POLICIES_H
#define BENCH_POLICIES_H

#include "world.h"

#define SURVEY_AGE 30 /* of the picture that Berth places by */
#define HAND_OVER 3   /* for any order to take effect: a submission, a withdrawal or a permit */

/* Everything goes to one cluster: whichever turns out best for this workload. */
struct tally run_best_single(const struct workload *load);

/* Every task queues everywhere at once. The others leave the instant that the last one starts. */
struct tally run_bound(const struct workload *load);

struct setup {
    int64_t max_queued; /* in each agent's profile */
    int64_t race;       /* as each job's --race; 0 for the default */
    bool asks_always;   /* placement about every waiting job in every round, which is slow */
};

/* The server's own placement and state machine, with simulated agents. */
struct tally run_berth(const struct workload *load, const struct setup *setup);

#endif
