/* What the commands that deal with notifications share. */
#ifndef CLI_NOTIFICATIONS_H
#define CLI_NOTIFICATIONS_H

#include "berth/notify.h"
#include "session.h"

#define ABOUT_HELP "only these of jobs, idle, credits and agents"

/* Has the server send a test, and fails unless it arrives. PATH ends in '?' or '&'. */
int receiver_test(struct arena *arena, const char *path, struct receiver_view *receiver,
                  struct error *err);

/* For a job that asks to be told: warns if the news would go nowhere, or not to the address that
 * its script names. MAIL_USER is that address, or NULL. */
int warn_if_unheard(struct session *session, const char *mail_user, struct error *err);

#endif
