/* The environment of the login from which the agent was first started, saved in environment.json.
 * `berth`, cron, systemd and a scheduler job restart the agent without that login. */
#ifndef AGENT_DAEMON_SAVED_ENV_H
#define AGENT_DAEMON_SAVED_ENV_H

#include "config/agent.h"

/* Saves the umask and only those variables that the agent uses, and adds the agent to the account's
 * registry. The agent can run without either, so a failure is only a warning. */
void saved_env_save(struct arena *arena, const struct agent *agent);

/* Replaces this process's whole environment, and its umask, with the saved ones. */
int saved_env_restore(struct arena *arena, const struct agent *agent, struct error *err);

/* Restores only what is needed to reach the server: SSL_CERT_FILE if it is not set, and the proxy
 * variables if none is set. */
void saved_env_restore_proxy(struct arena *arena, const struct agent *agent);

#endif
