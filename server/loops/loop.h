/* The server's background work is a table of loops, in table.c. A loop is a function that does a
 * part of some work, in one pass. It runs again at once while it finds work; and otherwise after
 * its period, or when its topic is published.
 *
 * Loops that can hang for different reasons have different threads: an object store that does not
 * answer must not delay placement. The loops of one thread run one after another. All state is in
 * the database, so every server of a lab runs every loop. */
#ifndef SERVER_LOOPS_LOOP_H
#define SERVER_LOOPS_LOOP_H

#include "db/pubsub.h"
#include "notify/deliver.h"

/* What the loops share. None of it changes once they run. */
struct loop_context {
    struct db *db;
    struct pubsub *pubsub;
    struct deliveries *deliveries; /* only the outbox's loop uses it */
    int64_t keep_files_s, keep_logs_s;
    int64_t silence_s; /* an agent that has been offline this long is reported */
};

/* One loop as it runs. */
struct worker {
    const struct loop_context *context;
    void *memory;     /* kept between passes; zeroed at first */
    int64_t every_ms; /* the loop's period, which a pass may change */
    bool has_failed;  /* the last pass failed */
};

enum loop_thread {
    THREAD_PLACEMENT,
    THREAD_NOTIFICATIONS,
    THREAD_OUTBOX,
    THREAD_STORE,
    THREAD_HOUSEKEEPING,
    THREAD_COUNT,
};

/* A loop has one of TRANSACTION and PASS. Either returns more than 0 if there may be more to do. */
struct loop {
    const char *name; /* in the log */
    enum loop_thread thread;
    int64_t every_ms;
    const char *topic; /* or NULL; the loops of one thread can have only one topic */
    step_fn *transaction;
    int (*pass)(struct worker *worker, struct error *err); /* makes its own transactions */
    size_t memory_size;

    /* A pause between two passes while there is more to do, for work that is not urgent. */
    int64_t rest_ms;

    /* A pause once the work is done, so that a burst of messages causes only one more pass. */
    int64_t gather_ms;
};

/* Starts the threads of these LOOPS. Freeing the arena stops them. */
void loops_run(struct arena *arena, const struct loop_context *context, const struct loop *loops,
               size_t count);

#endif
