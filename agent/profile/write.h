/* Writes the text of agent.yaml. */
#ifndef AGENT_PROFILE_WRITE_H
#define AGENT_PROFILE_WRITE_H

#include "config/profile.h"

/* A new profile with the settings given to `join`, and a comment on every key. Unless PRESET is
 * NULL, the scheduler and the offers are copied from that preset's text. */
const char *profile_write(struct arena *arena, const struct profile *profile, const char *preset);

/* The offers in YAML, as the key `offers` of a profile. */
const char *profile_write_offers(struct arena *arena, struct offers offers);

/* Updates a profile that an older `join` wrote. Returns the pointer YAML if nothing has to
 * change. */
const char *profile_migrate(struct arena *arena, const char *yaml);

#endif
