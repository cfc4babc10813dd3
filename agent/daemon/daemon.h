/* The copy of an agent that runs in the background on this host. DIR is as for agent_locate(). */
#ifndef AGENT_DAEMON_DAEMON_H
#define AGENT_DAEMON_DAEMON_H

#include "config/agent.h"

/* Loads the agent without its profile, for commands that must work with a broken one. Returns the
 * descriptor of its lock. */
int daemon_open(struct arena *arena, const char *dir, struct agent *agent, struct error *err);

/* Starts it unless it runs, and tells the user which. */
int daemon_start(struct arena *arena, const char *dir, struct error *err);

/* Starts it again as it was, unless it runs or was stopped. */
int daemon_revive(struct arena *arena, const char *dir, struct error *err);

/* Stops it, so that nothing revives it. Returns 0 if none ran, and else 1. */
int daemon_end(struct arena *arena, const struct agent *agent, struct error *err);

/* Whether it should be running on this host. */
bool daemon_is_wanted(struct arena *arena, const struct agent *agent);
int daemon_set_wanted(struct arena *arena, const struct agent *agent, bool wanted,
                      struct error *err);

/* The last message in its log, or NULL. */
const char *daemon_last_log_message(struct arena *arena, const struct agent *agent);

#endif
