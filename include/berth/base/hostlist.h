/* Lists of nodes as Slurm writes them: "gpu[01-04,07],login1". */
#ifndef BERTH_BASE_HOSTLIST_H
#define BERTH_BASE_HOSTLIST_H

#include "berth/base/text.h"

#define LIMIT_HOSTS 10000 /* in one list */

/* Lists each host that TEXT names. Returns false if TEXT is malformed, or names more than
 * LIMIT_HOSTS. */
bool hostlist_expand(struct arena *arena, const char *text, struct texts *hosts);

/* Adds HOST to RANGES. Each item of RANGES is a host's name, or has one range at its end:
 * "gpu[01-04]". Only the last item is extended, so add hosts in rising order to keep the list
 * short. */
void host_ranges_add(struct arena *arena, struct texts *ranges, const char *host);
bool host_ranges_have(struct texts ranges, const char *host);

#endif
