/* Copies the records that sampler.sh keeps of a job's GPUs to the server as they change. */
#ifndef AGENT_ATTEMPT_GPU_RECORDS_H
#define AGENT_ATTEMPT_GPU_RECORDS_H

#include "berth/net/client.h"

/* Sends those of a seat's RUNS that were written after SENT_MS, and advances that; start at 0.
 * Fails only if the server is out of reach: one that cannot be read, or is refused, is done
 * without.
 */
int gpu_records_send(struct arena *arena, struct client *client, const char *token, int64_t seat,
                     const char *folder, size_t runs, int64_t *sent_ms, struct error *err);

#endif
