/* The server's certificate. */
#ifndef SERVER_TLS_H
#define SERVER_TLS_H

#include "berth/crypto.h"
#include "berth/text.h"

struct identity {
    const char *chain, *key;      /* in PEM */
    struct certificate authority; /* what invites pin; empty if clients use the system's */
};

/* Uses the lab's own authority in DIR, which the first call makes. The server's key changes
 * with the HOSTS that it is valid for, and with age: clients pin only the authority. */
int tls_from_authority(struct arena *arena, const char *dir, struct texts hosts,
                       struct identity *identity, struct error *err);

/* If the chain ends in a self-signed certificate, invites pin that. */
int tls_from_files(struct arena *arena, const char *chain_path, const char *key_path,
                   struct identity *identity, struct error *err);

#endif
