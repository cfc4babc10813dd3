/* The programs that `berth connect` brings. Each release is unpacked into a folder of its own under
 * ~/.berth-programs, which is never changed, and the link `programs` in an agent's folder names the
 * release to run. An upgrade changes that link. Every running copy of the agent then changes to the
 * new release, whichever host it is on and whatever keeps it running. */
#ifndef AGENT_DAEMON_PROGRAMS_H
#define AGENT_DAEMON_PROGRAMS_H

#include <limits.h>
#include <signal.h>

#include "config/agent.h"

#define PROGRAMS_STORE ".berth-programs" /* in $HOME; cli/connect/bootstrap.sh fills it */
#define PROGRAMS_LINK "programs"

/* A path of this program for a crontab or a unit: through the agent's link, if that leads here. */
const char *programs_lasting_path(struct arena *arena, const struct agent *agent);

struct programs_watch {
    const char *dir;
    const char *linked; /* berth-agent, through the link */
    const char *self;
    char first[PATH_MAX]; /* where `linked` led when this process began; "" if nowhere */
    int lock;             /* the agent's, which the new program takes over */
};

struct programs_watch programs_watch(struct arena *arena, const struct agent *agent, int lock);

/* Whether the link has been moved, to other programs than this process is of. */
bool programs_have_changed(const struct programs_watch *watch);

/* Turns this process into the linked `berth-agent run`, with that signal MASK. If that fails, it
 * returns, and the change no longer counts. */
void programs_run_new(struct programs_watch *watch, const sigset_t *mask);

#endif
