#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "berth/clock.h"
#include "berth/file.h"
#include "berth/log.h"
#include "commands/commands.h"
#include "duties/duty.h"

#define FIRST_BACKOFF_MS 200
#define LONGEST_BACKOFF_MS 5000

struct settings {
    const char *dir;
    bool once;
};

enum {
    POLLER,
    SURVEYOR,
    LAUNCHER,
    WATCHER,
    COURIER,
    IMPORTER,
    TELLER,
    WORKERS
};

static void release_kept(void *worker)
{
    arena_free(&((struct worker *)worker)->kept);
}

static struct worker *hire(struct arena *arena, const struct agent *agent, bool hurried)
{
    static const struct duty *const duties[] = { &poller_duty,  &surveyor_duty, &launcher_duty,
                                                 &watcher_duty, &courier_duty,  &importer_duty,
                                                 &teller_duty };
    struct worker *workers = arena_alloc(arena, WORKERS * sizeof *workers);
    struct mailbox *box = mailbox_open(arena);

    for (int i = 0; i < WORKERS; i++) {
        workers[i] = (struct worker){ duties[i],
                                      agent,
                                      box,
                                      client_open(arena, agent->identity.server),
                                      arena_alloc(arena, duties[i]->memory_size),
                                      .hurried = hurried };
        arena_defer(arena, release_kept, &workers[i]);
    }
    return workers;
}

static int64_t do_pass(struct worker *worker, struct error *err)
{
    struct arena arena = { 0 };
    int64_t delay = worker->duty->pass(worker, &arena, err);

    arena_free(&arena);
    return delay;
}

static int run_once(struct worker *workers, struct error *err)
{
    /* The first poll makes the agent count as online, and the second collects what that and the
     * survey brought. The launcher's last turn is for the cancels that the watcher asks for. */
    static const int turns[] = { POLLER,  SURVEYOR, WATCHER, POLLER,   LAUNCHER,
                                 WATCHER, LAUNCHER, COURIER, IMPORTER, TELLER };

    for (size_t i = 0; i < COUNT(turns); i++) {
        int64_t delay;

        do
            delay = do_pass(&workers[turns[i]], err);
        while (delay == 0 && turns[i] >= LAUNCHER);
        if (delay < 0)
            return -1;
    }
    return 0;
}

/* A wrong certificate may be a proxy's passing whim, unless it is the first thing that we see. */
static bool is_fatal(const struct error *err, bool has_worked)
{
    return err->kind == ERROR_UNAUTHORIZED || (err->kind == ERROR_UNTRUSTED && !has_worked);
}

static void *work(void *object)
{
    struct worker *worker = object;
    struct error last = { 0 }, err;
    int64_t backoff = FIRST_BACKOFF_MS;
    bool has_worked = false;

    for (uint64_t heard = 0;;) {
        int64_t delay = do_pass(worker, &err);

        /* The surveyor waits by succeeding, which says nothing about its last error. */
        if (delay <= 0 || worker->duty != &surveyor_duty)
            log_change(worker->duty->name, &last, delay < 0 ? &err : NULL);
        if (delay >= 0) {
            has_worked = true;
            backoff = FIRST_BACKOFF_MS;
            mailbox_wait(worker->box, &heard, delay);
        } else if (worker->duty == &poller_duty && is_fatal(&err, has_worked)) {
            _exit(EXIT_FAILURE);
        } else {
            /* With jitter, so that a lab's agents do not all return at the same instant. */
            clock_sleep(backoff / 2 + clock_now() % (backoff / 2));
            backoff = MIN(2 * backoff, LONGEST_BACKOFF_MS);
        }
    }
    return NULL;
}

static _Noreturn void run_threads(struct worker *workers)
{
    sigset_t signals;
    int received;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    for (int i = 0; i < WORKERS; i++) {
        pthread_t thread;

        if (pthread_create(&thread, NULL, work, &workers[i]) != 0) {
            log_event(LOG_ERROR, NO_FIELDS,
                      "cannot start a thread; is this account at its limit of processes?");
            _exit(EXIT_FAILURE);
        }
    }
    sigwait(&signals, &received);
    log_line("stopped; jobs go on");
    _exit(EXIT_SUCCESS); /* there is nothing to save */
}

static int run(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct agent agent;

    if (agent_load(call->arena, settings->dir, &agent, err) < 0)
        return -1;
    int lock = agent_open_lock(call->arena, &agent, err);

    if (lock < 0)
        return -1;
    if (!file_try_lock(lock, 0) && file_lock_holder(lock, 0)) /* a file system may have no locks */
        return fail(err, ERROR_CONFLICT, "this agent is already running (pid %d)",
                    (int)file_lock_holder(lock, 0));
    signal(SIGPIPE, SIG_IGN);
    log_as_records();
    struct worker *workers = hire(call->arena, &agent, settings->once);

    if (settings->once)
        return run_once(workers, err);
    log_line("agent for %s (%s), with the server at %s", agent.identity.cluster,
             agent.profile.scheduler, agent.identity.server.url);
    run_threads(workers);
}

static const struct flag flags[] = {
    DIR_FLAG,
    { "--once", NULL, NULL, offsetof(struct settings, once), "do one round of work and exit" },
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
