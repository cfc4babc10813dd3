#include "store/access.h"

#include "berth/base/crypto.h"
#include "berth/net/invite.h"
#include "berth/wire/web.h"
#include "db/migrate.h"

#define SECRET_LENGTH 64
#define INVITE_LIFETIME "7 days"
#define SESSION_LIFETIME "30 days"

#define RECORD struct caller
static const struct schema caller_schema =
    SCHEMA(FIELD(user_id), FIELD(user), FIELD(admin), FIELD(agent_id), FIELD(cluster),
           FIELD(shared), FIELD(read_only));
#undef RECORD

struct invite_row {
    int64_t user_id, agent_id;
    bool used, expired;
};

#define RECORD struct invite_row
static const struct schema invite_schema =
    SCHEMA(FIELD(user_id), FIELD(agent_id), FIELD(used), FIELD(expired));
#undef RECORD

#define RECORD struct receipt
static const struct schema receipt_schema = SCHEMA(FIELD(request), FIELD(status), FIELD(answer));
#undef RECORD

/* The secrets are long and random, so a plain digest is as good as a slow one. */
static const char *hashed(struct tx *tx, const char *secret)
{
    return digest_of(tx->arena, bytes_of(secret));
}

int store_caller(struct tx *tx, const char *token, struct caller *caller, struct error *err)
{
    struct query query = QUERY(
        "SELECT t.user_id, u.name AS user, u.admin, t.agent_id, a.cluster, a.shared"
        " FROM tokens t JOIN users u ON u.id = t.user_id LEFT JOIN agents a ON a.id = t.agent_id"
        " WHERE t.digest = $1 AND NOT u.disabled AND a.revoked IS NOT TRUE",
        TEXT(hashed(tx, token)));
    int found = db_row(tx, query, &caller_schema, caller, err);

    if (found == 0)
        return fail(err, ERROR_UNAUTHORIZED,
                    "the server does not know this token, or it was revoked; ask for a new invite");
    return found;
}

int store_login_end(struct tx *tx, const char *token, struct error *err)
{
    return db_exec(tx, QUERY("DELETE FROM tokens WHERE digest = $1", TEXT(hashed(tx, token))), err);
}

int store_logins_end(struct tx *tx, int64_t user_id, const char *spared, struct error *err)
{
    struct query end =
        QUERY("WITH invited AS (DELETE FROM invites WHERE user_id = $1 AND used_at IS NULL)"
              " DELETE FROM tokens WHERE user_id = $1 AND agent_id IS NULL AND digest <> $2",
              INT(user_id), TEXT(hashed(tx, spared)));

    return db_lock(tx, err) < 0 ? -1 : db_exec(tx, end, err);
}

int store_invite_add(struct tx *tx, int64_t user_id, int64_t agent_id, const char **invite,
                     struct error *err)
{
    const char *code = random_hex(tx->arena, INVITE_CODE_LENGTH), *address, *trust;
    struct query insert =
        QUERY("INSERT INTO invites VALUES ($1, $2, $3, now() + interval '" INVITE_LIFETIME "')",
              TEXT(hashed(tx, code)), INT(user_id), ID(agent_id));

    if (store_setting_get(tx, SETTING_ADDRESS, &address, err) < 0
        || store_setting_get(tx, SETTING_TRUST, &trust, err) < 0 || db_exec(tx, insert, err) < 0)
        return -1;
    *invite = text_format(tx->arena, INVITE_SCHEME "%s/%s/%s", address, code, trust);
    return 0;
}

static int check_invite(const struct invite_row *invite, bool as_agent, struct error *err)
{
    if (!invite->user_id)
        return fail(err, ERROR_UNAUTHORIZED,
                    "the server does not know this invite; ask for a new one");
    if (invite->used)
        return fail(err, ERROR_UNAUTHORIZED,
                    "this invite has already been used; ask for a new one");
    if (invite->expired)
        return fail(err, ERROR_UNAUTHORIZED,
                    "this invite has expired after " INVITE_LIFETIME "; ask for a new one");
    if (invite->agent_id && !as_agent)
        return fail(err, ERROR_INVALID,
                    "this invite is for an agent: give it to `berth-agent join`");
    if (!invite->agent_id && as_agent)
        return fail(err, ERROR_INVALID,
                    "this invite is for a member: give it to `berth login`, then get the agent's "
                    "from `berth agent add CLUSTER`");
    return 0;
}

int store_invite_redeem(struct tx *tx, const struct redemption *redemption, const char **token,
                        struct error *err)
{
    const char *digest = hashed(tx, text_or(redemption->code, ""));
    struct query find = QUERY("SELECT user_id, agent_id, used_at IS NOT NULL AS used,"
                              " expires_at < now() AS expired FROM invites WHERE digest = $1",
                              TEXT(digest));
    struct invite_row invite;

