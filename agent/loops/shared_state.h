/* All that the agent's threads share: the latest orders, listing, survey and profile, and two kinds
 * of request. */
#ifndef AGENT_LOOPS_SHARED_STATE_H
#define AGENT_LOOPS_SHARED_STATE_H

#include "berth/base/text.h"

enum shared_slot {
    SHARED_ORDERS,  /* a struct orders; none until this copy holds the lease */
    SHARED_LISTING, /* a struct listing */
    SHARED_SURVEY,  /* a struct survey */
    SHARED_AGENT,   /* a struct agent */
    SHARED_SLOTS,
};

struct shared_state *shared_state_open(struct arena *arena);

/* Replaces a letter. It takes over CONTENTS's arena, which is left empty. CONTENTS may be NULL. */
void shared_state_post(struct shared_state *shared, enum shared_slot kind, struct arena *arena,
                       const void *contents);

/* The latest letter, or NULL. It stays valid, and unchanged, until the arena is freed. */
const void *shared_state_read(struct shared_state *shared, enum shared_slot kind,
                              struct arena *arena);

void shared_state_ask_cancel(struct shared_state *shared, const char *tag);
struct texts shared_state_take_cancels(struct shared_state *shared, struct arena *arena);

/* The second gives when, by clock_steady(), a listing was first asked for, or 0; TAKE clears it. */
void shared_state_ask_listing(struct shared_state *shared);
int64_t shared_state_listing_asked(struct shared_state *shared, bool take);

/* Adds to the count of queries of the scheduler, and returns it. */
int64_t shared_state_count_queries(struct shared_state *shared, int64_t more);

/* Wakes every thread. Posting and asking do so too. */
void shared_state_wake(struct shared_state *shared);

/* Returns once it has rung since *HEARD, which it updates; or after the timeout. */
void shared_state_wait(struct shared_state *shared, uint64_t *heard, int64_t timeout_ms);

#endif
