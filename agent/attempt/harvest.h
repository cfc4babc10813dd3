/* Chooses the files of a job's folder that go back to the server. */
#ifndef AGENT_ATTEMPT_HARVEST_H
#define AGENT_ATTEMPT_HARVEST_H

#include "berth/archive.h"
#include "berth/protocol.h"

/* FOLDER is the attempt's. Only plain files are taken and no link is followed, so nothing comes
 * from outside the job's folder. Fills in the haul's counts, and what was left out.
 *
 * The small new files are those that the job wrote, less hidden ones and Python's caches. They are
 * not taken from a folder of the user's own, where anyone may have written them. */
int harvest(struct arena *arena, const char *folder, const struct fetch_order *order,
            struct members *members, struct haul *haul, struct error *err);

#endif
