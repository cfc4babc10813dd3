/* Loads an agent's profile: reads agent.yaml, completes it with the saved discovery, and chooses
 * the back end. */
#ifndef AGENT_PROFILE_LOAD_H
#define AGENT_PROFILE_LOAD_H

#include "config/agent.h"

/* Sets the profile, its version and the back end of an agent that agent_locate() has located. */
int agent_load_profile(struct arena *arena, struct agent *agent, struct error *err);

/* agent_locate(), agent_load_identity() and agent_load_profile() in one call. */
int agent_load(struct arena *arena, const char *dir, struct agent *agent, struct error *err);

#endif
