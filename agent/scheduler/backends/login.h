/* For a profile that lets `berth prepare` run on the login node: the site's scheduler for its own
 * offers, and `local` for that one. */
#ifndef AGENT_SCHEDULER_BACKENDS_LOGIN_H
#define AGENT_SCHEDULER_BACKENDS_LOGIN_H

#include "scheduler/scheduler.h"

extern const struct scheduler scheduler_with_login;

#endif
