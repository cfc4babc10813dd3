/* Chooses a new agent's work folder, which the compute nodes must see. */
#ifndef AGENT_SETUP_WORK_DIR_H
#define AGENT_SETUP_WORK_DIR_H

#include "setup/folders.h"

/* A folder for CLUSTER in the site's space for jobs, that none of the OTHERS uses. Where no such
 * space can be trusted, it is in the AGENT's own folder. Nothing is made. */
const char *work_dir_choose(struct arena *arena, const struct agent *agent, const char *cluster,
                            struct agents others);

#endif
