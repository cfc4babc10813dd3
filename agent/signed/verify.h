/* For a profile with `signers`: checks an order against the signed job, and against the profile.
 * The server is trusted with nothing that could change what runs. A refusal is ERROR_REFUSED. */
#ifndef AGENT_SIGNED_VERIFY_H
#define AGENT_SIGNED_VERIFY_H

#include "berth/model/signing.h"
#include "config/agent.h"

/* What was verified when an attempt was staged. The attempt's permit is checked against this later,
 * since orders can change. It is saved with the agent's record of the attempt. */
struct verified_order {
    /* Random, since a server could repeat an attempt id. NULL if the job was not verified. */
    const char *id;
    const char *key, *nonce;
    int64_t signed_ms;
    int64_t runs;       /* how many runs each task may have */
    int64_t pack, task; /* as it was staged */
};

extern const struct schema verified_order_schema;

/* Gives the spec only if a key of the profile signed it. */
int verify_spec(struct arena *arena, const struct agent *agent, const struct signed_job *job,
                struct spec *spec, struct error *err);

struct verify_input {
    const struct order *order;
    const struct spec *spec; /* from verify_spec() */
    const struct job_signature *signature;
    const struct secrets *secrets;
    const struct survey *survey; /* the last survey that this agent took */
};

/* Checks the order, and fills VERIFIED_ORDER. */
int verify_order(struct arena *arena, const struct agent *agent, struct verify_input verify_input,
                 struct verified_order *verified_order, struct error *err);

/* Counts a run of each task that the order's permit is for, durably. SPEC is needed only for a
 * pooled attempt. A second call counts nothing more. */
int verified_order_count_runs(struct arena *arena, const struct agent *agent,
                              const struct verified_order *verified_order,
                              const struct order *order, const struct spec *spec,
                              const char *folder, struct error *err);

#endif
