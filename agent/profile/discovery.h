/* Discovery: asking the scheduler what this account may use. The answer is saved in
 * DIR/discovered.json, so that an agent starts at once and has its offers even while the scheduler
 * is down. Loading a profile merges the saved answer with the owner's settings.
 *
 * The GPUs that jobs have found (config/learned_gpus.h) are merged in too. The result is a
 * struct agent that never changes: when one of those files changes, the profile loop makes a new
 * one. In each survey interval, the back end's survey adds what is free. */
#ifndef AGENT_PROFILE_DISCOVERY_H
#define AGENT_PROFILE_DISCOVERY_H

#include "config/agent.h"

/* Asks the scheduler, and saves its answer for the next time that the profile is loaded. Returns 1,
 * with the cause in ERR, if the answer is partial. */
int discovery_renew(struct arena *arena, const struct agent *agent, struct error *err);

/* The saved cluster_id, or NULL. It needs no profile. */
const char *discovery_cluster_id(struct arena *arena, const struct agent *agent);

/* Whether the loaded profile has no discovery, or one that is old enough to be repeated. */
bool discovery_is_due(const struct agent *agent);

/* Whether discovery has been partial for less than an hour, so that the next may well be
 * complete. */
bool discovery_may_complete(const struct profile *profile);

/* Completes the agent's profile with the saved discovery. YAML is the text that the profile was
 * read from; it is read again to apply `adjust` to the discovered offers. */
int discovery_apply(struct arena *arena, struct agent *agent, const char *yaml, struct error *err);

#endif
