/* Sets up `berth` itself in this account: its login, and its key for signing jobs. */
#ifndef AGENT_SETUP_MEMBER_LOGIN_H
#define AGENT_SETUP_MEMBER_LOGIN_H

#include "berth/net/invite.h"
#include "berth/wire/setup.h"
#include "setup/undo.h"

/* 1 if `berth` has no login here, or one that the plan's lab refuses. A login that is another lab's
 * or another member's stays, and the user is told. */
int member_login_is_needed(struct arena *arena, const struct setup_plan *plan, struct error *err);

/* LOGIN gets a token as soon as the invite is used up, even if saving it then fails. */
int member_login_make(struct undo *undo, const struct invite *invite, struct credentials *login,
                      struct error *err);

/* Has the server forget a LOGIN. It does nothing if that has no token. */
void member_login_end(struct arena *arena, const struct credentials *login);

/* Gives the public half of this account's signing key, which is made if there is none. */
int member_login_key(struct undo *undo, const char **key, struct error *err);

#endif
