/* `berth-agent run`: the agent itself.
 *
 * It takes this host's lock and forks a working process under a watchdog (daemon/watchdog.h). The
 * working process runs each loop of loops/loop.h in a thread of its own, and retries a failed pass
 * with a growing delay. With --once it runs the loops one after another instead. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "berth/base/backoff.h"
#include "berth/base/clock.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "commands/commands.h"
#include "daemon/daemon.h"
#include "daemon/saved_env.h"
#include "daemon/service_job.h"
#include "daemon/watchdog.h"
#include "loops/loop.h"
#include "profile/load.h"
#include "scheduler/command.h"

#define FIRST_BACKOFF_MS 200
#define LONGEST_BACKOFF_MS (5 * SECOND_MS)

/* Longer than for the other loops, since a copy of the agent without the lease fails every poll. */
#define LONGEST_POLL_BACKOFF_MS (15 * SECOND_MS)

#define RENEWAL_S 3
#define UPGRADE_CHECK_S 2

struct settings {
    const char *dir;
    bool once, saved_env, if_started;
};

/* The loops whose order matters for --once. */
enum {
    POLL,
    PROFILE,
    SURVEY,
    LAUNCH,
    LARGE_LAUNCH,
    DATA,
    WATCH,
    FIRST_OTHER
};

/* Each loop gets a thread. A new loop goes at the end. */
static const struct loop *const loops[] = {
    [POLL] = &poll_loop,
    [PROFILE] = &profile_loop,
    [SURVEY] = &survey_loop,
    [LAUNCH] = &launch_loop,
    [LARGE_LAUNCH] = &large_launch_loop,
    [DATA] = &data_loop,
    [WATCH] = &watch_loop,
    [FIRST_OTHER] = &output_loop,
    &supply_loop,
    &import_loop,
    &balance_loop,
    &folders_loop,
    &environments_loop,
    &data_upkeep_loop,
    &site_loop,
};

static bool is_successor; /* this working process replaces an earlier one; see watchdog.h */
static int lock_file;
static atomic_bool retiring; /* this process is to be replaced once no submission is under way */

static struct worker *workers_create(struct arena *arena, const struct agent *agent, bool once)
{
    struct worker *workers = arena_alloc(arena, COUNT(loops) * sizeof *workers);
    struct shared_state *shared = shared_state_open(arena);

    shared_state_post(shared, SHARED_AGENT, &(struct arena){ 0 }, agent);
    for (size_t i = 0; i < COUNT(loops); i++) {
        workers[i] = (struct worker){ loops[i],
                                      agent,
                                      shared,
                                      client_open(arena, agent->identity.server),
                                      arena_alloc(arena, loops[i]->memory_size),
                                      .once = once };
        arena_defer(arena, worker_release, &workers[i]);
    }
    return workers;
}

static int64_t do_pass(struct worker *worker, struct error *err)
{
    struct arena arena = { 0 };

    worker->agent = shared_state_read(worker->shared, SHARED_AGENT, &arena);
    int64_t before = scheduler_commands_run(), delay = worker->loop->pass(worker, &arena, err);

    if (worker->loop == &survey_loop || worker->loop == &import_loop)
        shared_state_count(worker->shared, COUNT_QUERIES, scheduler_commands_run() - before);
    arena_free(&arena);
    return delay;
}

/* Runs one pass of a loop. LAUNCH and the loops after it are repeated while they have work. */
static int run_passes(struct worker *workers, size_t index, struct error *err)
{
    int64_t delay;

    do
        delay = do_pass(&workers[index], err);
    while (delay == 0 && index >= LAUNCH);
    return delay < 0 ? -1 : 0;
}

static int run_in_sequence(struct worker *workers, struct error *err)
{
    /* The first poll makes the agent count as online. The second poll collects the orders that the
     * server has made since, now that it has a survey and an online agent. The last pass of the
     * launch loop is for the cancels that the watch loop asks for. */
    static const size_t first[] = { POLL, PROFILE, SURVEY,       WATCH, POLL,
                                    DATA, LAUNCH,  LARGE_LAUNCH, WATCH, LAUNCH };

    for (size_t i = 0; i < COUNT(first); i++)
        if (run_passes(workers, first[i], err) < 0)
            return -1;
    for (size_t i = FIRST_OTHER; i < COUNT(loops); i++)
        if (run_passes(workers, i, err) < 0)
            return -1;
    return 0;
}

