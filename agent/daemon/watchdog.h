/* A running agent is two processes. The one that was started, the watchdog, only keeps the lock and
 * waits, so its pid lasts and it uses no CPU time. Its child does the work, and is replaced:
 *
 *  - before it reaches the site's CPU time limit for one process, which a fork resets;
 *  - when its lease is about to run out. A kernel timer kills the child then, so it cannot act
 *    without a lease even if it was suspended in the middle of something. Its successor must ask
 *    for the lease again.
 *
 * When the agent's programs have been upgraded, the child leaves too, and the watchdog becomes the
 * new program. */
#ifndef AGENT_DAEMON_WATCHDOG_H
#define AGENT_DAEMON_WATCHDOG_H

#include <stdbool.h>
#include <stdint.h>

#include "daemon/programs.h"

/* Returns only in a child: 0 in the first, and 1 in its successors. The watchdog passes on SIGTERM
 * and SIGINT, and exits with the status of its last child. A child dies with the watchdog. Call
 * this before starting any thread. */
int watchdog_start(struct programs_watch *programs, struct error *err);

/* The rest is for the child. */

/* Exits, and has the watchdog start a new child at once. */
_Noreturn void watchdog_replace_me(void);

/* Asks for SIGPROF at half of the CPU time that this process may use: the lesser of RLIMIT_CPU and
 * LIMIT_S, which is 0 for none. */
void watchdog_watch_cpu(int64_t limit_s);

/* Milliseconds, by a clock that never jumps and goes on while the machine sleeps. */
int64_t watchdog_clock(void);

/* Has this process killed at that time of watchdog_clock(), unless a later call moves the time. */
void watchdog_kill_me_at(int64_t time_ms);

#endif
