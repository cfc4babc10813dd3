/* Joining a lab. An invite is berth://HOST:PORT/CODE/TRUST. TRUST is the fingerprint of the lab's
 * certificate authority, or "system". With several servers, the invite has each HOST:PORT, with
 * commas between. */
#ifndef BERTH_NET_INVITE_H
#define BERTH_NET_INVITE_H

#include "berth/net/client.h"
#include "berth/wire/views.h"

#define INVITE_CODE_LENGTH 32
#define INVITE_SCHEME "berth://"
#define INVITE_SYSTEM_TRUST "system"

struct invite {
    const char *url, *code;
    const char *fingerprint; /* NULL for the system's authorities */
};

int invite_read(struct arena *arena, const char *text, struct invite *invite, struct error *err);

/* Checks the server's authority against the invite, and only then trades the code for a token. */
int invite_redeem(struct arena *arena, const struct invite *invite, bool as_agent,
                  struct credentials *credentials, struct login_result *result, struct error *err);

/* Whether TEXT is a server's new address, which `login` and `join` take instead of an invite. */
bool is_new_address(const char *text);

/* Changes the URL of the CREDENTIALS to ADDRESS, which may be a list, if the server that answers
 * there passes the same check of its certificate as the old server. That server is not sent the
 * token. */
int credentials_move(struct arena *arena, struct credentials *credentials, const char *address,
                     struct error *err);

extern const struct schema credentials_schema;

#endif
