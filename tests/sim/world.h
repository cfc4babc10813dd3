/* One schedule: a job set, a server and up to three clusters, stepped in an order that a seed
 * draws.
 *
 * The decisions are the product's: server/core/, and the agent's launch and watch loops with their
 * gate, permit, records and attempt state. The linker replaces the functions that those call for
 * I/O. Each such call may first let the rest of the world move on, or kill its caller.
 *
 * A seed draws other steps once the agent's I/O changes, so a seed is worth keeping only until
 * then. */
#ifndef TESTS_SIM_WORLD_H
#define TESTS_SIM_WORLD_H

#include "core/placement/racing.h"
#include "loops/loop.h"

/* Defines what the product gets in place of NAME. CMakeLists.txt tells the linker. */
#define STAND_IN(type, name)                                                                       \
    __typeof__(name) __wrap_##name;                                                                \
    type __wrap_##name

#define MOST_CLUSTERS 3
#define MOST_JOBS 4
#define POLL_MS (DEFAULT_POLL_S * SECOND_MS)

/* Each schedule draws some of these, which can occur until its fault phase ends. */
#define NEWS_FOLDER "/work/news"

enum fault {
    FAULT_LOST_MESSAGE,
    FAULT_LATE_MESSAGE,
    FAULT_REPEATED_MESSAGE,
    FAULT_KILLED_AGENT,
    FAULT_SECOND_COPY,
    FAULT_LOST_RECORDS,
    FAULT_SILENT_AGENT,
    FAULT_REFUSAL,
    FAULT_UNSURE_SUBMIT,
    FAULT_LATE_SUBMIT,
    FAULT_DUPLICATE,
    FAULT_SHORT_LISTING,
    FAULT_FORGOTTEN_JOB,
    FAULT_FAILED_CANCEL,
    FAULT_REQUEUE,
    FAULT_EVICTION,
    FAULT_TIME_LIMIT,
    FAULT_CANCEL_THERE,
    FAULT_FAILING_SCRIPT,
    FAULT_FULL_DISK,
    FAULT_PURGE,
    FAULT_LOST_NEWS,
    FAULT_CANCEL,
    FAULTS
};

struct file {
    const char *path;
    uint64_t hash; /* of the path; 0 once it is removed */
    const char *text;
    const json_t *record;
    int64_t changed_at;
};

/* Where a wrapper is in its script. */
enum wrapper_position {
    AT_NONE,
    AT_ARRIVE,
    AT_AWAIT_PERMIT,
    AT_FIND_LINK,
    AT_MAKE_LINK,
    AT_CHECK_LINK,
    AT_RUN,
    AT_EXIT,
};

/* A job of the scheduler's, and its wrapper. */
struct batch_job {
    const char *attempt_id, *id, *folder, *gate;
    int64_t job_id, pack;
    bool on_its_way, omitted, forgotten;
    enum scheduler_job_state state;
    enum scheduler_job_state next_state; /* after its signal; pending is for a requeue */
    bool signalled;
    int64_t restarts, started_at, ended_at, exit_code;

    enum wrapper_position position;
    int64_t number;
    const char *link;
    int64_t seats, running[MOST_JOBS]; /* the job in each seat, or 0 */
    bool cut_short;                    /* a signal has ended one of those jobs */
};

/* One process of an agent. Once it is dead, nothing that it does has any effect. */
struct copy {
    struct cluster *cluster;
    struct agent agent;
    struct thread {
        struct worker worker;
        bool busy;
        int64_t seen;   /* the cluster's `changes` when this thread last found nothing to do */
        int64_t due_at; /* when its next pass comes, even without a change */
    } launcher, watcher;
    const struct orders *orders, *coming;
    bool dead;
};

struct cluster {
    int64_t agent_id;
    const char *name;
    int64_t skew_ms;
    bool races, crowded, online;
    int64_t changes; /* counts the changes to anything that its agent could see */
    struct copy *copy;
    bool had_two_copies, disk_is_full, disk_was_full, was_purged;
    struct {
        LIST_OF(struct file);
    } files;
    struct {
        LIST_OF(struct batch_job *);
    } queue;
    struct texts submitted; /* the attempt ids of all calls of the scheduler */
};

