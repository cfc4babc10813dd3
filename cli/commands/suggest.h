/* What only the server knows, for a shell to complete: jobs, clusters, members and webhooks. */
#ifndef CLI_COMMANDS_SUGGEST_H
#define CLI_COMMANDS_SUGGEST_H

#include "berth/cmdline/command.h"

/* With no login or no answer there are none. */
struct suggestions suggest(struct arena *arena, const struct completion_slot *slot);

#endif
