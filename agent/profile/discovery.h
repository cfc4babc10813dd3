/* DIR/discovered.json: what the scheduler last said that this account may use. It is kept so that
 * an agent starts at once, and with its offers, even while the scheduler is down. */
#ifndef AGENT_PROFILE_DISCOVERY_H
#define AGENT_PROFILE_DISCOVERY_H

#include "config/agent.h"

/* Asks the scheduler of the agent's profile, and saves its answer for the next loading of the
 * profile. Returns 1, with the cause in ERR, if it had to do without a part of it. */
int discovery_renew(struct arena *arena, const struct agent *agent, struct error *err);

/* Whether the agent's profile goes by no discovery, or by an old one. */
bool discovery_is_due(const struct agent *agent);

/* Whether the profile goes by a partial discovery, whose trouble is new and may well pass. */
bool discovery_may_complete(const struct profile *profile);

/* Completes the agent's profile, which was read from YAML, by the saved discovery. */
int discovery_apply(struct arena *arena, struct agent *agent, const char *yaml, struct error *err);

#endif
