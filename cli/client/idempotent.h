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

/* Makes the CALL with an idempotency key, and retries a few times if the server is unavailable. If
 * an earlier command's request got through with another body than this one, the error is
 * ERROR_CONFLICT, and the key "first_answer" of the answer's JSON has the server's answer to that
 * earlier request. */
int call_idempotent(struct session *session, struct idempotent_request *request, struct call *call,
                    struct error *err);

#endif
