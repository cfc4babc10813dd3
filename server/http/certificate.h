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

    /* As first loaded. After a refresh, only its `authority` is still right. */
    struct tls_identity identity;

    char keys_digest[DIGEST_LENGTH + 1]; /* of the key files in use, to notice when they change */
    int64_t renew_at;
    struct error last_error;
};

/* Loads the certificate of --cert, or else gets one from the lab's own authority. */
int certificate_load(struct arena *arena, struct certificate_source source,
                     struct own_certificate *certificate, struct error *err);

/* Call it regularly. If a key file has been replaced, the server switches to the new key. With the
 * lab's own authority, it also issues a new key and certificate if the key file was removed, or the
 * certificate is half-way to its expiry. */
void certificate_refresh(struct own_certificate *certificate, struct transport *transport);

#endif
