/* The lab's members. */
#ifndef SERVER_STORE_USERS_H
#define SERVER_STORE_USERS_H

#include "berth/wire/views.h"
#include "db/pool.h"

int store_user_add(struct tx *tx, const struct new_user *user, int64_t *id, struct error *err);
int store_user_find(struct tx *tx, const char *name, int64_t *id, struct error *err);
int store_user_list(struct tx *tx, struct user_views *users, struct error *err);

/* Ends the user's logins and open invites, and revokes their agents. The last admin cannot be
 * disabled. */
int store_user_disable(struct tx *tx, int64_t id, struct error *err);

/* Enables the user, and gives an invite for them. An invite BY_ADMIN starts a new lineage (see
 * access.h), so its login may need confirming. Any other invite is made on the server's machine,
 * whose operator can read all secrets anyway, and needs no confirming. */
int store_user_invite(struct tx *tx, const char *name, bool by_admin, const char **invite,
                      struct error *err);

/* While no invite has ever been used, makes the user "admin" and gives an invite for that user.
 * Else INVITE is NULL. */
int store_first_invite(struct tx *tx, const char **invite, struct error *err);

#endif
