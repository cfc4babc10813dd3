/* The things that can keep an agent running, for `berth-agent autostart`. */
#ifndef AGENT_DAEMON_AUTOSTART_H
#define AGENT_DAEMON_AUTOSTART_H

#include "config/agent.h"

struct autostart {
    const struct agent *agent;
    const char *name;    /* "berth-agent-1f0c9a2e", one for each folder */
    const char *program; /* neither it nor the folder has any of % \ " $ */

    /* For a job. Each may be empty. */
    const char *partition;
    int64_t time_s;
    struct texts options;
};

struct autostart_method {
    const char *name;

    /* The unit, the line or the script. */
    int (*render)(struct arena *arena, const struct autostart *autostart, const char **text,
                  struct error *err);

    /* Replaces whatever it had set up for this agent before. */
    int (*add)(struct arena *arena, const struct autostart *autostart, const char *text,
               struct error *err);

    /* Returns 0 if there was nothing to remove, and else 1. */
    int (*remove)(struct arena *arena, const struct autostart *autostart, struct error *err);

    /* Gets the agent running, after that. NULL if it comes by itself. */
    int (*begin)(struct arena *arena, const struct autostart *autostart, struct error *err);
};

extern const struct autostart_method systemd_autostart, cron_autostart, job_autostart;

/* Adds to OTHERS the lines of a crontab but those of the agent NAME, and says if it had any. */
bool cron_leave_out(const char *table, const char *name, struct buf *others);

/* Runs a program in the user's own environment. A status other than 0 is ERROR_REFUSED.
 * OUT may be NULL. */
int autostart_run(struct arena *arena, struct texts argv, const char **out, struct error *err);

#endif