/* What the database has of an attempt. */
struct row {
    struct attempt attempt;
    int64_t job_id; /* 0 for a pooled attempt */
    int64_t logged[MOST_JOBS];
};

/* What really happened: a script was started. */
struct start {
    int64_t job_id;
    const struct batch_job *by;
    int64_t restarts;
    bool succeeded;
};

struct message {
    struct cluster *from;
    struct reports reports;
};

extern struct world {
    struct arena arena;
    struct arena workers; /* is freed first, since the loops refer to orders in the other */
    int64_t seed;
    uint64_t random;
    bool traces;
    int64_t now, serial;
    uint32_t faults; /* a bit for each kind that may still occur */
    int odds;        /* against other steps happening in the middle of an agent's pass */
    int delay_odds;  /* odds against a job's starting or ending when it could */
    struct copy *caller;

    struct cluster clusters[MOST_CLUSTERS];
    int cluster_count;
    struct {
        LIST_OF(struct message);
    } late;

    struct job_set set; /* without its jobs and attempts */
    struct job jobs[MOST_JOBS];
    int64_t job_count;
    struct {
        LIST_OF(struct row);
    } rows;
    int64_t ledger[ENTRY_CHARGE + 1];

    struct {
        LIST_OF(struct start);
    } starts;
} world;

/* Over all schedules. */
extern struct totals {
    int64_t steps, attempts, starts, faults[FAULTS], states[JOB_LOST + 1];
} totals;

/* world.c */

void world_run(int64_t seed, bool traces);
int64_t draw(int64_t below);
bool fault_occurs(enum fault fault, int odds);
int64_t cluster_time(const struct cluster *cluster);
#define trace(...) (world.traces ? trace_now(__VA_ARGS__) : (void)0)
PRINTF_LIKE(1) void trace_now(const char *format, ...);

/* Called before each I/O of the agent's, to let other things happen first. Returns whether the
 * agent is still alive. */
bool before_io(void);

/* These faults can occur at any time. They are also tried where they would do the most harm. */
void maybe_freeze(int odds);
void maybe_purge(struct cluster *cluster, const struct batch_job *batch_job, int odds);

extern const char *const fault_names[];

/* server.c */

struct row *server_row(const char *attempt_id);
void server_place(void);
void server_cancel(int64_t job_id, enum event_kind kind);
const struct orders *server_orders(struct cluster *cluster);
void server_receive(const struct message *message);

/* agent.c */

void agent_start(struct cluster *cluster);
void agent_poll(struct copy *copy);
void agent_list(struct copy *copy);
void agent_pass(struct copy *copy, struct thread *thread);

/* disk.c: each is one atomic operation. */

struct file *disk_find(struct cluster *cluster, const char *path);
struct file *disk_write(struct cluster *cluster, const char *path, const char *text); /* or NULL */
void disk_remove_within(struct cluster *cluster, const char *prefix);

/* scheduler.c */

extern const struct scheduler simulated_scheduler;
void scheduler_start_all(
    struct cluster *cluster); /* each job goes as far as the start of its script */
void batch_job_step(struct cluster *cluster, struct batch_job *batch_job);
void batch_job_signal(struct cluster *cluster, struct batch_job *batch_job,
                      enum scheduler_job_state next_state);
void batch_job_leave(struct cluster *cluster, struct batch_job *batch_job, int64_t exit_code);

/* wrapper.c */

void wrapper_step(struct cluster *cluster, struct batch_job *batch_job);
void wrapper_beat(struct cluster *cluster, struct batch_job *batch_job);

/* invariants.c: each prints what is violated and the seed, and exits. */

void check_submit(struct cluster *cluster, const char *attempt_id);
void check_start(const struct batch_job *batch_job, int64_t job_id);
void check_job_change(const struct job *before, const struct job *after);
void check_attempt_change(const struct attempt *before, const struct attempt *after);
void check_report(const struct report *report);
void check_ledger(void);
bool is_settled(void);
void check_end(void);

#endif
