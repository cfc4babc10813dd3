/* The agent's work is a few duties. Each has a thread, so that a hung scheduler or file system
 * holds up only what depends on it; `run --once` does them in turn instead.
 *
 * None keeps anything in memory that it could not find out again, so the agent needs no
 * shutdown: it can be killed at any instant. */
#ifndef AGENT_LOOPS_LOOP_H
#define AGENT_LOOPS_LOOP_H

#include "loops/shared_state.h"
#include "scheduler/scheduler.h"

#define UNTIL_WOKEN (3600 * INT64_C(1000))

struct worker {
    const struct loop *loop;
    const struct agent *agent; /* for this pass; nothing may point into it afterwards */
    struct shared_state *shared;
    struct client *client; /* its own */
    void *memory;          /* between passes; zeroed at first */
    struct arena kept;     /* for what that memory points to */
    bool once;             /* for --once: do not wait for the server */
};

struct loop {
    const char *name;
    size_t memory_size;

    /* Does what there is to do now. Returns the milliseconds until it should look again, should
     * the mailbox not ring before; or -1. */
    int64_t (*pass)(struct worker *worker, struct arena *arena, struct error *err);
};

extern const struct loop poll_loop, /* long-polls the server for orders */
    launch_loop,                    /* stages and submits attempts, and cancels them */
    large_launch_loop,              /* the same for those whose files take long */
    survey_loop,                    /* asks the scheduler about jobs and nodes */
    watch_loop,                     /* reads gates and logs, and reports to the server */
    import_loop,                    /* reports the jobs that were sent without Berth */
    output_loop,                    /* sends back files */
    supply_loop,                    /* sends the files that other clusters want */
    folders_loop;                   /* removes what may go, and reports the folders that are gone */

extern const struct loop balance_loop; /* reads the site's own balance, and reports it */
extern const struct loop profile_loop; /* repeats the discovery, and takes up edits */

/* Also for `join` and `check`. */
int survey_take(struct arena *arena, const struct agent *agent, const struct listing *listing,
                struct survey *survey, struct error *err);
int survey_send(struct arena *arena, const struct agent *agent, struct client *client,
                const struct survey *survey, struct error *err);

/* How long a fault of the disk is waited out, before the job that needs those files is told. */
#define FILES_PATIENCE_MS (600 * SECOND_MS)

#endif
