/* Reads what qsub, qselect and qstat print about this account's jobs. Pure. Sites wrap these
 * commands, so a line that does not have the expected form is passed over. */
#ifndef AGENT_SCHEDULER_PBS_JOBS_H
#define AGENT_SCHEDULER_PBS_JOBS_H

#include "scheduler/pbs/flavour.h"

/* Such as "58.n060"; "33[].n060" for an array, or "33[2].n060" for one of its tasks. */
bool pbs_is_id(const char *text);

/* The lines that are an id. */
struct texts pbs_read_ids(struct arena *arena, const char *output);

/* Those of the IDS whose name in the table of `qstat -w -u` may be that of one of the TOKENS. */
struct texts pbs_narrow_ids(struct arena *arena, struct texts ids, const char *table,
                            struct texts tokens);

/* Fills in the state, the detail and the exit code. */
void pbs_read_state(struct arena *arena, const struct flavour *flavour, const struct stanza *job,
                    struct sighting *sighting);

/* Whether the output of `qstat -f` has a job of USER that is neither Berth's nor among the IDS. */
bool pbs_shows_other_job(struct arena *arena, const char *output, const char *user,
                         struct texts ids);

/* Adds to the listing those jobs in the output of `qstat -f` that are among the IDS. */
void pbs_read_qstat(struct arena *arena, const struct flavour *flavour, const char *output,
                    struct texts ids, struct listing *listing);

/* The new job's id, or an error as scheduler.submit describes. */
int pbs_read_qsub(struct arena *arena, const struct process_result *result, const char **id,
                  struct error *err);

/* Whether qstat or qdel failed only because some of the jobs that it was given have ended. */
bool pbs_only_too_late(int status);

#endif
