/* Signing jobs with the user's key. Once a user has a key, the CLI signs every job that they
 * submit. But it signs a spec that came from the server only if the same key had signed that spec
 * before. */
#ifndef CLI_SUBMIT_SIGN_H
#define CLI_SUBMIT_SIGN_H

#include "berth/model/signing.h"
#include "client/session.h"

struct signing {
    struct signer signer;  /* without a key, the job goes unsigned */
    const char *nonce;     /* the same for every try at one submission */
    const char *from;      /* the nonce of the job whose folder this job shares; or NULL */
    const char *old_nonce; /* the earlier job's nonce, if signing_resume() verified it */
};

/* Loads the user's key. If there is none, MAKE creates one; without MAKE, the signer has no key. */
int signer_load(struct arena *arena, bool make, struct signer *signer, struct error *err);

/* If the job comes after a signed job that runs in a folder of the user's own (--here or --chdir),
 * sets the signing's `from` to that earlier job's nonce. The agent checks the nonce before it runs
 * the new job in the same folder. */
int signing_follow(struct session *session, const struct spec *spec, struct signing *signing,
                   struct error *err);

/* For a rerun, where SPEC is what the server gave for the job ID. If the user's key signed that
 * job, SPEC is replaced by the exact spec that was signed. If not, the new job goes unsigned. */
int signing_resume(struct session *session, struct reference id, struct spec *spec,
                   struct signing *signing, struct error *err);

/* The HTTP header that signs a submission of these bytes; NULL without a key. */
const char *signing_header(struct arena *arena, struct signing *signing, struct bytes spec,
                           const struct secrets *secrets);

/* The path of the route that says where a job would be placed. The path carries the public key and
 * no signature, since a server that had a signature could run the job. */
const char *signing_placements_path(struct arena *arena, const struct signing *signing);

#endif
