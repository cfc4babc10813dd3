/* The certificate that a running server shows, and its replacement without a restart. */
#ifndef SERVER_HTTP_CERTIFICATE_H
#define SERVER_HTTP_CERTIFICATE_H

#include "berth/base/crypto.h"
#include "http/transport.h"

struct certificate_source {
    const char *chain_path, *key_path; /* --cert and --key; NULL to use the lab's own authority */
    const char *dir;                   /* the server's folder, which has that authority */
    struct texts hosts;                /* the names that the lab's authority is to certify */
};

struct own_certificate {
    struct certificate_source source;
    struct tls_identity identity;        /* the first; only its authority lasts */
    char keys_digest[DIGEST_LENGTH + 1]; /* the digest of their files */
    int64_t renew_at;
    struct error last_error;
};

int certificate_load(struct arena *arena, struct certificate_source source,
                     struct own_certificate *certificate, struct error *err);

/* Takes up a key that was replaced, and replaces one that was removed or has grown old. */
void certificate_tend(struct own_certificate *certificate, struct transport *transport);

#endif
