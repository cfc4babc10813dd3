/* Removes what old attempts left under work_dir. */
#ifndef AGENT_ATTEMPT_TIDY_H
#define AGENT_ATTEMPT_TIDY_H

#include "config/agent.h"

/* A folder goes once its gate is closed and it has not been used for the profile's `keep`. A closed
 * gate goes after that and a year, by when no late duplicate can still be queued. Whatever
 * `keep` says, the secrets of an attempt that the agent no longer follows are erased. */
void tidy_work_dir(const struct agent *agent);

/* Erases the secrets of all the seats of an attempt's FOLDER. */
void tidy_secrets(struct arena *arena, const char *folder);

#endif
