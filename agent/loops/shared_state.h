/* All that the agent's threads share: a slot each for the latest orders, listing, survey and
 * profile; a few sets of names; a few counters; and the request to take a listing. */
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

/* Whether the slot has a value, without keeping that value in memory. */
bool shared_state_has(struct shared_state *shared, enum shared_slot kind);

enum shared_set {
    SET_TO_CANCEL, /* the tags of jobs that the launch loop is to cancel */
    SET_LAUNCHED,  /* the attempts whose files a launch loop has changed, for the watch loop */

    /* The ordered attempts whose gates the survey loop must read: those that are closed or to be
     * stopped, or that have children. Only the watch loop adds and removes them. */
    SET_TO_EXAMINE,
    SHARED_SETS,
};

/* Adding wakes every thread. Taking empties the set, and copying does not. */
void shared_state_add(struct shared_state *shared, enum shared_set set, const char *name);
void shared_state_remove(struct shared_state *shared, enum shared_set set, const char *name);
struct texts shared_state_take(struct shared_state *shared, enum shared_set set,
                               struct arena *arena);
struct texts shared_state_copy(struct shared_state *shared, enum shared_set set,
                               struct arena *arena);

/* Asks the survey loop for a listing. shared_state_listing_asked() gives the time of the first such
 * request, by clock_steady(), or 0; TAKE clears the request. */
void shared_state_ask_listing(struct shared_state *shared);
int64_t shared_state_listing_asked(struct shared_state *shared, bool take);

enum shared_counter {
    COUNT_QUERIES,        /* that the scheduler has been sent */
    COUNT_BUILD_REQUESTS, /* times that a job has had to wait for a build */
    COUNT_BUILD_CHANGES,  /* times that a build has changed its state */
    COUNT_LOST_RECORDS,   /* times that a submitted attempt has had no record */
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
