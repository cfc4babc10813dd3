/* The last few snapshots, kept in work_dir/shelf/ for the next job that has the same files. Only
 * one that is small, and was quick to unpack, is kept. */
#ifndef AGENT_ATTEMPT_SNAPSHOT_CACHE_H
#define AGENT_ATTEMPT_SNAPSHOT_CACHE_H

#include "config/agent.h"

/* Returns it open and checked, or -1 if it is not there. */
int shelf_open(struct arena *arena, const struct agent *agent, const char *digest);

/* Moves the archive at PATH there, or else removes it. */
void shelf_put(struct arena *arena, const struct agent *agent, const char *digest, const char *path,
               int64_t unpacking_ms);

const char *shelf_folder(struct arena *arena, const struct agent *agent);

#endif
