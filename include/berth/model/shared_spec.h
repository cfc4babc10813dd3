/* Finds the credentials in a spec, and makes the copy without them that the lab may see. No I/O. */
#ifndef BERTH_MODEL_SHARED_SPEC_H
#define BERTH_MODEL_SHARED_SPEC_H

#include "berth/model/spec.h"

/* Takes the variables that are credentials out of SPEC, and returns them as NAME=VALUE. The agent
 * passes these variables to the job in the way that it passes secrets, so they appear in no batch
 * script. */
struct texts spec_take_credentials(struct arena *arena, struct spec *spec);

/* As spec_take_credentials(), and adds the variables' names to the spec's secrets. */
struct texts spec_hide_variables(struct arena *arena, struct spec *spec);

/* Turns SPEC into the lab's copy. Calls spec_hide_variables(), drops the key to the credential
 * files, and masks the credentials that are written out in the script, command, options and sweeps.
 * The values of SECRETS, given as NAME=VALUE, are masked too. Returns whether the spec had any
 * credential. */
bool spec_make_shared(struct arena *arena, struct spec *spec, struct texts secrets);

/* The credentials that are written out anywhere in SPEC. */
struct texts spec_literal_credentials(struct arena *arena, const struct spec *spec);

#endif
