/* The server's key and certificate: issued by the lab's own authority, or read from files. */
#ifndef SERVER_HTTP_TLS_H
#define SERVER_HTTP_TLS_H

#include "berth/base/crypto.h"
#include "berth/base/text.h"

struct tls_identity {
    const char *chain, *key; /* in PEM */

    /* The certificate that invites pin. Empty if clients trust the system's authorities. */
    struct certificate authority;

    int64_t renew_at; /* a time; 0 if the certificate is not Berth's to renew */
};

#define TLS_KEY_FILE "server.key"

/* Gets a certificate for HOSTS from the lab's own authority in DIR. If neither DIR nor IDENTITY has
 * an authority yet, a new authority is made. The server's key is replaced when HOSTS change, when
 * it is old, and when its file is removed. Invites pin only the authority. */
int tls_from_authority(struct arena *arena, const char *dir, struct texts hosts,
                       struct tls_identity *identity, struct error *err);

/* Reads the files of --cert and --key. If the chain ends in a self-signed certificate, invites pin
 * that certificate. */
int tls_from_files(struct arena *arena, const char *chain_path, const char *key_path,
                   struct tls_identity *identity, struct error *err);

#endif
