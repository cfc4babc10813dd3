/* How long to wait after a failure: twice as long each time, up to a ceiling. Each wait is
 * shortened at random by up to half, so that a lab's agents do not all retry at the same
 * instant. */
#ifndef BERTH_BASE_BACKOFF_H
#define BERTH_BASE_BACKOFF_H

#include <stdint.h>

struct backoff {
    int64_t first_ms, longest_ms;
    int64_t last_ms; /* the last wait, before it was shortened; set it to 0 to start over */
};

/* The next wait, in milliseconds. */
int64_t backoff_next(struct backoff *backoff);

#endif
