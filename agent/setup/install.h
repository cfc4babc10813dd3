/* Makes the programs that this process is of an agent's own; see daemon/programs.h. */
#ifndef AGENT_SETUP_INSTALL_H
#define AGENT_SETUP_INSTALL_H

#include "config/agent.h"

/* Moves the agent's link to these programs, which upgrades every running copy of the agent. */
int install_link(struct arena *arena, const struct agent *agent, struct error *err);

/* Links `berth` and `berth-agent` into ~/.local/bin, unless others of those names are there.
 * Trouble is only a warning. */
void install_commands(struct arena *arena, const struct agent *agent);

/* Removes the programs that no agent of this account has, or had before its last upgrade. */
void install_tidy(struct arena *arena);

#endif
