/* Mail, through the machine's own sendmail. */
#ifndef SERVER_NOTIFY_MAIL_H
#define SERVER_NOTIFY_MAIL_H

#include "berth/base/text.h"
#include "core/text/message.h"

struct mailer {
    const char *sendmail; /* NULL to search PATH, and then /usr/sbin */
    const char *from;     /* NULL for berth@HOST */
    const char *host;
    struct texts domains; /* allowed recipients' domains, with their subdomains; empty for any */
};

int mail_check_domain(struct arena *arena, struct texts domains, const char *address,
                      struct error *err);

/* The whole mail, in ASCII. The text is the same on every try, so a repeat has the same
 * Message-ID. */
const char *mail_render(struct arena *arena, const struct mailer *mailer,
                        const struct delivery *delivery);

/* ERROR_REFUSED means that the fault may lie with this message, and not with the receiver. */
int mail_send(struct arena *arena, const struct mailer *mailer, const struct delivery *delivery,
              int64_t timeout_ms, struct error *err);

#endif
