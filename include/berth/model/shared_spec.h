/* The credentials in a spec, and the copy without them that the lab may see. Pure. */
#ifndef BERTH_MODEL_SHARED_SPEC_H
#define BERTH_MODEL_SHARED_SPEC_H

#include "berth/model/spec.h"

/* Takes out the variables that are credentials, and returns them as NAME=VALUE. The agent gives
 * them to the job as it does secrets, so that they are in no batch script. */
struct texts spec_take_credentials(struct arena *arena, struct spec *spec);

/* The same, and lists them among the secrets instead, by name. */
struct texts spec_hide_variables(struct arena *arena, struct spec *spec);

/* Does that, drops the key to its credential files, and masks the credentials that are written out
 * in its script, command, options and sweeps. Among those are the values of its SECRETS, as
 * NAME=VALUE. Returns whether it had any credential. */
bool spec_make_shared(struct arena *arena, struct spec *spec, struct texts secrets);

/* The credentials that are written out anywhere in it. */
struct texts spec_literal_credentials(struct arena *arena, const struct spec *spec);

#endif
