/* For a profile with `signers`: holds an order against what was signed, and against the profile.
 * The server is trusted with nothing that could change what runs. A refusal is ERROR_REFUSED. */
#ifndef AGENT_SIGNED_VERIFY_H
#define AGENT_SIGNED_VERIFY_H

#include "berth/model/signing.h"
#include "config/agent.h"

/* What one staging of an attempt may run. Its permit is checked against this, since orders can
 * change. It is kept in the agent's record of the attempt. */
struct verified_order {
    const char *id; /* our own, since a server can repeat a token; NULL if there is no warrant */
    const char *key, *nonce;
    int64_t signed_ms;
    int64_t runs;       /* of each task */
    int64_t pack, task; /* as it was staged */
};

extern const struct schema verified_order_schema;

/* Gives the spec only if a key of the profile signed it. */
int verified_order_read(struct arena *arena, const struct agent *agent,
                        const struct signed_job *job, struct spec *spec, struct error *err);

struct verify_input {
    const struct order *order;
    const struct spec *spec; /* from verified_order_read() */
    const struct job_signature *signature;
    const struct secrets *secrets;
    const struct survey *survey; /* our own last one */
};

int verified_order_issue(struct arena *arena, const struct agent *agent,
                         struct verify_input verify_input, struct verified_order *verified_order,
                         struct error *err);

/* Counts a run of each task that the order's permit is for, durably. SPEC is needed only for a
 * group's place. Doing it again counts nothing more. */
int verified_order_spend(struct arena *arena, const struct agent *agent,
                         const struct verified_order *verified_order, const struct order *order,
                         const struct spec *spec, const char *folder, struct error *err);

#endif
