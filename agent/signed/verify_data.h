/* A job's signature covers the names and versions of its data sets. An agent with `signers` also
 * needs a signature of what those versions are, which their owner made when they pushed or added
 * them. Without `signers`, both checks pass. */
#ifndef AGENT_SIGNED_VERIFY_DATA_H
#define AGENT_SIGNED_VERIFY_DATA_H

#include "config/agent.h"

/* For a version that is to be copied here. A tree that another agent listed has no signature. */
int verify_data_tree(struct arena *arena, const struct agent *agent,
                     const struct data_version *version, struct error *err);

/* For a place of the set REFERENCE, which must be on this cluster. */
int verify_data_place(struct arena *arena, const struct agent *agent, const char *reference,
                      const struct data_place *place, struct error *err);

#endif
