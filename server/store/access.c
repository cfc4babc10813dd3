#include "store/access.h"

#include <inttypes.h>

#include "berth/base/crypto.h"
#include "berth/net/invite.h"
#include "berth/wire/web.h"
#include "db/migrate.h"

#define SECRET_LENGTH 64
#define INVITE_LIFETIME "7 days"
#define SESSION_LIFETIME "30 days"

/* In SQL, the columns that say what the token "t" of the user "u" may do. */
#define RIGHTS " u.admin AND unconfirmed(t, u) IS NULL AS admin, unconfirmed(t, u), t.lineage"

#define RECORD struct caller
static const struct schema caller_schema =
    SCHEMA(FIELD(user_id), FIELD(user), FIELD(admin), FIELD(agent_id), FIELD(cluster),
           FIELD(shared), FIELD(read_only), FIELD(lineage), FIELD(unconfirmed));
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

/* The secrets are long and random, so a plain digest is as good as a slow password hash. */
const char *secret_digest(struct tx *tx, const char *secret)
{
    return digest_of(tx->arena, bytes_of(secret));
}

int store_caller(struct tx *tx, const char *token, struct caller *caller, struct error *err)
{
    struct query query = QUERY(
        "SELECT t.user_id, u.name AS user, t.agent_id, a.cluster, a.shared,"
        " false AS read_only," RIGHTS
        " FROM tokens t JOIN users u ON u.id = t.user_id LEFT JOIN agents a ON a.id = t.agent_id"
        " WHERE t.digest = $1 AND NOT u.disabled AND a.revoked IS NOT TRUE",
        TEXT(secret_digest(tx, token)));
    int found = db_row(tx, query, &caller_schema, caller, err);

    if (found == 0)
        return fail(err, ERROR_UNAUTHORIZED,
                    "the server does not know this token, or it was revoked; ask for a new invite");
    return found;
}

int store_login_end(struct tx *tx, const char *token, struct error *err)
{
    return db_exec(
        tx, QUERY("DELETE FROM tokens WHERE digest = $1", TEXT(secret_digest(tx, token))), err);
}

int store_logins_end(struct tx *tx, int64_t user_id, const char *kept_token, struct error *err)
{
    struct query end =
        QUERY("WITH invited AS (DELETE FROM invites WHERE user_id = $1 AND used_at IS NULL)"
              " DELETE FROM tokens WHERE user_id = $1 AND agent_id IS NULL AND digest <> $2",
              INT(user_id), TEXT(secret_digest(tx, kept_token)));

    return db_lock(tx, err) < 0 ? -1 : db_exec(tx, end, err);
}

int store_invite_add(struct tx *tx, int64_t user_id, int64_t agent_id, const char *lineage,
                     const char **invite, struct error *err)
{
    const char *code = random_hex(tx->arena, INVITE_CODE_LENGTH), *address, *trust;
    struct query insert =
        QUERY("INSERT INTO invites (digest, user_id, agent_id, lineage, expires_at)"
              " VALUES ($1, $2, $3, coalesce($4, md5($1)), now() + interval '" INVITE_LIFETIME "')",
              TEXT(secret_digest(tx, code)), INT(user_id), ID(agent_id), TEXT(lineage));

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
    const char *digest = secret_digest(tx, text_or(redemption->code, ""));
    struct query find = QUERY("SELECT user_id, agent_id, used_at IS NOT NULL AS used,"
                              " expires_at < now() AS expired FROM invites WHERE digest = $1",
                              TEXT(digest));
    struct invite_row invite;

    /* Checks the invite without the lock and then again with it, so that a wrong code never takes
     * the lock. */
    for (int locked = 0; locked <= 1; locked++)
        if ((locked && db_lock(tx, err) < 0) || db_row(tx, find, &invite_schema, &invite, err) < 0
            || check_invite(&invite, redemption->agent, err) < 0)
            return -1;
    *token = text_format(tx->arena, "berth_%s", random_hex(tx->arena, SECRET_LENGTH));
    return db_exec(tx,
                   QUERY("WITH used AS (UPDATE invites SET used_at = now() WHERE digest = $1),"
                         " joined AS (UPDATE agents SET joined = true WHERE id = $4)"
                         " INSERT INTO tokens (digest, user_id, agent_id, lineage)"
                         " SELECT $2, $3, $4, lineage FROM invites WHERE digest = $1",
                         TEXT(digest), TEXT(secret_digest(tx, *token)), INT(invite.user_id),
                         ID(invite.agent_id)),
                   err);
}

int store_lineage_claim(struct tx *tx, const struct caller *caller, struct error *err)
{
    return db_queue(tx,
                    QUERY("UPDATE users SET lineage = $2 WHERE id = $1 AND lineage <> $2",
                          INT(caller->user_id), TEXT(caller->lineage)),
                    err);
}

