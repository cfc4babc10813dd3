/* How long to wait after a failure: twice as long each time, up to a ceiling. The second half of
 * each wait is left to chance, so that a lab's agents do not all return at the same instant. */
#ifndef BERTH_BASE_BACKOFF_H
#define BERTH_BASE_BACKOFF_H

#include <stdint.h>

struct backoff {
    int64_t first_ms, longest_ms;
    int64_t last_ms; /* before chance; 0 starts over */
};

int64_t backoff_next(struct backoff *backoff);

#endif
