/* Runs a scheduler's commands: in a clean environment, with a deadline, and with their errors
 * cut down to one line. */
#ifndef AGENT_SCHEDULER_COMMAND_H
#define AGENT_SCHEDULER_COMMAND_H

#include "berth/os/process.h"
#include "scheduler/scheduler.h"

#define SCHEDULER_TIMEOUT_MS 60000

/* These say where the commands of TORQUE, Moab and PBS Pro find their server. */
#define PBS_VARIABLES "PBS_CONF_FILE", "PBS_DEFAULT", "PBS_SERVER", "MOABHOMEDIR"

/* The scheduler's server_variables that this process has, as NAME=VALUE. `join` saves them in the
 * profile, since cron or a reboot starts the agent without them. */
struct texts scheduler_variables(struct arena *arena, const struct scheduler *scheduler);

/* The names of the Unix groups that this account is in now; the first is its primary one. */
struct texts scheduler_groups(struct arena *arena);

/* The environment of the scheduler's commands. Jobs inherit it, so it has only what a fresh login
 * would start from, and the profile's scheduler_env. Stray variables such as SBATCH_* and SQUEUE_*
 * would change what the commands do. */
struct texts scheduler_environment(struct arena *arena, const struct profile *profile);

/* A copy of the profile under which commands print lists of tasks uncut, and times in UTC. A local
 * time is ambiguous when the clocks go back. */
const struct profile *profile_for_queries(struct arena *arena, const struct profile *profile);

/* Runs one of the scheduler's commands. */
int scheduler_run(struct arena *arena, const struct profile *profile, struct texts argv,
                  struct process_result *result, struct error *err);

/* Like scheduler_run(), for output that grows with the site: READER gets that output line by
 * line. */
int scheduler_stream(struct arena *arena, const struct profile *profile, struct texts argv,
                     struct line_reader reader, struct process_result *result, struct error *err);

/* How many scheduler commands the calling thread has run. */
int64_t scheduler_commands_run(void);

/* Like scheduler_run(), but an exit status other than 0 is ERROR_UNAVAILABLE. */
int scheduler_ask(struct arena *arena, const struct profile *profile, struct texts argv,
                  const char **out, struct error *err);

/* Like scheduler_ask(), with the output going to READER line by line. */
int scheduler_ask_lines(struct arena *arena, const struct profile *profile, struct texts argv,
                        struct line_reader reader, struct error *err);

/* A failed command's standard error, as one printable line that fits a job's reason. */
const char *scheduler_error_text(struct arena *arena, const char *command,
                                 const struct process_result *result);

#endif
