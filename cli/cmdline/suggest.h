/* Shell completion of what only the server knows: jobs, clusters, members and webhooks. */
#ifndef CLI_CMDLINE_SUGGEST_H
#define CLI_CMDLINE_SUGGEST_H

#include "berth/cmdline/command.h"

/* Returns no suggestions if the user is not logged in or the server does not answer. */
struct suggestions suggest(struct arena *arena, const struct completion_slot *slot);

#endif
