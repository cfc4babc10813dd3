/* The certificate that a running server shows, and its replacement without a restart. */
#ifndef SERVER_HTTP_CERTIFICATE_H
#define SERVER_HTTP_CERTIFICATE_H

#include "berth/base/crypto.h"
#include "commands/server.h"
#include "http/transport.h"

struct own_certificate {
    const struct server_settings *settings;
    struct texts hosts;
    struct identity identity;          /* the first; only its authority lasts */
    char keys_seen[DIGEST_LENGTH + 1]; /* the digest of their files */
    int64_t renew_at;
    struct error last_trouble;
};

/* That of --cert, or else one for HOSTS from the lab's own authority. */
int certificate_load(struct arena *arena, const struct server_settings *settings,
                     struct texts hosts, struct own_certificate *certificate, struct error *err);

/* Takes up a key that was replaced, and replaces one that was removed or has grown old. */
void certificate_tend(struct own_certificate *certificate, struct transport *transport);

#endif
