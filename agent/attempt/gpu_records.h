/* Reads the records that sampler.sh keeps of a job's GPUs: their use, which goes to the server as
 * it changes, and their models, which the agent keeps. */
#ifndef AGENT_ATTEMPT_GPU_RECORDS_H
#define AGENT_ATTEMPT_GPU_RECORDS_H

#include "berth/net/client.h"
#include "config/learned_gpus.h"

/* Sends those of a seat's RUNS that were written after SENT_MS, and advances that; start at 0.
 * Fails only if the server is out of reach: one that cannot be read, or is refused, is done
 * without.
 */
int gpu_records_send(struct arena *arena, struct client *client, const char *attempt_id,
                     int64_t seat, const char *folder, size_t runs, int64_t *sent_ms,
                     struct error *err);

/* The devices that RUN has found, without their offer. None if it has not told, or not yet. */
struct learned_gpus gpu_records_devices(struct arena *arena, const char *folder,
                                        const struct run *run);

/* Keeps DEVICES under the offer that they belong to, of those that ORDER could get. If the SURVEY
 * does not show which that is, nothing is kept. */
int gpu_records_learn(struct arena *arena, const struct agent *agent, const struct order *order,
                      const struct survey *survey, struct learned_gpus devices, struct error *err);

#endif
