/* Gets an agent running on the programs that this process is of. */
#ifndef AGENT_SETUP_START_H
#define AGENT_SETUP_START_H

#include "config/agent.h"

struct start {
    const struct agent *agent;
    struct texts online_hosts; /* as in struct setup_cluster */

    /* start_agent() sets these. */
    bool wants_cron;         /* `setup` has not run the agent on this host before */
    int64_t online_within_s; /* as in struct setup_message */
};

/* Starts or restarts the agent on this host, unless it is well here or is run somewhere else. If
 * the new programs do not start, the old ones are started again. */
int start_agent(struct arena *arena, struct start *start, struct error *err);

/* Has cron start the agent again after a reboot, or else says what the user can do. */
void start_from_cron(struct arena *arena, const struct agent *agent);

#endif
