/* The `local` scheduler has no daemon. Each job has a supervisor process, which outlives the agent.
 *
 * Supervisors share out the machine by locking bytes ("slots") of DIR/local/slots: one for each CPU
 * and GPU, one for the head of the queue, and one for each job to show that its supervisor is
 * alive. The kernel frees a lock when its process dies, so nothing is ever left taken. */
#ifndef AGENT_SCHEDULER_LOCAL_SUPERVISOR_H
#define AGENT_SCHEDULER_LOCAL_SUPERVISOR_H

#include "berth/cmdline/command.h"
#include "scheduler/scheduler.h"

#define QUEUE_SLOT 0
#define CPU_SLOT(index) ((off_t)(1 << 20) + (index))
#define GPU_SLOT(index) ((off_t)(2 << 20) + (index))

off_t local_job_slot(const char *attempt_id);

/* Returns the descriptor. Closing any descriptor of this file drops all of a process's locks. */
int local_open_slots(struct arena *arena, const char *dir, struct error *err);

/* The job that a supervisor runs. It gets this as JSON, in its one argument. */
struct local_job {
    const char *dir, *attempt_id, *batch_path, *log;
    int64_t cpus, gpus, time_s;
    struct texts cards; /* the indexes of the GPUs that the job may be given */
    bool is_polite;     /* the machine is a login node, so the job gets a low priority */
};

/* A supervisor keeps its job's state in DIR/local/jobs/ATTEMPT_ID, as a struct scheduler_job. */
const char *local_jobs_folder(struct arena *arena, const char *dir);

extern const struct schema local_job_schema, local_scheduler_job_schema;

/* `berth-agent supervise JSON` leaves a supervisor running in the background. It prints the job's
 * id, and exits, once a listing would show the job. */
extern const struct command supervise_command;

#endif
