/* All that the agent's threads share: the latest orders, listing, survey and profile, and two kinds
 * of request. */
#ifndef AGENT_LOOPS_SHARED_STATE_H
#define AGENT_LOOPS_SHARED_STATE_H

#include "berth/base/text.h"

enum letter {
    LETTER_ORDERS,  /* a struct orders; none until this copy holds the lease */
    LETTER_LISTING, /* a struct listing */
    LETTER_SURVEY,  /* a struct survey */
    LETTER_AGENT,   /* a struct agent */
    LETTER_KINDS,
};

struct mailbox *mailbox_open(struct arena *arena);

/* Replaces a letter. It takes over CONTENTS's arena, which is left empty. CONTENTS may be NULL. */
void mailbox_post(struct mailbox *box, enum letter kind, struct arena *arena, const void *contents);

/* The latest letter, or NULL. It stays valid, and unchanged, until the arena is freed. */
const void *mailbox_read(struct mailbox *box, enum letter kind, struct arena *arena);

void mailbox_ask_cancel(struct mailbox *box, const char *tag);
struct texts mailbox_take_cancels(struct mailbox *box, struct arena *arena);

/* The second gives when, by clock_steady(), a listing was first asked for, or 0; TAKE clears it. */
void mailbox_ask_listing(struct mailbox *box);
int64_t mailbox_listing_asked(struct mailbox *box, bool take);

/* Adds to the count of queries of the scheduler, and returns it. */
int64_t mailbox_count_queries(struct mailbox *box, int64_t more);

/* Wakes every thread. Posting and asking do so too. */
void mailbox_ring(struct mailbox *box);

/* Returns once it has rung since *HEARD, which it updates; or after the timeout. */
void mailbox_wait(struct mailbox *box, uint64_t *heard, int64_t timeout_ms);

#endif
