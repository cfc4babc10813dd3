/* The server's certificate. */
#ifndef SERVER_HTTP_TLS_H
#define SERVER_HTTP_TLS_H

#include "berth/base/crypto.h"
#include "berth/base/text.h"

struct tls_identity {
    const char *chain, *key;      /* in PEM */
    struct certificate authority; /* what invites pin; empty if clients use the system's */
    int64_t renew_at;             /* a moment; 0 if it is not ours to renew */
};

#define TLS_KEY_FILE "server.key"

/* Uses the lab's own authority in DIR; if there is none, it makes one unless IDENTITY has one
 * already. The server's key changes with the HOSTS that it is valid for, with age, and when its
 * file is removed: clients pin only the authority. */
int tls_from_authority(struct arena *arena, const char *dir, struct texts hosts,
                       struct tls_identity *identity, struct error *err);

/* If the chain ends in a self-signed certificate, invites pin that. */
int tls_from_files(struct arena *arena, const char *chain_path, const char *key_path,
                   struct tls_identity *identity, struct error *err);

#endif
