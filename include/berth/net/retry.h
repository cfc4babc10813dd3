/* The one way in which a client tries a failed request again:
 *
 *     struct retry retry = { ERROR_UNAVAILABLE, .deadline = ..., .pause_ms = 500 };
 *
 *     while (request(err) < 0)
 *         if (!retry_pause(&retry, err))
 *             return -1;
 *
 * Only the caller knows whether its request is safe to repeat. The pauses are fixed, unlike those
 * of backoff.h, since a user is waiting for the answer. */
#ifndef BERTH_NET_RETRY_H
#define BERTH_NET_RETRY_H

#include <stdbool.h>
#include <stdint.h>

#include "berth/base/error.h"

#define NO_DEADLINE INT64_MAX

struct retry {
    enum error_kind kind; /* the only kind of failure that is worth another try */
    int64_t deadline;     /* by clock_steady(); with 0 there is no second try */
    int most_tries;       /* counting the first; 0 for no limit */
    int64_t pause_ms;
    bool pauses_grow; /* the Nth pause is N times pause_ms */

    /* If there is a notice, the first failure prints "PROGRAM: the error; NOTICE". */
    const char *program, *notice;

    int failures; /* so far; a caller that has had a success may set it back to 0 */
};

/* To be called after each failure. Returns true, after a pause, if the caller should try again. */
bool retry_pause(struct retry *retry, const struct error *err);

#endif
