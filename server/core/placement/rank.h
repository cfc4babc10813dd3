/* Placement: pure functions that rank every offer for a party, with a reason for each
 * (rank.c), and decide where it queues (racing.c). */
#ifndef SERVER_CORE_PLACEMENT_RANK_H
#define SERVER_CORE_PLACEMENT_RANK_H

#include "core/model/lab.h"
#include "core/state/machine.h"

#define MOST_RETURNS 180 /* by one offer, which is a day of tries; then it counts as declined */

struct choice {
    struct choice_view view;
    const struct site *site;       /* NULL if the answer is for the whole cluster */
    struct allocation *allocation; /* NULL if unmetered */
    struct tariff tariff;
    int64_t hourly_price;
    bool fits;       /* whatever the credit, and whatever has been tried there */
    bool has_room;   /* it would start now, unless jobs that the site hides are ahead of it */
    double dearness; /* how many times the price of its agent's cheapest offer of that model */
    double wait_s;   /* a guess, if it would queue */
    double keys[10]; /* it ranks by the first that differs; lower is better */
};

struct choices {
    LIST_OF(struct choice);
};

/* Whether the attempt is on the choice's offer. */
bool choice_has(const struct choice *choice, const struct attempt *attempt);

/* The best first. Every cluster that the party allows has at least one entry. */
struct choices placement_rank(struct arena *arena, const struct lab *lab,
                              const struct job_set *set);

/* The reasons of the choices that stand as well as the best, grouped by cluster. */
struct texts placement_reasons(struct arena *arena, struct choices choices);

/* Fails, with each cluster's reason, if no offer could ever take the job. */
int placement_check(struct arena *arena, struct choices choices, struct error *err);

/* What should happen next to a party with jobs that have not started, if anything: apply the event
 * and ask again. TOKEN is for the attempt that it may make. A placement is taken off the lab's free
 * GPUs and credit. */
bool placement_decide(struct arena *arena, struct lab *lab, const struct job_set *set,
                      const char *attempt_id, struct event *event);

#endif
