/* Writes an attempt's permit, the file that its wrapper waits for. The permit can come long after
 * the attempt was staged, when the attempt wins a race. A pooled attempt (order->pack > 0) takes
 * its tasks from a group's pool. It learns which they are only with the permit, and each of its
 * seats gets a task.sh. */
#ifndef AGENT_ATTEMPT_PERMIT_H
#define AGENT_ATTEMPT_PERMIT_H

#include "berth/batch/render.h"
#include "signed/verify.h"

/* Staging saves a pooled attempt's spec and order in these files, for writing task.sh later. */
#define SPEC_FILE "spec.json"
#define ORDER_FILE "order.json"

/* Describes the batch script for an order. SPEC is the job's or the group's as it was sent; TASK is
 * an index into its series, or NONE. The nonce is left to the caller. */
int batch_for(struct arena *arena, const struct agent *agent, const struct order *order,
              const struct spec *spec, int64_t task, struct batch *batch, struct error *err);

/* Writes the permit into FOLDER, if the order grants it and it is not there yet. Also marks the
 * tasks of a pack that are to stop. ERROR_REFUSED means that the attempt can never have its
 * permit. */
int permit_deliver(struct arena *arena, const struct agent *agent, const struct order *order,
                   const struct verified_order *verified_order, const char *folder,
                   struct error *err);

/* How many tasks a pack has started with. If ORDER is from before the pack got its tasks, the count
 * comes from the permit file. */
size_t permit_seats(struct arena *arena, const struct order *order, const char *folder);

#endif
