/* Random ids, digests, base64 and certificates' fingerprints, from OpenSSL. */
#ifndef BERTH_BASE_CRYPTO_H
#define BERTH_BASE_CRYPTO_H

#include "berth/base/buf.h"

#define DIGEST_LENGTH 64 /* SHA-256, in hexadecimal */

/* LENGTH random hexadecimal digits. */
const char *random_hex(struct arena *arena, size_t length);

bool is_hex(const char *text, size_t length);

const char *digest_of(struct arena *arena, struct bytes data);

/* A digest of data that comes in pieces. The arena owns it. */
struct digest *digest_begin(struct arena *arena);
void digest_add(struct digest *digest, struct bytes data);
const char *digest_end(struct arena *arena, struct digest *digest);

const char *base64_encode(struct arena *arena, struct bytes data);
bool base64_decode(struct arena *arena, const char *text, struct bytes *data);

/* certificate_read() takes the last certificate in a PEM text, writes that certificate alone into
 * `pem`, and computes its fingerprint. A caller that checks the fingerprint, and then trusts only
 * `pem`, cannot be slipped a second certificate. */
struct certificate {
    const char *pem;
    const char *fingerprint;
    bool self_signed;
};
int certificate_read(struct arena *arena, struct bytes pem, struct certificate *certificate,
                     struct error *err);

#endif
