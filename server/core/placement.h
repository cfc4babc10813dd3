/* Placement: a pure function that ranks every offer for a job, with a reason for each. */
#ifndef SERVER_CORE_PLACEMENT_H
#define SERVER_CORE_PLACEMENT_H

#include "core/lab.h"
#include "core/machine.h"

struct choice {
    struct choice_view view;
    const struct site *site;       /* NULL if the answer is for the whole cluster */
    struct allocation *allocation; /* NULL if unmetered */
    int64_t hourly_price;
    double keys[6]; /* it ranks by the first that differs; lower is better */
};

struct choices {
    LIST_OF(struct choice);
};

/* The best first. Every cluster that the job allows has at least one entry. */
struct choices placement_rank(struct arena *arena, const struct lab *lab, const struct job *job);

/* Fails, with each cluster's reason, if no offer could ever take the job. */
int placement_check(struct arena *arena, struct choices choices, struct error *err);

/* What should happen next to a job that has not started, if anything. TOKEN is for the attempt
 * that it may make. A placement is taken off the lab's free GPUs and credit. */
bool placement_decide(struct arena *arena, struct lab *lab, const struct job *job,
                      const char *token, struct event *event);

#endif
