/* Reads the records that sampler.sh keeps of a job's GPUs: their use, which goes to the server as
 * it changes, and their models, which the agent keeps. */
#ifndef AGENT_ATTEMPT_GPU_RECORDS_H
#define AGENT_ATTEMPT_GPU_RECORDS_H

#include "berth/net/client.h"
#include "config/learned_gpus.h"

/* Sends the GPU record of each of a seat's RUNS that was written after *SENT_MS, and advances
 * *SENT_MS; start at 0. Fails only if the server is out of reach. A record that cannot be read, or
 * that the server refuses, is skipped. */
int gpu_records_send(struct arena *arena, struct client *client, const char *attempt_id,
                     int64_t seat, const char *folder, size_t runs, int64_t *sent_ms,
                     struct error *err);

/* The devices that the sampler of RUN has found, without their offer. None until it has written
 * them. */
struct learned_gpus gpu_records_devices(struct arena *arena, const char *folder,
                                        const struct run *run);

/* Saves DEVICES under their offer, which is one of those that ORDER allows. If the SURVEY does not
 * show which offer that is, nothing is saved. */
int gpu_records_learn(struct arena *arena, const struct agent *agent, const struct order *order,
                      const struct survey *survey, struct learned_gpus devices, struct error *err);

#endif
