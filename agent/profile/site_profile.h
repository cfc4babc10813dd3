/* The part of a profile that describes the site, and not its owner. An agent publishes that part,
 * and `berth connect` offers it to the next member on the same cluster.
 *
 * What is published comes back through the server, so nothing in it is trusted: the same rules are
 * applied again before it is shown. The result has only the site's keys; no credential, no paying
 * account, and no character that a terminal or YAML would act on. */
#ifndef AGENT_PROFILE_SITE_PROFILE_H
#define AGENT_PROFILE_SITE_PROFILE_H

#include "config/profile.h"

/* Gives the part of the profile YAML that may be published. */
int site_profile_extract(struct arena *arena, const char *yaml, const char **published,
                         struct error *err);

/* The keys that the PUBLISHED profiles add to OWN, which has only a scheduler, its variables, and
 * perhaps an account to pay on the offers that are listed. Returns "" if there are none. The first
 * profile that has a key, an environment or a data set gives it. Data that this Unix account cannot
 * read is left out. */
const char *site_profile_merge(struct arena *arena, struct texts published,
                               const struct profile *own);

#endif
