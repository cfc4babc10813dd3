/* The methods of `berth-agent autostart` to keep an agent running: systemd, cron, or a scheduler
 * job. */
#ifndef AGENT_DAEMON_AUTOSTART_H
#define AGENT_DAEMON_AUTOSTART_H

#include "config/agent.h"

struct autostart {
    const struct agent *agent;
    const char *name;    /* "berth-agent-1f0c9a2e", one for each folder */
    const char *program; /* neither this path nor the agent's folder has any of % \ " $ */

    /* Only for the method "job". Each may be empty. */
    const char *partition;
    int64_t time_s;
    struct texts options;
};

struct autostart_method {
    const char *name;

    /* Gives the text of the systemd unit, the crontab line or the batch script. */
    int (*render)(struct arena *arena, const struct autostart *autostart, const char **text,
                  struct error *err);

    /* Installs TEXT, replacing whatever this method had set up for this agent before. */
    int (*add)(struct arena *arena, const struct autostart *autostart, const char *text,
               struct error *err);

    /* Returns 0 if there was nothing to remove, and else 1. */
    int (*remove)(struct arena *arena, const struct autostart *autostart, struct error *err);

    /* Starts the agent, after add(). NULL if add() is enough. */
    int (*begin)(struct arena *arena, const struct autostart *autostart, struct error *err);
};

extern const struct autostart_method systemd_autostart, cron_autostart, job_autostart;

/* Copies the crontab TABLE to OTHERS without the lines of the agent NAME. Returns whether it had
 * any such line. */
bool cron_leave_out(const char *table, const char *name, struct buf *others);

/* Runs a program in the user's own environment. A status other than 0 is ERROR_REFUSED.
 * OUT may be NULL. */
int autostart_run(struct arena *arena, struct texts argv, const char **out, struct error *err);

#endif
