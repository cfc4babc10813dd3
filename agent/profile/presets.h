/* The profiles of known sites, from deploy/sites/. */
#ifndef AGENT_PROFILE_PRESETS_H
#define AGENT_PROFILE_PRESETS_H

#include "berth/base/units.h"

/* Into a const char *: the preset's text. */
parse_fn parse_preset;

/* A preset writes {account} where the user's own account or project goes. Without one, those lines
 * become comments. */
bool preset_wants_account(const char *preset);
const char *preset_fill(struct arena *arena, const char *preset, const char *account);

#endif
