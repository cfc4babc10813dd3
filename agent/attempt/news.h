/* The one folder in which all wrappers tell their agent that they have written a record: each makes
 * an empty file that is named by its attempt's id (agent/wrapper/records.sh). The agent then need
 * not look in every attempt's folder. News is only a hint, and may be lost, as on a full disk. */
#ifndef AGENT_ATTEMPT_NEWS_H
#define AGENT_ATTEMPT_NEWS_H

#include "config/agent.h"

/* Each agent has a folder of its own, since agents may share a work_dir. */
const char *news_folder(struct arena *arena, const struct agent *agent);

/* Gives the ids of attempts that have news, and removes that news, so read their records only
 * afterwards. Returns false if news may have been lost, since the folder had to be made. */
bool news_take(struct arena *arena, const char *folder, struct texts *attempt_ids);

#endif
