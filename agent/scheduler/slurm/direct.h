/* Reads what squeue and sacct record of each run. Pure. Times must be in UTC. */
#ifndef AGENT_SCHEDULER_SLURM_DIRECT_H
#define AGENT_SCHEDULER_SLURM_DIRECT_H

#include "scheduler/scheduler.h"

/* Both a folder and a job's name can contain '|', so ASCII's unit separator divides these
 * fields. */
#define SEPARATOR "\037"
#define AND ":" SEPARATOR ","

#define SACCT_DIRECT_FORMAT                                                                        \
    "JobID,State,ExitCode,Submit,Start,End,Elapsed,Timelimit,Account,Partition,NodeList,"          \
    "AllocTRES,QOS,WorkDir,JobName"

/* Appended to SQUEUE_FORMAT, so that one squeue gives both Berth's jobs and the records of runs. It
 * ends in the columns of SACCT_DIRECT_FORMAT, followed by the job's command. */
#define SQUEUE_DIRECT_FORMAT                                                                       \
    SEPARATOR ",RestartCnt" AND "tres-per-node" AND "tres-per-job" AND "tres-per-task" AND         \
              "NumTasks" AND "JobArrayID" AND "State" AND "exit_code" AND "SubmitTime" AND         \
              "StartTime" AND "EndTime" AND "TimeUsed" AND "TimeLimit" AND "Account" AND           \
              "Partition" AND "NodeList" AND "tres-alloc" AND "QOS" AND "WorkDir" AND "Name" AND   \
              "Command:"

#define SINFO_NODE_INFO_FORMAT "%N|%Z|%G,%f,%R"

/* The columns of SQUEUE_DIRECT_FORMAT that a struct scheduler_job needs too. */
struct slurm_extras {
    const char *name;    /* NULL if the line is cut short */
    const char *command; /* the path of its script, or "" */
    int64_t time_s;
};

struct slurm_extras slurm_read_extras(struct arena *arena, const char *line);

void slurm_read_queued_runs(struct arena *arena, const char *output,
                            struct scheduler_records *runs);

/* Adds only runs that have ended: sacct may say "running" for ever of a job that Slurm has lost. */
void slurm_read_recorded_runs(struct arena *arena, const char *output,
                              struct scheduler_records *runs);

struct node_infos slurm_read_node_infos(struct arena *arena, const char *output);

#endif
