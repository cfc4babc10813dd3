/* Inputs: the files that a job takes from earlier jobs. The table `follows` links a job to its
 * predecessors. Before the job is placed, each predecessor's agent lists that predecessor's
 * outputs, as the answer to a fetch of the kind 'outputs'. */
#ifndef SERVER_STORE_INPUTS_H
#define SERVER_STORE_INPUTS_H

#include "berth/wire/files.h"
#include "core/placement/input_lists.h"
#include "db/pool.h"

/* A job or group that a later job comes after. */
struct predecessor {
    int64_t lead_id, task_id; /* task_id is 0 for a whole group */
    int64_t user_id;
    const char *user;
    bool private;
    const char *label;     /* of a task */
    struct texts patterns; /* the caller sets this and `continues` */
    bool continues;
};

struct predecessors {
    LIST_OF(struct predecessor);
};

/* Looks up the job or group ID. A group gives one predecessor for each task if EACH_TASK is set, or
 * if its tasks have links of their own. Any other group gives a single predecessor, for the whole
 * group. */
int store_predecessors(struct tx *tx, struct reference id, bool each_task,
                       struct predecessors *found, struct error *err);

/* What a `singleton` job must wait for: the user's unfinished jobs and groups with that NAME, older
 * than the job BEFORE. Singleton jobs that ended within ENDED_MS_AGO count too. */
int store_same_name_jobs(struct tx *tx, int64_t user_id, const char *name, int64_t before,
                         int64_t ended_ms_ago, struct references *found, struct error *err);
/* store_same_name_jobs() for a job set that is stored already. */
int store_same_name_jobs_of(struct tx *tx, const struct job_set *set, struct references *found,
                            struct error *err);

/* For a task with links of its own. Returns 1, with the group's limit in AT_ONCE, if no more of the
 * group's tasks may run now. */
int store_task_must_wait(struct tx *tx, const struct job_set *set, int64_t *at_once,
                         struct error *err);

int store_follows_add(struct tx *tx, int64_t lead_id, struct predecessors predecessors,
                      struct error *err);

/* The first job that the set takes files from and that ran in a user's own folder; or 0. */
int store_predecessor_in_place(struct tx *tx, const struct job_set *set, int64_t *job_id,
                               struct error *err);

/* Asks the agents for the lists of outputs that the set's next try needs. A set that runs IN_PLACE
 * needs only the lists of its direct predecessors. */
int store_inputs_ask(struct tx *tx, const struct job_set *set, bool in_place, struct error *err);

/* The lists that were asked for the set. With FIRST_AWAITED, only the first list that an agent has
 * yet to send. */
int store_inputs_listed(struct tx *tx, const struct job_set *set, bool first_awaited,
                        struct listed_inputs *listed, struct error *err);

/* What the attempt's agent needs to gather the inputs: the lists, and the links between their
 * jobs. */
int store_inputs_of_attempt(struct tx *tx, const char *attempt_id, struct inputs *inputs,
                            struct error *err);

/* In SQL, the lists of outputs that are for the attempt $1: its job's own, or else its group's. */
#define INPUTS_OF_ATTEMPT                                                                          \
    "(SELECT f.* FROM attempts t JOIN jobs j ON j.id = t.job_id JOIN fetches f"                    \
    " ON for_job = CASE WHEN t.group_id IS NULL THEN j.id END"                                     \
    " OR for_group = CASE WHEN t.group_id IS NOT NULL OR resumes = 0 THEN j.group_id END"          \
    " WHERE t.attempt_id = $1)"

#endif
