/* Works out what a job's folder will have, and brings all of that to this cluster. */
#ifndef AGENT_FILES_GATHER_H
#define AGENT_FILES_GATHER_H

#include "berth/model/spec.h"
#include "berth/net/client.h"
#include "berth/wire/protocol.h"
#include "config/agent.h"
#include "files/merge.h"

/* What a job's folder and its $BERTH_INPUTS will have, and where each file comes from. */
struct plan {
    const struct agent *agent;
    struct inputs inputs;
    struct layers layers;
    struct merged merged; /* empty for a job that runs in an existing folder */
    bool was_cached;      /* nothing had to be downloaded */
};

/* Fills PLAN, and downloads into the cache the pieces that the plan needs. A call works on a large
 * transfer for only a few seconds. Until the transfer is complete the error is ERROR_BUSY, and says
 * how far it has got. ERROR_REFUSED is for files that cannot be had. */
int gather_files(struct arena *arena, const struct agent *agent, struct client *client,
                 const struct order *order, const struct spec *spec, struct plan *plan,
                 struct error *err);

#endif
