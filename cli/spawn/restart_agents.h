/* Every command of the CLI first restarts the user's dead agents on this host. */
#ifndef CLI_SPAWN_RESTART_AGENTS_H
#define CLI_SPAWN_RESTART_AGENTS_H

/* Starts those of this account's agents that have died on this host, and does not wait for them.
 * The agents get none of this process's environment, files or terminal. */
void restart_dead_agents(void);

#endif
