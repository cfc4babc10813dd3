/* Signed jobs: a member's Ed25519 key vouches for one submission. docs/credentials.md has the
 * rules. */
#ifndef BERTH_MODEL_SIGNING_H
#define BERTH_MODEL_SIGNING_H

#include "berth/base/clock.h"
#include "berth/model/spec.h"

#define SIGNATURE_HEADER "Berth-Signature" /* a struct job_signature, as JSON in base64 */
#define SIGNING_KEY_FILE "signing.key"

#define NONCE_LENGTH 32
#define SIGNATURE_LIFETIME_MS (180 * DAY_MS)
#define SIGNATURE_SKEW_MS DAY_MS /* how far the signer's clock may be ahead */

/* `value` is the signature itself. It covers `nonce`, `signed_ms`, `secrets`, `from` and the spec's
 * exact bytes, which include the digest of the job's files. */
struct job_signature {
    const char *key;   /* "ed25519-" and 32 bytes in base64; NULL if the job is not signed */
    const char *nonce; /* random; an agent counts the runs of this submission by it */
    int64_t signed_ms;
    const char *secrets; /* secrets_digest(); NULL without secrets */
    const char *from;    /* with --from, the nonce of the job in whose folder it runs */
    const char *value;
};

struct signed_job {
    struct bytes spec;
    struct job_signature signature;
};

extern const struct schema job_signature_schema, signed_job_schema;

struct signer {
    const char *key; /* the public key */
    struct evp_pkey_st *pair;
};

/* A new private key, in PEM. */
const char *signer_generate(struct arena *arena);

/* Reads a private key. The arena owns the key pair. */
int signer_read(struct arena *arena, struct bytes pem, struct signer *signer, struct error *err);

/* The same, from a file, which it first makes private if others could read it. */
int signer_read_file(struct arena *arena, const char *path, struct signer *signer,
                     struct error *err);

/* Fills in the signature's key and value. */
void signer_sign(struct arena *arena, const struct signer *signer, struct signed_job *job);

/* Checks that the job's signature was made with the key that it names. The caller decides whether
 * to trust that key, and checks the signature's age. */
int signature_verify(struct arena *arena, const struct signed_job *job, struct error *err);

/* The same for any TEXT, whose first line must say what kind of statement it is. SIGNER is a public
 * key, and a signature is in base64. */
const char *signer_sign_text(struct arena *arena, const struct signer *signer, const char *text);
int signature_verify_text(struct arena *arena, const char *signer, const char *signature,
                          const char *text, struct error *err);

/* ERROR_REFUSED if the signature has expired, or is dated too far ahead. */
int signature_check_age(struct arena *arena, int64_t signed_ms, int64_t now, struct error *err);

/* The digest of a job's secrets that its signature covers, or NULL if there are no secrets. The lab
 * can read a signature, even after the secrets are erased. So that nobody can test guesses against
 * the digest, it includes a salt that is erased with the secrets. */
const char *secrets_digest(struct arena *arena, const struct secrets *secrets);

parse_fn parse_signing_key;  /* a public key, into a const char * */
parse_fn parse_signing_keys; /* adds a public key to a struct texts */

#endif
