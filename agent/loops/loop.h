/* The agent's work is a few loops. Each has a thread, so that a hung scheduler or file system
 * blocks only the loops that depend on it; `run --once` runs them one after another instead.
 *
 * No loop keeps anything in memory that it could not find out again, so the agent needs no
 * shutdown: it can be killed at any instant. */
#ifndef AGENT_LOOPS_LOOP_H
#define AGENT_LOOPS_LOOP_H

#include "loops/shared_state.h"
#include "scheduler/scheduler.h"

#define UNTIL_WOKEN (3600 * INT64_C(1000))

/* What one loop works with. */
struct worker {
    const struct loop *loop;
    const struct agent *agent; /* valid for this pass only; keep no pointer into it */
    struct shared_state *shared;
    struct client *client; /* not shared with other loops */
    void *memory;          /* the loop's state between passes; zeroed at first */
    struct arena kept;     /* owns what `memory` points to */
    bool once;             /* for --once: do not wait for the server */
};

struct loop {
    const char *name;
    size_t memory_size;

    /* Does what there is to do now. Returns the milliseconds until the next pass, which comes
     * sooner if the shared state changes; or -1 on an error. */
    int64_t (*pass)(struct worker *worker, struct arena *arena, struct error *err);

    /* Frees what the loop's state holds outside `kept`; or NULL. */
    void (*release)(const struct worker *worker);
};

/* For arena_defer(): frees all that a struct worker's loop has kept. */
void worker_release(void *worker);

extern const struct loop poll_loop, /* long-polls the server for orders */
    launch_loop,                    /* stages and submits attempts, and cancels them */
    large_launch_loop,              /* stages and submits attempts with many or large files */
    survey_loop,                    /* asks the scheduler about jobs and nodes */
    watch_loop,                     /* reads gates and logs, and reports to the server */
    import_loop,                    /* reports the jobs that were sent without Berth */
    output_loop,                    /* sends back files */
    supply_loop,                    /* sends the files that other clusters want */
    folders_loop;                   /* removes what may go, and reports the folders that are gone */

extern const struct loop data_loop, /* brings the data sets that attempts need */
    data_upkeep_loop;               /* lists added data sets, and deletes copies */

extern const struct loop balance_loop;      /* reads the site's own balance, and reports it */
extern const struct loop environments_loop; /* builds environments, and reports them */
extern const struct loop profile_loop;      /* repeats the discovery, and takes up edits */
extern const struct loop site_loop;         /* tells the lab the settings that describe the site */

/* The survey loop's two steps, which `join` and `check` use too. */
int survey_take(struct arena *arena, const struct agent *agent, const struct listing *listing,
                struct survey *survey, struct error *err);
int survey_send(struct arena *arena, const struct agent *agent, struct client *client,
                const struct survey *survey, struct error *err);

/* Tells the server how far the transfer or the build that the attempts wait for has got. The server
 * shows that text as the reason why their jobs wait. */
void report_progress(const struct worker *worker, struct arena *arena, struct texts attempt_ids,
                     const char *progress);

/* The site loop's one step, by which `setup` also tries an agent's token. */
int site_report_send(struct arena *arena, const struct agent *agent, struct client *client,
                     struct error *err);

/* How long a failing disk is retried, before the job that needs those files is failed. */
#define FILES_RETRY_MS (600 * SECOND_MS)

#endif
