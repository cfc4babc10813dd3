/* Whether a job's resources fit an offer's nodes: at all, and now. */
#ifndef SERVER_CORE_PLACEMENT_FIT_H
#define SERVER_CORE_PLACEMENT_FIT_H

#include "berth/model/offer.h"
#include "berth/model/spec.h"

/* Returns NULL, or why the offer's GPUs will not do. */
const char *fit_gpus(struct arena *arena, const struct offer *offer, const struct resources *asked);

/* Turns resources into a shape for this offer. Returns NULL, or why the job could never run
 * there. */
const char *fit_shape(struct arena *arena, const struct survey *survey, const struct offer *offer,
                      const struct resources *resources, const struct header_lines *lines,
                      struct shape *shape);

/* How many nodes are large enough for the shape. */
int64_t fit_count(struct node_list nodes, const struct offer *offer, const struct shape *shape);

/* Whether the shape's GPUs, CPUs and memory are free on the same nodes, for all of its time. */
bool fit_now(struct node_list nodes, const struct offer *offer, const struct shape *shape);

/* If the shape fits now, takes what it would use off what NODES have free, and returns true. */
bool fit_take(struct arena *arena, struct node_list *nodes, const struct offer *offer,
              const struct shape *shape);

/* The most GPUs, CPUs and memory that any of the offer's nodes has. */
struct nodes fit_largest(struct node_list nodes, const struct offer *offer);

/* The sums over the offer's nodes. `count` is the number of nodes. */
struct nodes fit_totals(struct node_list nodes, const struct offer *offer);

#endif
