/* All that the agent's threads share: a slot each for the latest orders, listing, survey and
 * profile; a few counters; and requests to cancel a job or to take a listing. */
#ifndef AGENT_LOOPS_SHARED_STATE_H
#define AGENT_LOOPS_SHARED_STATE_H

#include "berth/base/text.h"

enum shared_slot {
    SHARED_ORDERS,  /* a struct orders; NULL until this process has the lease */
    SHARED_LISTING, /* a struct listing */
    SHARED_SURVEY,  /* a struct survey */
    SHARED_AGENT,   /* a struct agent */
    SHARED_SLOTS,
};

struct shared_state *shared_state_open(struct arena *arena);

/* Replaces a slot's value. It takes over the ARENA that CONTENTS is in, and leaves that arena
 * empty. CONTENTS may be NULL. */
void shared_state_post(struct shared_state *shared, enum shared_slot kind, struct arena *arena,
                       const void *contents);

/* The slot's latest value, or NULL. The value stays valid, and unchanged, until ARENA is freed. */
const void *shared_state_read(struct shared_state *shared, enum shared_slot kind,
                              struct arena *arena);

void shared_state_ask_cancel(struct shared_state *shared, const char *tag);
struct texts shared_state_take_cancels(struct shared_state *shared, struct arena *arena);

/* Asks the survey loop for a listing. shared_state_listing_asked() gives the time of the first such
 * request, by clock_steady(), or 0; TAKE clears the request. */
void shared_state_ask_listing(struct shared_state *shared);
int64_t shared_state_listing_asked(struct shared_state *shared, bool take);

enum shared_counter {
    COUNT_QUERIES,        /* that the scheduler has been sent */
    COUNT_BUILD_REQUESTS, /* times that a job has had to wait for a build */
    COUNT_BUILD_CHANGES,  /* times that a build has changed its state */
    SHARED_COUNTERS,
};

/* Adds MORE to a counter, and returns its value. */
int64_t shared_state_count(struct shared_state *shared, enum shared_counter counter, int64_t more);

/* Wakes every thread. Posting and asking do so too. */
void shared_state_wake(struct shared_state *shared);

/* Returns once there has been a wake-up since the count in *SEEN, which it updates; or after the
 * timeout. */
void shared_state_wait(struct shared_state *shared, uint64_t *seen, int64_t timeout_ms);

#endif
