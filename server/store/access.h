/* Invites, tokens, browsers' sessions, and the receipts of idempotent requests. Secrets come and go
 * in the clear; only their digests are stored. */
#ifndef SERVER_STORE_ACCESS_H
#define SERVER_STORE_ACCESS_H

#include "berth/wire/views.h"
#include "db/pool.h"

#define SETTING_ADDRESS "address" /* the URLs, less "https://", with commas between */
#define SETTING_TRUST "trust"     /* the last part of an invite */

struct caller {
    int64_t user_id; /* for an agent, its owner's */
    const char *user;
    bool admin;
    int64_t agent_id; /* 0 for a member */
    const char *cluster;
    bool shared;
    bool read_only;      /* a session that can only look */
    const char *lineage; /* the admin's invite that it descends from; see sql/018-credentials.sql */
    const char *unconfirmed; /* if it can only read, the code that confirms it */
};

/* A token that is unknown, revoked, or a disabled user's is ERROR_UNAUTHORIZED. */
int store_caller(struct tx *tx, const char *token, struct caller *caller, struct error *err);

/* A login's browsers are signed out with it. */
int store_login_end(struct tx *tx, const char *token, struct error *err);

/* Ends the user's logins but SPARED, and voids the invites that could bring one back. */
int store_logins_end(struct tx *tx, int64_t user_id, const char *spared, struct error *err);

/* AGENT_ID is 0 to invite the user themselves. A NULL LINEAGE starts a new one. */
int store_invite_add(struct tx *tx, int64_t user_id, int64_t agent_id, const char *lineage,
                     const char **invite, struct error *err);

/* Uses up an invite, and makes a token in its place. */
int store_invite_redeem(struct tx *tx, const struct redemption *redemption, const char **token,
                        struct error *err);

/* For when the caller adds something to guard: logins of other lineages then need confirming. */
int store_lineage_claim(struct tx *tx, const struct caller *caller, struct error *err);

/* Fails while the caller's member has an unfinished job that a login of another lineage sent. */
int store_require_own_jobs(struct tx *tx, const struct caller *caller, struct error *err);

/* As store_caller(), but it also takes an agent that was revoked by the disabling of its owner. */
int store_confirming_agent(struct tx *tx, const char *token, struct caller *agent,
                           struct error *err);
int store_login_confirm(struct tx *tx, const struct caller *member, const char *code,
                        struct error *err);

/* Makes the code of a one-time link. Its session will last no longer than TOKEN. */
int store_link_add(struct tx *tx, const char *token, bool read_only, const char **code,
                   struct error *err);

/* Uses up a link, and makes a session in its place. */
int store_link_redeem(struct tx *tx, const char *code, const char **session, struct error *err);

/* As store_caller(). */
int store_session_caller(struct tx *tx, const char *session, struct caller *caller,
                         struct error *err);

/* Counts its lifetime from now. */
int store_session_renew(struct tx *tx, const char *session, struct error *err);

/* A NULL session stands for all of the user's, and their unused links. */
int store_session_end(struct tx *tx, int64_t user_id, const char *session, struct error *err);

struct receipt {
    const char *request; /* its digest */
    int64_t status;
    struct bytes answer;
};

/* Takes the lock, so that a repeat waits for the first. Returns 0 if there is none. */
int store_receipt_find(struct tx *tx, int64_t user_id, const char *key, struct receipt *receipt,
                       struct error *err);
int store_receipt_add(struct tx *tx, int64_t user_id, const char *key,
                      const struct receipt *receipt, struct error *err);

#endif
