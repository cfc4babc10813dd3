/* A back end for a profile that lets builds and `berth prepare` run on the login node. It passes
 * the offer with `prepare: login` to the `local` back end, and all other offers to the site's
 * scheduler. */
#ifndef AGENT_SCHEDULER_BACKENDS_LOGIN_H
#define AGENT_SCHEDULER_BACKENDS_LOGIN_H

#include "scheduler/scheduler.h"

extern const struct scheduler scheduler_with_login;

#endif
