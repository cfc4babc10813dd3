/* Finds the lab's name for the cluster that `berth connect` has reached. Pure. */
#ifndef CLI_CONNECT_NAMING_H
#define CLI_CONNECT_NAMING_H

#include "berth/wire/sites.h"

/* The name that the lab's agents have for CLUSTER_ID, which may be NULL. Otherwise a name from the
 * DESTINATION, unless the lab has another cluster of that name. */
int cluster_name_find(struct arena *arena, struct site_views sites, const char *cluster_id,
                      const char *destination, const char **name, struct error *err);

#endif
