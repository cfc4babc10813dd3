/* The agent's work is a few duties. Each has a thread, so that a hung scheduler or file system
 * holds up only what depends on it; `run --once` does them in turn instead.
 *
 * None keeps anything in memory that it could not find out again, so the agent needs no
 * shutdown: it can be killed at any instant. */
#ifndef AGENT_LOOPS_LOOP_H
#define AGENT_LOOPS_LOOP_H

#include "loops/shared_state.h"
#include "scheduler/scheduler.h"

#define UNTIL_RUNG (3600 * INT64_C(1000))

struct worker {
    const struct duty *duty;
    const struct agent *agent; /* for this pass; nothing may point into it afterwards */
    struct mailbox *box;
    struct client *client; /* its own */
    void *memory;          /* between passes; zeroed at first */
    struct arena kept;     /* for what that memory points to */
    bool hurried;          /* for --once: do not wait for the server */
};

struct duty {
    const char *name;
    size_t memory_size;

    /* Does what there is to do now. Returns the milliseconds until it should look again, should
     * the mailbox not ring before; or -1. */
    int64_t (*pass)(struct worker *worker, struct arena *arena, struct error *err);
};

extern const struct duty poller_duty, /* long-polls the server for orders */
    launcher_duty,                    /* stages and submits attempts, and cancels them */
    large_launcher_duty,              /* the same for those whose files take long */
    surveyor_duty,                    /* asks the scheduler about jobs and nodes */
    watcher_duty,                     /* reads gates and logs, and reports to the server */
    importer_duty,                    /* reports the jobs that were sent without Berth */
    courier_duty,                     /* sends back files */
    supplier_duty,                    /* sends the files that other clusters want */
    folders_duty; /* removes what may go, and reports the folders that are gone */

extern const struct duty teller_duty;  /* reads the site's own balance, and reports it */
extern const struct duty profile_duty; /* repeats the discovery, and takes up edits */

/* Also for `join` and `check`. */
int survey_take(struct arena *arena, const struct agent *agent, const struct listing *listing,
                struct survey *survey, struct error *err);
int survey_send(struct arena *arena, const struct agent *agent, struct client *client,
                const struct survey *survey, struct error *err);

/* How long a fault of the disk is waited out, before the job that needs those files is told. */
#define FILES_PATIENCE_MS (600 * SECOND_MS)

#endif
