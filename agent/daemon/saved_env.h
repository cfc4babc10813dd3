/* What lets an agent be started again when its owner is not there: by `berth`, cron, systemd or a
 * scheduler. None of those has the environment of the login that it was first started from. */
#ifndef AGENT_DAEMON_SAVED_ENV_H
#define AGENT_DAEMON_SAVED_ENV_H

#include "config/agent.h"

/* Saves the umask and those variables that the agent uses, and no others, and puts the agent on
 * the account's roster. It can run without that, so a failure is only a warning. */
void saved_env_save(struct arena *arena, const struct agent *agent);

/* Makes what was saved this process's whole environment. */
int saved_env_restore(struct arena *arena, const struct agent *agent, struct error *err);

/* Takes only the way to the server from it, and only if this process has been given none. */
void saved_env_restore_proxy(struct arena *arena, const struct agent *agent);

#endif
