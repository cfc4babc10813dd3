/* A running agent is two processes. The one that was started, the keeper, only holds the lock and
 * waits, so its pid lasts and it uses no CPU time. Its child does the work, and is replaced:
 *
 *  - before the site's limit of CPU time for one process, which a fork starts anew;
 *  - when its lease is about to run out. The kernel kills it then, so it does nothing more even if
 *    it was stopped in the middle of something, and its successor must ask for the lease. */
#ifndef AGENT_DAEMON_WATCHDOG_H
#define AGENT_DAEMON_WATCHDOG_H

#include <stdbool.h>
#include <stdint.h>

#include "berth/base/error.h"

/* Returns only in a child: 0 in the first, and 1 in its successors. The keeper passes on SIGTERM
 * and SIGINT, and ends as its last child did. A child dies with it. Call it before any thread. */
int watchdog_start(struct error *err);

/* The rest is for the child. */

/* Ends it, to be replaced at once. */
_Noreturn void watchdog_replace_me(void);

/* Asks for SIGPROF at half of the CPU time that it may use: the lesser of its resource limit and
 * LIMIT_S, which is 0 for none. */
void watchdog_watch_cpu(int64_t limit_s);

/* Milliseconds, by a clock that never jumps and goes on while the machine sleeps. */
int64_t watchdog_clock(void);

/* Has it killed at that moment of watchdog_clock(), unless this is called again before. */
void watchdog_kill_me_at(int64_t time_ms);

#endif
