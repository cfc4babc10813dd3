/* What the commands that deal with notifications share. */
#ifndef CLI_SUBMIT_NOTIFICATIONS_H
#define CLI_SUBMIT_NOTIFICATIONS_H

#include "berth/model/spec.h"
#include "berth/wire/notify.h"
#include "client/session.h"

#define ABOUT_HELP "only these of jobs, idle, credits and agents"

/* Has the server send a test, and fails unless it arrives. PATH ends in '?' or '&'. */
int receiver_test(struct arena *arena, const char *path, struct receiver_view *receiver,
                  struct error *err);

/* Adds the end to the POLICY's moments if ASKED by --notify. Then warns if the news would go
 * nowhere, or not to MAIL_USER, the address that the script names, which may be NULL. */
int notify_resolve(struct session *session, bool asked, const char *mail_user,
                   struct policy *policy, struct error *err);

#endif