static void start_thread(pthread_t *thread, void *(*function)(void *), void *object)
{
    if (pthread_create(thread, NULL, function, object) != 0) {
        log_event(LOG_ERROR, NO_FIELDS,
                  "cannot start a thread; is this account at its limit of processes?");
        _exit(EXIT_FAILURE);
    }
}

struct lease_renewal {
    struct worker *poll_worker; /* with a shared state of its own, which no other loop reads */
    sem_t done;
};

static void *renew_lease(void *object)
{
    struct lease_renewal *renewal = object;
    struct error ignored; /* the round's own polls report the same error */

    for (;;) {
        struct timespec due = { clock_now() / SECOND_MS + RENEWAL_S };

        if (sem_timedwait(&renewal->done, &due) == 0)
            return NULL;
        do_pass(renewal->poll_worker, &ignored);
    }
}

/* Runs one round. A large transfer or a slow scheduler can make it longer than a lease, so a second
 * thread keeps polling to renew the lease. */
static int run_once(struct arena *arena, const struct agent *agent, struct error *err)
{
    struct worker *workers = workers_create(arena, agent, true);
    struct lease_renewal renewal = { &workers_create(arena, agent, true)[POLL] };
    pthread_t thread;

    sem_init(&renewal.done, 0, 0);
    start_thread(&thread, renew_lease, &renewal);
    int result = run_in_sequence(workers, err);

    sem_post(&renewal.done);
    pthread_join(thread, NULL);
    return result;
}

/* Whether a failed poll ends the agent. An untrusted certificate does so only before the first
 * successful poll: later it may be a proxy's temporary fault. */
static bool is_fatal(const struct error *err, bool has_worked)
{
    return err->kind == ERROR_UNAUTHORIZED || (err->kind == ERROR_UNTRUSTED && !has_worked);
}

/* Exits. A refused token stays refused, so in that case nothing may restart this agent either. */
static _Noreturn void give_up(struct shared_state *shared, const struct error *err)
{
    struct arena arena = { 0 };
    const struct agent *agent = shared_state_read(shared, SHARED_AGENT, &arena);
    struct error ignored;

    if (err->kind == ERROR_UNAUTHORIZED) {
        daemon_set_wanted(&arena, agent, false, &ignored);
        service_job_end(&arena, agent, &ignored);
    }
    _exit(EXIT_FAILURE);
}

static void *run_loop(void *object)
{
    struct worker *worker = object;
    bool is_poll_loop = worker->loop == &poll_loop, has_worked = is_successor, has_settled = false;
    struct backoff backoff = { FIRST_BACKOFF_MS,
                               is_poll_loop ? LONGEST_POLL_BACKOFF_MS : LONGEST_BACKOFF_MS };
    struct error last = { 0 }, err;

    for (uint64_t last_wakeup = 0; is_poll_loop || !retiring;) {
        int64_t delay = do_pass(worker, &err);

        /* The survey loop also returns a delay when it has only waited, which does not mean that
         * its last error is over. */
        if (delay <= 0 || worker->loop != &survey_loop)
            log_change(worker->loop->name, &last, delay < 0 ? &err : NULL);
        if (delay < 0 && is_poll_loop && is_fatal(&err, has_worked))
            give_up(worker->shared, &err);
        if (is_poll_loop && !has_settled) {
            has_settled = true;
            file_try_lock(lock_file, LOCK_FIRST_POLL_DONE);
        }
        if (delay >= 0) {
            has_worked = true;
            backoff.last_ms = 0;
            shared_state_wait(worker->shared, &last_wakeup, delay);
        } else {
            clock_sleep(backoff_next(&backoff));
        }
    }
    if (worker->loop == &launch_loop)
        watchdog_replace_me();
    return NULL;
}

/* Replaces this process, for that REASON. The launch loop gets time to finish its pass, and then
 * exits the process itself. Exiting in the middle of a submission is safe, but leaves that job's
 * state unknown for some survey intervals. */
static void retire(struct shared_state *shared, const sigset_t *signals, const char *reason)
{
    log_line("%s; a new one takes over", reason);
    retiring = true;
    shared_state_wake(shared);

    /* A wait can end early, with EINTR: a SIGCHLD for a thread that blocks it, as each does while
     * it starts a program, wakes this thread instead. */
    for (int64_t deadline = clock_steady() + SCHEDULER_TIMEOUT_MS; clock_steady() < deadline;)
        if (sigtimedwait(signals, NULL, &(struct timespec){ 1 }) > 0)
            return;
    watchdog_replace_me();
}

