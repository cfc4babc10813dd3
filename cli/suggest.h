/* What only the server knows, for a shell to complete: jobs, clusters, members and webhooks. */
#ifndef CLI_SUGGEST_H
#define CLI_SUGGEST_H

#include "berth/command.h"

/* With no login or no answer there are none. */
struct suggestions suggest(struct arena *arena, const struct blank *blank);

#endif
