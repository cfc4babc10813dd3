/* The profiles of known sites, from deploy/sites/. */
#ifndef AGENT_PROFILE_PRESETS_H
#define AGENT_PROFILE_PRESETS_H

#include "berth/base/units.h"

/* Looks up a preset by its name. OUT is a const char *, and gets the preset's YAML. */
parse_fn parse_preset;

/* A preset has {account} where the user's own account or project goes. If ACCOUNT is NULL,
 * preset_fill() turns those lines into comments. */
bool preset_wants_account(const char *preset);
const char *preset_fill(struct arena *arena, const char *preset, const char *account);

#endif
