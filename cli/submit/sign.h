/* The user's key, and what it signs. Once they have one, it signs all that they submit; but never
 * what only the server says. */
#ifndef CLI_SUBMIT_SIGN_H
#define CLI_SUBMIT_SIGN_H

#include "berth/model/signing.h"
#include "client/session.h"

struct signing {
    struct signer signer;  /* without a key, the job goes unsigned */
    const char *nonce;     /* the same for every try at one submission */
    const char *from;      /* as in a signature */
    const char *old_nonce; /* of the job that signing_resume() has found signed */
};

/* Without MAKE, a user who has no key gets a signer that has none. */
int signer_load(struct arena *arena, bool make, struct signer *signer, struct error *err);

/* If the job follows one that runs in place, ties it to that one's folder, which
 * the agent checks. */
int signing_follow(struct session *session, const struct spec *spec, struct signing *signing,
                   struct error *err);

/* For a rerun, of the SPEC that the server gave for ID. If this key signed it, it is replaced by
 * the very one that was signed. If not, the signing loses its key. */
int signing_resume(struct session *session, struct reference id, struct spec *spec,
                   struct signing *signing, struct error *err);

/* The header that signs a submission of these bytes, or NULL. */
const char *signing_header(struct arena *arena, struct signing *signing, struct bytes spec,
                           const struct secrets *secrets);

/* Where to ask how it would be placed. That shows only the key: a signature could be run. */
const char *signing_placements(struct arena *arena, const struct signing *signing);

#endif
