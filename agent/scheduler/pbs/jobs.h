/* Reads what qselect and qstat print about this account's jobs. Pure. Sites wrap these
 * commands, so a line that does not have the expected form is passed over. */
#ifndef AGENT_SCHEDULER_PBS_JOBS_H
#define AGENT_SCHEDULER_PBS_JOBS_H

#include "scheduler/pbs/variant.h"

/* Whether TEXT is a job id: such as "58.n060", or "33[].n060" for an array, or "33[2].n060" for one
 * of its tasks. */
bool pbs_is_id(const char *text);

/* The lines of OUTPUT that are a job id. */
struct texts pbs_read_ids(struct arena *arena, const char *output);

/* The id as a running job sees its own: without the server's port. */
const char *pbs_plain_id(struct arena *arena, const char *id);

/* A set of the IDS' numbers, such as "58". Ids are compared by number because the commands need not
 * spell the server alike, and because an array's tasks share the array's number. */
struct name_map pbs_numbers(struct arena *arena, struct texts ids);
bool pbs_has_number(struct arena *arena, struct name_map numbers, const char *id);

struct pbs_candidates {
    struct texts ids;
    bool may_be_more; /* the table cut a job's name before any attempt id in it */
};

/* Those of the IDS that may belong to one of the ATTEMPTS, judged by the job id or by the job's
 * name in TABLE, the output of `qstat -w -u`. */
struct pbs_candidates pbs_narrow_ids(struct arena *arena, struct texts ids, const char *table,
                                     struct tracked_attempts attempts);

/* The hosts that the job runs on or ran on, each once. */
struct texts pbs_hosts_of(struct arena *arena, const struct stanza *job);

/* Fills in the state, the detail and the exit code. */
void pbs_read_state(struct arena *arena, const struct pbs_variant *variant,
                    const struct stanza *job, struct scheduler_job *listed);

/* Adds to the listing those of the JOBS that are Berth's and among the IDS. */
void pbs_read_scheduler_jobs(struct arena *arena, const struct pbs_variant *variant,
                             struct stanzas jobs, struct texts ids, struct listing *listing);

/* Whether qstat or qdel failed only because some of the jobs that it was given have ended. */
bool pbs_jobs_had_ended(int status);

#endif
