/* Starts and stops the agent in the background on this host. DIR is as for agent_locate(). */
#ifndef AGENT_DAEMON_DAEMON_H
#define AGENT_DAEMON_DAEMON_H

#include "config/agent.h"

/* Loads the agent without its profile, for commands that must work with a broken one. Returns the
 * descriptor of its lock. */
int daemon_open(struct arena *arena, const char *dir, struct agent *agent, struct error *err);

/* Starts the agent unless it is running, and tells the user which was the case. */
int daemon_start(struct arena *arena, const char *dir, struct error *err);

/* Restarts the agent in its saved environment, unless it is running or was stopped on purpose. */
int daemon_revive(struct arena *arena, const char *dir, struct error *err);

/* Stops the agent, so that nothing restarts it. Returns 0 if it was not running, and else 1. */
int daemon_end(struct arena *arena, const struct agent *agent, struct error *err);

/* Whether the agent should be running on this host: the file started.HOST. */
bool daemon_is_wanted(struct arena *arena, const struct agent *agent);
int daemon_set_wanted(struct arena *arena, const struct agent *agent, bool wanted,
                      struct error *err);

/* The last message in the agent's log, or NULL. */
const char *daemon_last_log_message(struct arena *arena, const struct agent *agent);

#endif
