/* Reads what Slurm's commands print about jobs. Pure. Sites wrap these commands, so a line that
 * does not have the expected form is passed over. */
#ifndef AGENT_SCHEDULER_SLURM_JOBS_H
#define AGENT_SCHEDULER_SLURM_JOBS_H

#include "scheduler/scheduler.h"

/* The fields that can contain a '|' come last. */
#define SQUEUE_FORMAT                                                                              \
    "JobID:|,State:|,TimeUsed:|,RestartCnt:|,exit_code:|,Partition:|,tres-alloc:|,Name:|,Reason:"
#define SACCT_FORMAT "JobID,State,ElapsedRaw,ExitCode,Timelimit,JobName,WorkDir"

/* Both add Berth's jobs to the listing. slurm_read_squeue() keeps no pointer into OUTPUT. */
void slurm_read_squeue(struct arena *arena, const char *output, struct listing *listing);
void slurm_read_sacct(struct arena *arena, const char *output, struct tracked_attempts tracked,
                      struct listing *listing);

/* The attempt id of a job with that NAME and script path, or NULL if the job is not Berth's. */
const char *slurm_attempt_id(struct arena *arena, const char *name, const char *command);

/* The GPUs in "cpu=4,gres/gpu=2,gres/gpu:v100=2". TYPE, if not NULL, gets "v100" or NULL. */
int64_t slurm_tres_gpus(struct arena *arena, const char *tres, const char **type);

enum scheduler_job_state slurm_state(const char *name);

/* What keeps a job from ever starting, judged by the reason that squeue gives. */
enum start_obstacle slurm_obstacle(const char *reason);

/* From "status:signal", or from the raw wait status that squeue printed before 23.02; or NONE. */
int64_t slurm_exit_code(struct arena *arena, const char *text);

/* Seconds, or 0 for "infinite", "n/a" and the like. */
int64_t slurm_seconds(struct arena *arena, const char *text);

#endif
