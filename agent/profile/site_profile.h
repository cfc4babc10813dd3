/* The part of a profile that describes the site, and not its owner. An agent publishes that part,
 * and `berth connect` offers it to the next member on the same cluster.
 *
 * What is published comes back through the server, so nothing in it is trusted: the same rules are
 * applied again before it is shown. The result has only the site's keys; no credential, no paying
 * account, and no character that a terminal or YAML would act on. */
#ifndef AGENT_PROFILE_SITE_PROFILE_H
#define AGENT_PROFILE_SITE_PROFILE_H

#include "berth/base/text.h"

/* Gives the part of the profile YAML that may be published. */
int site_profile_extract(struct arena *arena, const char *yaml, const char **published,
                         struct error *err);

/* The keys of a new profile for SCHEDULER, from the PUBLISHED ones; "" if they have nothing to add.
 * The first that has a key, an environment or a data set gives it. Data that this Unix account
 * cannot read is left out. ACCOUNT, which may be NULL, pays on the offers that are listed. */
const char *site_profile_merge(struct arena *arena, struct texts published, const char *scheduler,
                               const char *account);

#endif
