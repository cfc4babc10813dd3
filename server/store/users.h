/* The lab's members. */
#ifndef SERVER_STORE_USERS_H
#define SERVER_STORE_USERS_H

#include "berth/wire/views.h"
#include "db/pool.h"

int store_user_add(struct tx *tx, const struct new_user *user, int64_t *id, struct error *err);
int store_user_find(struct tx *tx, const char *name, int64_t *id, struct error *err);
int store_user_list(struct tx *tx, struct user_views *users, struct error *err);

/* Ends the user's logins and open invites; their agents are refused while it lasts.
 * The last admin cannot be disabled. */
int store_user_disable(struct tx *tx, int64_t id, struct error *err);

/* Gives an invite for the user. One who is disabled is enabled if ENABLE, and else refused. */
int store_user_invite(struct tx *tx, const char *name, bool enable, const char **invite,
                      struct error *err);

/* Until someone has used an invite: makes the user "admin" and gives one for them. Else NULL. */
int store_first_invite(struct tx *tx, const char **invite, struct error *err);

#endif