static _Noreturn void run_threads(struct worker *workers, const struct programs_watch *programs)
{
    sigset_t signals;
    int received;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGPROF);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    watchdog_watch_cpu(workers->agent->profile.cpu_limit_s);
    for (size_t i = 0; i < COUNT(loops); i++) {
        pthread_t thread;

        start_thread(&thread, run_loop, &workers[i]);
        pthread_detach(thread);
    }
    do
        received = sigtimedwait(&signals, NULL, &(struct timespec){ UPGRADE_CHECK_S });
    while (received < 0 && !programs_have_changed(programs));
    if (received < 0)
        retire(workers->shared, &signals,
               "this process is out of date, since the programs were upgraded");
    if (received == SIGPROF)
        retire(workers->shared, &signals,
               "this process has used half of the CPU time that one may");
    log_line("stopped; jobs go on");
    _exit(EXIT_SUCCESS); /* there is nothing to save */
}

/* Restores the environment before it loads the profile, since "~/" in the profile depends on
 * $HOME. */
static int load(struct arena *arena, const struct settings *settings, struct agent *agent,
                struct error *err)
{
    if (agent_locate(arena, settings->dir, agent, err) < 0
        || agent_load_identity(arena, agent, err) < 0
        || (settings->saved_env && saved_env_restore(arena, agent, err) < 0))
        return -1;
    saved_env_restore_proxy(arena, agent);
    return agent_load_profile(arena, agent, err);
}

/* A new working process inherits the profile that the watchdog loaded at its start, which may be
 * from before an edit that added `signers`. So it does nothing until it has loaded the current
 * profile. */
static void await_profile(struct arena *arena, struct agent *agent)
{
    struct error last = { 0 }, err;

    for (;; clock_sleep(LONGEST_BACKOFF_MS)) {
        struct arena scratch = { 0 };
        struct agent trial = *agent;
        bool is_sound = agent_load_profile(&scratch, &trial, &err) == 0;

        arena_free(&scratch);
        if (is_sound && agent_load_profile(arena, agent, &err) == 0)
            return;
        log_change("profile", &last, &err);
    }
}

static int run(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct agent agent;

    if (load(call->arena, settings, &agent, err) < 0
        || agent_claim_work_dir(call->arena, &agent, err) < 0)
        return -1;
    int lock = agent_open_lock(call->arena, &agent, err);

    if (lock < 0)
        return -1;
    if (!file_try_lock(lock, 0) && file_lock_holder(lock, 0)) /* some file systems lack locks */
        return fail(err, ERROR_CONFLICT, "this agent is already running (pid %d)",
                    (int)file_lock_holder(lock, 0));
    /* We take the lock and then look for started.HOST. `stop` removes started.HOST and then looks
     * at the lock. So in a race, one of us sees what the other did. */
    if (settings->if_started && !daemon_is_wanted(call->arena, &agent))
        return 0;
    signal(SIGPIPE, SIG_IGN);
    log_as_records();
    if (!settings->once)
        log_line("agent for %s (%s) on %s, with the server at %s", agent.identity.cluster,
                 agent.profile.scheduler, agent.sender.host, agent.identity.server.url);
    struct programs_watch programs = programs_watch(call->arena, &agent, lock);
    int succession = watchdog_start(&programs, err);

    if (succession < 0)
        return -1;
    is_successor = succession;
    lock_file = lock;
    if (is_successor)
        await_profile(call->arena, &agent);
    if (settings->once)
        return run_once(call->arena, &agent, err);
    run_threads(workers_create(call->arena, &agent, false), &programs);
}

#define AT(member) offsetof(struct settings, member)

static const struct flag flags[] = {
    DIR_FLAG,
    { "--once", NULL, NULL, AT(once), "do one round of work and exit" },
    { "--saved-env", NULL, NULL, AT(saved_env),
      "in the environment that `join`, `start` or `autostart` last saved" },
    { "--if-started", NULL, NULL, AT(if_started), "only between `start` and `stop` on this host" },
    { 0 },
};

const struct command run_command = {
    .name = "run",
    .summary = "Run the agent in the foreground",
    .details = "It can be killed at any time. Its jobs go on, and it catches up when it is back.",
    .example = "berth-agent run",
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
