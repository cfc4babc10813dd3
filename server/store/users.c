#include "store/users.h"

#include "store/access.h"

#define FIRST_ADMIN "admin"

int store_user_add(struct tx *tx, const struct new_user *user, int64_t *id, struct error *err)
{
    struct query insert =
        QUERY("INSERT INTO users (name, admin) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING id",
              TEXT(user->name), BOOL(user->admin));
    int added = db_int(tx, insert, id, err);

    if (added == 0)
        return fail(err, ERROR_CONFLICT,
                    "the lab already has a user %s; `berth user invite %s` makes a new invite",
                    user->name, user->name);
    return added;
}

int store_user_find(struct tx *tx, const char *name, int64_t *id, struct error *err)
{
    int found = db_int(tx, QUERY("SELECT id FROM users WHERE lower(name) = lower($1)", TEXT(name)),
                       id, err);

    if (found == 0)
        return fail(err, ERROR_NOT_FOUND, "the lab has no user %.80s; see `berth user ls`", name);
    return found;
}

int store_user_list(struct tx *tx, struct user_views *users, struct error *err)
{
    struct query query =
        QUERY("SELECT *,"
              " EXISTS (SELECT FROM tokens WHERE user_id = u.id AND agent_id IS NULL) AS logged_in"
              " FROM users u ORDER BY name");

    return db_rows(tx, query, &user_view_schema, users, err);
}

int store_user_disable(struct tx *tx, int64_t id, struct error *err)
{
    struct query disable =
        QUERY("WITH logins AS (DELETE FROM tokens WHERE user_id = $1 AND agent_id IS NULL),"
              " invited AS (DELETE FROM invites WHERE user_id = $1 AND used_at IS NULL),"
              " agents AS (UPDATE agents SET revoked = true WHERE owner_id = $1)"
              " UPDATE users SET disabled = true WHERE id = $1",
              INT(id));
    int64_t admins;

    if (db_lock(tx, err) < 0 || db_exec(tx, disable, err) < 0
        || db_int(tx, QUERY("SELECT count(*) FROM users WHERE admin AND NOT disabled"), &admins,
                  err)
               < 0)
        return -1;
    if (admins == 0)
        return fail(
            err, ERROR_CONFLICT,
            "that is the lab's last admin; first add another with `berth user add NAME --admin`");
    return 0;
}

int store_user_invite(struct tx *tx, const char *name, bool by_admin, const char **invite,
                      struct error *err)
{
    const char *lineage;
    int64_t id;

    if (db_lock(tx, err) < 0 || store_user_find(tx, name, &id, err) < 0
        || db_text(
               tx,
               QUERY("UPDATE users SET disabled = false WHERE id = $1 RETURNING lineage", INT(id)),
               &lineage, err)
               < 0)
        return -1;
    return store_invite_add(tx, id, 0, by_admin ? NULL : lineage, invite, err);
}

int store_first_invite(struct tx *tx, const char **invite, struct error *err)
{
    int used = db_exec(tx, QUERY("SELECT FROM invites WHERE used_at IS NOT NULL LIMIT 1"), err);
    struct query insert = QUERY("INSERT INTO users (name, admin)"
                                " VALUES ('" FIRST_ADMIN "', true) ON CONFLICT DO NOTHING");

    *invite = NULL;
    if (used != 0)
        return MIN(used, 0);
    if (db_exec(tx, insert, err) < 0
        || db_exec(tx, QUERY("DELETE FROM invites"), err) < 0) /* those of earlier starts */
        return -1;
    return store_user_invite(tx, FIRST_ADMIN, false, invite, err);
}