int store_require_own_jobs(struct tx *tx, const struct caller *caller, struct error *err)
{
    struct query query = QUERY("SELECT id FROM jobs WHERE user_id = $1 AND ended_at IS NULL"
                               " AND lineage <> $2 AND origin <> 'direct' ORDER BY id LIMIT 1",
                               INT(caller->user_id), TEXT(caller->lineage));
    int64_t id;
    int found = db_int(tx, query, &id, err);

    if (found <= 0)
        return found;
    return fail(err, ERROR_CONFLICT,
                "job %" PRId64
                " was sent in your name from a login that you have not confirmed, and "
                "could run on this agent; cancel it, or let it end first",
                id);
}

int store_confirming_agent(struct tx *tx, const char *token, struct caller *agent,
                           struct error *err)
{
    struct query query = QUERY(
        "SELECT user_id, name AS user, agent_id, false AS admin, NULL AS cluster, false AS shared,"
        " false AS read_only, NULL AS lineage, NULL AS unconfirmed"
        " FROM tokens t JOIN users u ON u.id = user_id"
        " WHERE digest = $1 AND agent_id IS NOT NULL AND t.lineage = u.lineage AND NOT disabled",
        TEXT(secret_digest(tx, text_or(token, ""))));
    int found = db_row(tx, query, &caller_schema, agent, err);

    if (found == 0)
        return fail(
            err, ERROR_UNAUTHORIZED,
            "the server does not know this agent's token, or it was revoked; confirm from another "
            "agent or login, or ask whoever runs the server for `berth-server invite`");
    return found;
}

int store_login_confirm(struct tx *tx, const struct caller *member, const char *code,
                        struct error *err)
{
    struct query confirm =
        QUERY("UPDATE tokens t SET lineage = u.lineage FROM users u"
              " WHERE u.id = $1 AND user_id = $1 AND unconfirmed(t, u) = lower($2)",
              INT(member->user_id), TEXT(code));
    int found = db_lock(tx, err) < 0 ? -1 : db_exec(tx, confirm, err);

    if (found == 0)
        return fail(err, ERROR_NOT_FOUND, "no login of %s's waits to be confirmed with that code",
                    member->user);
    return found;
}

int store_link_add(struct tx *tx, const char *token, bool read_only, const char **code,
                   struct error *err)
{
    *code = random_hex(tx->arena, INVITE_CODE_LENGTH);
    return db_exec(tx,
                   QUERY("WITH swept AS (DELETE FROM sessions WHERE expires_at < now())"
                         " INSERT INTO sessions (digest, token, read_only, expires_at)"
                         " VALUES ($1, $2, $3, now() + interval '" LINK_LIFETIME "')",
                         TEXT(secret_digest(tx, *code)), TEXT(secret_digest(tx, token)),
                         BOOL(read_only)),
                   err);
}

int store_link_redeem(struct tx *tx, const char *code, const char **session, struct error *err)
{
    *session = random_hex(tx->arena, SECRET_LENGTH);
    struct query redeem =
        QUERY("UPDATE sessions SET digest = $2, signed_in = true,"
              " expires_at = now() + interval '" SESSION_LIFETIME "'"
              " WHERE digest = $1 AND NOT signed_in AND expires_at > now()",
              TEXT(secret_digest(tx, text_or(code, ""))), TEXT(secret_digest(tx, *session)));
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
        QUERY("SELECT user_id, name AS user, read_only, 0 AS agent_id, NULL AS cluster,"
              " false AS shared," RIGHTS " FROM sessions s"
              " JOIN tokens t ON t.digest = s.token JOIN users u ON u.id = user_id"
              " WHERE s.digest = $1 AND signed_in AND expires_at > now() AND NOT disabled",
              TEXT(secret_digest(tx, session)));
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
                         TEXT(secret_digest(tx, session))),
                   err);
}

int store_session_end(struct tx *tx, int64_t user_id, const char *session, struct error *err)
{
    return db_exec(tx,
                   QUERY("DELETE FROM sessions s USING tokens t WHERE t.digest = s.token"
                         " AND user_id = $1 AND s.digest = coalesce($2, s.digest)",
                         INT(user_id), TEXT(session ? secret_digest(tx, session) : NULL)),
                   err);
}

int store_receipt_find(struct tx *tx, int64_t user_id, const char *key, struct receipt *receipt,
                       struct error *err)
{
    struct query query =
        QUERY("SELECT * FROM receipts WHERE user_id = $1 AND key = $2", INT(user_id), TEXT(key));

    /* A repeat that comes while the first request is under way waits here. */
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
