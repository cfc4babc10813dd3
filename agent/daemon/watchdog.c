#include "daemon/watchdog.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "berth/base/backoff.h"
#include "berth/base/clock.h"
#include "berth/os/log.h"
#include "berth/os/process.h"

#define EXIT_REPLACE_ME 75
#define ENDED_BY(signal) (128 + (signal))
#define FIRST_PAUSE_MS 100
#define LONGEST_PAUSE_MS (30 * SECOND_MS)

static timer_t lease_timer;

static struct timespec timespec_of(int64_t milliseconds)
{
    return (struct timespec){ milliseconds / SECOND_MS, milliseconds % SECOND_MS * 1000000 };
}

static int become_child(pid_t watchdog, const sigset_t *mask, struct error *err)
{
    struct sigevent kill_event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };

    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0
        || timer_create(CLOCK_BOOTTIME, &kill_event, &lease_timer) < 0)
        return fail_errno(err, "cannot set the timer that guards the lease");
    if (getppid() != watchdog)
        _exit(EXIT_FAILURE);
    return sigprocmask(SIG_SETMASK, mask, NULL);
}

/* Waits for the child, and passes signals on to it. Returns the child's exit status if it is to be
 * replaced; otherwise the watchdog exits too. */
static int wait_for_child(pid_t child, const sigset_t *signals)
{
    bool stopping = false;
    int status, received;

    while (!process_ended(child, &status)) {
        if (sigwait(signals, &received) == 0 && received != SIGCHLD) {
            stopping = true;
            kill(child, received);
            kill(child, SIGCONT);
        }
    }
    if (status != EXIT_REPLACE_ME && status != ENDED_BY(SIGKILL) && status != ENDED_BY(SIGXCPU))
        _exit(status);
    if (stopping)
        _exit(EXIT_SUCCESS);
    return status;
}

/* Waits longer each time, so as not to flood a machine that kills every child or has no room for
 * one. */
static void pause_after_trouble(struct backoff *backoff, int64_t lifetime_ms, sigset_t signals)
{
    if (lifetime_ms > LONGEST_PAUSE_MS)
        backoff->last_ms = 0;
    struct timespec pause = timespec_of(backoff_next(backoff));

    sigdelset(&signals, SIGCHLD);
    if (sigtimedwait(&signals, NULL, &pause) > 0)
        _exit(EXIT_SUCCESS);
}

int watchdog_start(struct programs_watch *programs, struct error *err)
{
    struct backoff backoff = { FIRST_PAUSE_MS, LONGEST_PAUSE_MS };
    pid_t watchdog = getpid();
    sigset_t signals, mask;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, &mask);
    for (bool is_successor = false;; is_successor = true) {
        int64_t started_at = clock_steady();
        /* A plain fork, since the child goes on in this program with the agent already loaded. */
        pid_t child = fork();

        if (child == 0)
            return become_child(watchdog, &mask, err) < 0 ? -1 : is_successor;
        if (child < 0 && !is_successor)
            return fail_errno(err, "cannot start a process");
        if (child > 0 && wait_for_child(child, &signals) == EXIT_REPLACE_ME) {
            if (programs_have_changed(programs))
                programs_run_new(programs, &mask);
            continue;
        }
        log_event(LOG_WARNING, NO_FIELDS, "%s",
                  child < 0 ? "cannot start a process; is this account at its limit?"
                            : "the working process was killed, because its lease was running out "
                              "or by the system; starting another");
        pause_after_trouble(&backoff, clock_steady() - started_at, signals);
    }
}

void watchdog_replace_me(void)
{
    _exit(EXIT_REPLACE_ME);
}

void watchdog_watch_cpu(int64_t limit_s)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_CPU, &limit) == 0 && limit.rlim_cur < INT32_MAX
        && (!limit_s || (int64_t)limit.rlim_cur < limit_s))
        limit_s = (int64_t)limit.rlim_cur;
    struct itimerval half = { .it_value = { limit_s / 2, limit_s % 2 * 500000 } };

    setitimer(ITIMER_PROF, &half, NULL);
}

int64_t watchdog_clock(void)
{
    struct timespec now;

    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND_MS + now.tv_nsec / 1000000;
}

void watchdog_kill_me_at(int64_t time_ms)
{
    struct itimerspec once = { .it_value = timespec_of(time_ms) };

    if (timer_settime(lease_timer, TIMER_ABSTIME, &once, NULL) < 0 || time_ms <= watchdog_clock())
        raise(SIGKILL);
}
