#ifndef CLI_COMMANDS_REVIVE_H
#define CLI_COMMANDS_REVIVE_H

/* Starts again this account's agents that have died on this host, and does not wait for them.
 * They get none of this process's environment, files or terminal. */
void revive_agents(void);

#endif
