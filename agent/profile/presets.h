/* The profiles of known sites, from deploy/sites/. */
#ifndef AGENT_PROFILE_PRESETS_H
#define AGENT_PROFILE_PRESETS_H

#include "berth/model/offer.h"

/* Looks up a preset by its name. OUT is a const char *, and gets the preset's YAML. */
parse_fn parse_preset;

/* A preset has {account} where the user's own account or project goes. If ACCOUNT is NULL,
 * preset_fill() turns those lines into comments. */
bool preset_wants_account(const char *preset);
const char *preset_fill(struct arena *arena, const char *preset, const char *account);

/* The offers of all presets, filled with ACCOUNT. */
struct offers preset_offers(struct arena *arena, const char *account);

/* The account to fill a preset with: the GIVEN one, or else the environment's, or else NULL. */
const char *preset_account(const char *given);

#endif
