/* One schedule: a party, a server and up to three clusters, stepped in an order that a seed draws.
 *
 * The decisions are the product's: server/core/, and the agent's launcher and watcher with their
 * gate, permit, records and judge. What those call for I/O is replaced when they are linked, and
 * each such call lets the rest of the world move on first, or kills its caller. */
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

/* A schedule has some of these, until its calm. */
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

/* Where a wrapper is in wrapper.sh. */
enum line {
    LINE_NONE,
    LINE_ARRIVE,
    LINE_AWAIT_PERMIT,
    LINE_FIND_LINK,
    LINE_MAKE_LINK,
    LINE_CHECK_LINK,
    LINE_RUN,
    LINE_EXIT,
};

/* A job of the scheduler's, and its wrapper. */
struct entrant {
    const char *attempt_id, *id, *folder, *gate;
    int64_t job_id, pack;
    bool on_its_way, omitted, forgotten;
    enum scheduler_job_state state;
    enum scheduler_job_state fate; /* once it has been signalled; pending is for a requeue */
    bool signalled;
    int64_t restarts, started_at, ended_at, exit_code;

    enum line line;
    int64_t number;
    const char *link;
    int64_t seats, running[MOST_JOBS]; /* the job in each seat, or 0 */
    bool cut_short;                    /* one of them was */
};

/* One process of an agent. Once it is dead, nothing that it does has any effect. */
struct copy {
    struct cluster *cluster;
    struct agent agent;
    struct thread {
        struct worker worker;
        bool busy;
        int64_t seen; /* the cluster's changes, when it last found nothing to do */
    } launcher, watcher;
    const struct orders *orders, *coming;
    bool dead;
};

struct cluster {
    int64_t agent_id;
    const char *name;
    int64_t skew_ms;
    bool races, crowded, online;
    int64_t changes; /* to anything that its agent could see */
    struct copy *copy;
    bool had_two_copies, disk_is_full, disk_was_full, was_purged;
    struct {
        LIST_OF(struct file);
    } files;
    struct {
        LIST_OF(struct entrant *);
    } queue;
    struct texts submitted; /* the tokens of all calls of the scheduler */
};

/* What the database has of an attempt. */
struct row {
    struct attempt attempt;
    int64_t job_id; /* 0 for a place of the group */
    int64_t logged[MOST_JOBS];
};

/* What really happened: a script was started. */
struct start {
    int64_t job_id;
    const struct entrant *by;
    int64_t restarts;
    bool succeeded;
};

struct parcel {
    struct cluster *from;
    struct reports reports;
};

extern struct world {
    struct arena arena;
    int64_t seed;
    uint64_t random;
    bool tells;
    int64_t now, serial;
    uint32_t faults; /* a bit for each kind that may still strike */
    int odds;        /* against something else happening in the middle of an agent's pass */
    int sloth;       /* odds against a job's starting or ending when it could */
    struct copy *caller;

    struct cluster clusters[MOST_CLUSTERS];
    int cluster_count;
    struct {
        LIST_OF(struct parcel);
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

void world_run(int64_t seed, bool tells);
int64_t draw(int64_t below);
bool strikes(enum fault fault, int odds);
int64_t cluster_time(const struct cluster *cluster);
#define tell(...) (world.tells ? tell_now(__VA_ARGS__) : (void)0)
PRINTF_LIKE(1) void tell_now(const char *format, ...);

/* Before each I/O of the agent's. Returns whether the caller is still alive. */
bool meanwhile(void);

/* These can strike at any time. They are also tried where they would do the most harm. */
void maybe_freeze(int odds);
void maybe_purge(struct cluster *cluster, const struct entrant *entrant, int odds);

extern const char *const fault_names[];

/* server.c */

struct row *server_row(const char *attempt_id);
void server_place(void);
void server_cancel(int64_t job_id, enum event_kind kind);
const struct orders *server_orders(struct cluster *cluster);
void server_hear(const struct parcel *parcel);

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
void scheduler_hurry(struct cluster *cluster); /* each job goes as far as the start of its script */
void entrant_step(struct cluster *cluster, struct entrant *entrant);
void entrant_signal(struct cluster *cluster, struct entrant *entrant,
                    enum scheduler_job_state fate);
void entrant_leave(struct cluster *cluster, struct entrant *entrant, int64_t exit_code);

/* wrapper.c */

void wrapper_step(struct cluster *cluster, struct entrant *entrant);
void wrapper_beat(struct cluster *cluster, struct entrant *entrant);

/* invariants.c: each prints what is violated and the seed, and exits. */

void check_submit(struct cluster *cluster, const char *attempt_id);
void check_start(const struct entrant *entrant, int64_t job_id);
void check_job(const struct job *before, const struct job *after);
void check_attempt(const struct attempt *before, const struct attempt *after);
void check_report(const struct report *report);
void check_ledger(void);
bool is_settled(void);
void check_end(void);

#endif
