/* Invites, tokens, browsers' sessions, and the receipts of idempotent requests. These functions
 * take and return secrets in the clear; only their digests are stored.
 *
 * An admin's invite starts a *lineage*, which all logins and agents that descend from it share.
 * Each member has one lineage as their own. While the member has agents, private jobs or secrets, a
 * login of any other lineage is *unconfirmed*, and can only read. So an admin cannot reach a
 * member's agents, private jobs or secrets by making a new invite. */
#ifndef SERVER_STORE_ACCESS_H
#define SERVER_STORE_ACCESS_H

#include "berth/wire/views.h"
#include "db/pool.h"

#define SETTING_ADDRESS "address" /* the servers' URLs without "https://", with commas between */
#define SETTING_TRUST "trust"     /* the last part of an invite */

struct caller {
    int64_t user_id; /* for an agent, its owner's */
    const char *user;
    bool admin;
    int64_t agent_id; /* 0 for a member */
    const char *cluster;
    bool shared;
    bool read_only;          /* a browser session that cannot change anything */
    const char *lineage;     /* of the token; see above */
    const char *unconfirmed; /* the code that confirms an unconfirmed login; else NULL */
};

/* What the database stores in place of a token, an invite's code or a session. */
const char *secret_digest(struct tx *tx, const char *secret);

/* Finds whose token this is. A token that is unknown, revoked, or a disabled user's is
 * ERROR_UNAUTHORIZED. */
int store_caller(struct tx *tx, const char *token, struct caller *caller, struct error *err);

/* Revokes the token, and with it the browser sessions that it started. */
int store_login_end(struct tx *tx, const char *token, struct error *err);

/* Ends all of the user's logins except KEPT_TOKEN, and deletes the user's unused invites. */
int store_logins_end(struct tx *tx, int64_t user_id, const char *kept_token, struct error *err);

/* AGENT_ID is 0 for an invite to log in as the user. A NULL LINEAGE starts a new lineage. */
int store_invite_add(struct tx *tx, int64_t user_id, int64_t agent_id, const char *lineage,
                     const char **invite, struct error *err);

/* Exchanges an invite for a new token. An invite works only once. */
int store_invite_redeem(struct tx *tx, const struct redemption *redemption, const char **token,
                        struct error *err);

/* Makes the caller's lineage the member's own, so that logins of other lineages need confirming.
 * Call it when the caller adds an agent, a private job or a secret. */
int store_lineage_claim(struct tx *tx, const struct caller *caller, struct error *err);

/* Fails while the caller's member has an unfinished job that a login of another lineage sent. */
int store_require_own_jobs(struct tx *tx, const struct caller *caller, struct error *err);

/* As store_caller(), for an agent that confirms a login of its owner's. It also accepts an agent
 * that was revoked because its owner was once disabled. */
int store_confirming_agent(struct tx *tx, const char *token, struct caller *agent,
                           struct error *err);
int store_login_confirm(struct tx *tx, const struct caller *member, const char *code,
                        struct error *err);

/* Makes the code of a one-time sign-in link. Revoking TOKEN also ends the session that the link
 * starts. */
int store_link_add(struct tx *tx, const char *token, bool read_only, const char **code,
                   struct error *err);

/* Exchanges a link's code for a new browser session. A link works only once. */
int store_link_redeem(struct tx *tx, const char *code, const char **session, struct error *err);

/* As store_caller(), for a browser session. */
int store_session_caller(struct tx *tx, const char *session, struct caller *caller,
                         struct error *err);

/* Restarts the session's lifetime from now. */
int store_session_renew(struct tx *tx, const char *session, struct error *err);

/* A NULL SESSION ends all of the user's sessions, and voids the user's unused links. */
int store_session_end(struct tx *tx, int64_t user_id, const char *session, struct error *err);

/* The first answer to a request with an Idempotency-Key, which a repeat gets again. */
struct receipt {
    const char *request; /* the request's digest */
    int64_t status;
    struct bytes answer;
};

/* Locks the KEY, so that a repeat waits for the first request. Returns 0 if there is no receipt. */
int store_receipt_find(struct tx *tx, int64_t user_id, const char *key, struct receipt *receipt,
                       struct error *err);
int store_receipt_add(struct tx *tx, int64_t user_id, const char *key,
                      const struct receipt *receipt, struct error *err);

#endif