    /* Twice, so that only a good code gets the lock. */
    for (int locked = 0; locked <= 1; locked++)
        if ((locked && db_lock(tx, err) < 0) || db_row(tx, find, &invite_schema, &invite, err) < 0
            || check_invite(&invite, redemption->agent, err) < 0)
            return -1;
    *token = text_format(tx->arena, "berth_%s", random_hex(tx->arena, SECRET_LENGTH));
    return db_exec(tx,
                   QUERY("WITH used AS (UPDATE invites SET used_at = now() WHERE digest = $1),"
                         " joined AS (UPDATE agents SET joined = true WHERE id = $4)"
                         " INSERT INTO tokens (digest, user_id, agent_id) VALUES ($2, $3, $4)",
                         TEXT(digest), TEXT(hashed(tx, *token)), INT(invite.user_id),
                         ID(invite.agent_id)),
                   err);
}

int store_link_add(struct tx *tx, const char *token, bool read_only, const char **code,
                   struct error *err)
{
    *code = random_hex(tx->arena, INVITE_CODE_LENGTH);
    return db_exec(tx,
                   QUERY("WITH swept AS (DELETE FROM sessions WHERE expires_at < now())"
                         " INSERT INTO sessions (digest, token, read_only, expires_at)"
                         " VALUES ($1, $2, $3, now() + interval '" LINK_LIFETIME "')",
                         TEXT(hashed(tx, *code)), TEXT(hashed(tx, token)), BOOL(read_only)),
                   err);
}

int store_link_redeem(struct tx *tx, const char *code, const char **session, struct error *err)
{
    *session = random_hex(tx->arena, SECRET_LENGTH);
    struct query redeem = QUERY("UPDATE sessions SET digest = $2, signed_in = true,"
                                " expires_at = now() + interval '" SESSION_LIFETIME "'"
                                " WHERE digest = $1 AND NOT signed_in AND expires_at > now()",
                                TEXT(hashed(tx, text_or(code, ""))), TEXT(hashed(tx, *session)));
    int found = db_exec(tx, redeem, err);

    if (found == 0)
        return fail(err, ERROR_UNAUTHORIZED,
                    "this link has been used, or is more than " LINK_LIFETIME
                    " old; `berth web` makes a new one");
    return found;
}

int store_session_caller(struct tx *tx, const char *session, struct caller *caller,
                         struct error *err)
{
    struct query query =
        QUERY("SELECT user_id, name AS user, admin, read_only FROM sessions s"
              " JOIN tokens t ON t.digest = s.token JOIN users u ON u.id = user_id"
              " WHERE s.digest = $1 AND signed_in AND expires_at > now() AND NOT disabled",
              TEXT(hashed(tx, session)));
    int found = db_row(tx, query, &caller_schema, caller, err);

    if (found == 0)
        return fail(err, ERROR_UNAUTHORIZED, "this session has ended; `berth web` signs in again");
    return found;
}

int store_session_renew(struct tx *tx, const char *session, struct error *err)
{
    return db_exec(tx,
                   QUERY("UPDATE sessions SET expires_at = now() + interval '" SESSION_LIFETIME "'"
                         " WHERE digest = $1",
                         TEXT(hashed(tx, session))),
                   err);
}

int store_session_end(struct tx *tx, int64_t user_id, const char *session, struct error *err)
{
    return db_exec(tx,
                   QUERY("DELETE FROM sessions s USING tokens t WHERE t.digest = s.token"
                         " AND user_id = $1 AND s.digest = coalesce($2, s.digest)",
                         INT(user_id), TEXT(session ? hashed(tx, session) : NULL)),
                   err);
}

int store_receipt_find(struct tx *tx, int64_t user_id, const char *key, struct receipt *receipt,
                       struct error *err)
{
    struct query query =
        QUERY("SELECT * FROM receipts WHERE user_id = $1 AND key = $2", INT(user_id), TEXT(key));

    /* A repeat that comes while the first is under way waits for it here. */
    if (db_queue(tx,
                 QUERY("SELECT pg_advisory_xact_lock($1, hashtext($2))", INT(user_id), TEXT(key)),
                 err)
        < 0)
        return -1;
    return db_row(tx, query, &receipt_schema, receipt, err);
}

int store_receipt_add(struct tx *tx, int64_t user_id, const char *key,
                      const struct receipt *receipt, struct error *err)
{
    return db_queue(tx,
                    QUERY("INSERT INTO receipts VALUES ($1, $2, $3, $4, $5)", INT(user_id),
                          TEXT(key), TEXT(receipt->request), INT(receipt->status),
                          BYTES(receipt->answer)),
                    err);
}
