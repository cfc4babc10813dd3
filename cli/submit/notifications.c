#include "submit/notifications.h"

#include <strings.h>

#include "berth/base/limits.h"
#include "berth/os/log.h"

int receiver_test(struct arena *arena, const char *path, struct receiver_view *receiver,
                  struct error *err)
{
    struct call post = { "POST", text_format(arena, "%swait=%d", path, LIMIT_WAIT_S),
                         .schema = &receiver_view_schema, .record = receiver };

    if (call_server(arena, &post, err) < 0)
        return -1;
    if (receiver->waiting > 0)
        return fail(err, ERROR_UNAVAILABLE,
                    "the test has not reached %s: %s. The server keeps trying, with %s in all",
                    receiver->address, text_or(receiver->problem, "it is still on its way"),
                    text_counted(arena, receiver->waiting, "message"));
    return 0;
}

static void warn_if_unreachable(struct arena *arena, const struct contact *contact,
                                const char *mail_user)
{
    struct error not_plain;
    const char *address = contact->mail.address;
    bool names_one = mail_user && check_email(mail_user, &not_plain) == 0;
    const char *wanted = names_one ? text_quote(arena, mail_user) : "ADDRESS";

    if (!address && (!contact->reachable || mail_user))
        log_line("warning: no mail will be sent until you run: berth user set --email %s", wanted);
    else if (!contact->reachable)
        log_line("warning: no mail will be sent until you run: berth user set --about %s,jobs",
                 texts_join(arena, contact->mail.about, ","));
    else if (mail_user && strcasecmp(mail_user, address) != 0)
        log_line("note: mail goes to %s, not to the script's %.80s; `berth user set --email` "
                 "changes that",
                 address, mail_user);
    if (contact->mail.problem)
        log_line("warning: mail to %s is not getting out: %s", address, contact->mail.problem);
}

int notify_resolve(struct session *session, bool asked, const char *mail_user,
                   struct policy *policy, struct error *err)
{
    struct contact contact;
    struct call get = { .path = "/v1/contact", .schema = &contact_schema, .record = &contact };

    if (asked)
        texts_add_once(session->arena, &policy->notify, NOTIFY_END);
    if (policy->notify.count == 0)
        return 0;
    if (session_call(session, &get, err) < 0)
        return -1;
    warn_if_unreachable(session->arena, &contact, mail_user);
    return 0;
}
