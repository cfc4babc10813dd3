/* Calls that must not take effect twice, even if the user runs the command again.
 *
 * Such a call has an idempotency key, which is kept in a file in $XDG_STATE_HOME/berth until the
 * server has answered. If the user repeats the request within a day, after "cannot reach" or an
 * interrupt, the command finds that key and sends it again. */
#ifndef CLI_CLIENT_IDEMPOTENT_H
#define CLI_CLIENT_IDEMPOTENT_H

#include "client/session.h"

/* What the caller says about one request, and what call_idempotent() finds out about it. */
struct idempotent_request {
    const char *identity; /* two requests with equal identities are the same request */
    bool is_repeat;       /* output: the key was left by an earlier command */
    bool was_promised;    /* output: that command said "safe to run again", and was not killed */
};

/* If an earlier command's request got through but the body now differs, the error is
 * ERROR_CONFLICT, and the JSON of the answer has the "first_answer". */
int call_idempotent(struct session *session, struct idempotent_request *request, struct call *call,
                    struct error *err);

#endif
