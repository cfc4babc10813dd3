/* What the commands that deal with notifications share. */
#ifndef CLI_SUBMIT_NOTIFICATIONS_H
#define CLI_SUBMIT_NOTIFICATIONS_H

#include "berth/model/spec.h"
#include "berth/wire/notify.h"
#include "client/session.h"

#define ABOUT_HELP "only these of jobs, idle, credits and agents"

/* Has the server send a test message, and fails unless that arrives. PATH ends in '?' or '&'. */
int receiver_test(struct arena *arena, const char *path, struct receiver_view *receiver,
                  struct error *err);

/* If ASKED, as by --notify, adds the job's end to the events that the POLICY notifies of. Then
 * warns if the notifications would reach nobody, or would not go to MAIL_USER, the address in the
 * script's header, which may be NULL. */
int notify_resolve(struct session *session, bool asked, const char *mail_user,
                   struct policy *policy, struct error *err);

#endif
