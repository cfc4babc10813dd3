/* What an attempt may run. Its permit can come long after it was staged, when it wins a race. A
 * group's place then also learns its tasks: each seat gets a task.sh. */
#ifndef AGENT_ATTEMPT_PERMIT_H
#define AGENT_ATTEMPT_PERMIT_H

#include "berth/batch/render.h"
#include "signed/verify.h"

/* Where staging leaves a place's spec and order for that. */
#define SPEC_FILE "spec.json"
#define ORDER_FILE "order.json"

/* The batch of an order. SPEC is the job's or the group's as it was sent; TASK is a place in its
 * series, or NONE. The nonce is left to the caller. */
int batch_for(struct arena *arena, const struct agent *agent, const struct order *order,
              const struct spec *spec, int64_t task, struct batch *batch, struct error *err);

/* Writes the permit into FOLDER if the order has it and the folder has not; and marks the tasks of
 * a pack that are to stop. ERROR_REFUSED if it never will. */
int permit_deliver(struct arena *arena, const struct agent *agent, const struct order *order,
                   const struct verified_order *verified_order, const char *folder,
                   struct error *err);

/* How many tasks a pack has started with. Its permit knows, where the order is older than that. */
size_t permit_seats(struct arena *arena, const struct order *order, const char *folder);

#endif
