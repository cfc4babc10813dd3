/* The lab's members. */
#ifndef SERVER_STORE_USERS_H
#define SERVER_STORE_USERS_H

#include "berth/wire/views.h"
#include "db/pool.h"

int store_user_add(struct tx *tx, const struct new_user *user, int64_t *id, struct error *err);
int store_user_find(struct tx *tx, const char *name, int64_t *id, struct error *err);
int store_user_list(struct tx *tx, struct user_views *users, struct error *err);

/* Ends the user's logins and open invites, and revokes their agents.
 * The last admin cannot be disabled. */
int store_user_disable(struct tx *tx, int64_t id, struct error *err);

/* Enables the user, and gives an invite for them. Unless it is BY_ADMIN it is from the server
 * itself, which holds all that a confirmation would guard; so its login needs none. */
int store_user_invite(struct tx *tx, const char *name, bool by_admin, const char **invite,
                      struct error *err);

/* Until someone has used an invite: makes the user "admin" and gives one for them. Else NULL. */
int store_first_invite(struct tx *tx, const char **invite, struct error *err);

#endif
