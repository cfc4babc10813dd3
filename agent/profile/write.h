/* Writes the text of agent.yaml. */
#ifndef AGENT_PROFILE_WRITE_H
#define AGENT_PROFILE_WRITE_H

#include "config/profile.h"

/* What `join` was told, with a comment on every key. Unless PRESET is NULL, the scheduler and the
 * offers are in its words. */
const char *profile_write(struct arena *arena, const struct profile *profile, const char *preset);

/* As the key `offers`. */
const char *profile_write_offers(struct arena *arena, struct offers offers);

/* A profile as today's `join` would have written it. It is YAML itself if nothing has to change. */
const char *profile_migrate(struct arena *arena, const char *yaml);

#endif
