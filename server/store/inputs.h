/* The files that a job takes from earlier jobs: whose they are, and the lists of them that their
 * agents make for it. */
#ifndef SERVER_STORE_INPUTS_H
#define SERVER_STORE_INPUTS_H

#include "berth/wire/files.h"
#include "core/placement/input_lists.h"
#include "db/pool.h"

/* A job or group that is named as coming before another. */
struct predecessor {
    int64_t lead_id, task_id; /* the second is 0 for a whole group */
    int64_t user_id;
    const char *user;
    bool private;
    const char *label;     /* of a task */
    struct texts patterns; /* the caller sets these two */
    bool continues;
};

struct predecessors {
    LIST_OF(struct predecessor);
};

/* The job, or the group. That comes as its tasks if they have links of their own, or with
 * EACH_TASK. */
int store_predecessors(struct tx *tx, struct reference id, bool each_task,
                       struct predecessors *found, struct error *err);

/* The user's unfinished jobs and groups of that name, from before the job BEFORE; and those that a
 * party with `singleton` waits for. */
int store_namesakes(struct tx *tx, int64_t user_id, const char *name, int64_t before,
                    int64_t ended_ms_ago, struct references *found, struct error *err);
int store_namesakes_of(struct tx *tx, const struct job_set *set, struct references *found,
                       struct error *err);

/* For a task with links of its own: returns 1, and its group's limit, if no more of the group may
 * run now. */
int store_task_must_wait(struct tx *tx, const struct job_set *set, int64_t *at_once,
                         struct error *err);

int store_follows_add(struct tx *tx, int64_t lead_id, struct predecessors predecessors,
                      struct error *err);

/* The first job that the party takes files from and that ran in a user's own folder; or 0. */
int store_predecessor_in_place(struct tx *tx, const struct job_set *set, int64_t *job_id,
                               struct error *err);

/* Asks the agents for the lists that the party's next try needs. A party
 * that runs IN_PLACE needs only those that it names itself. */
int store_inputs_ask(struct tx *tx, const struct job_set *set, bool in_place, struct error *err);

/* All of them, or only the FIRST_AWAITED. */
int store_inputs_listed(struct tx *tx, const struct job_set *set, bool first_awaited,
                        struct listed_inputs *listed, struct error *err);

/* For the agent of an attempt. */
int store_inputs_of_attempt(struct tx *tx, const char *attempt_id, struct inputs *inputs,
                            struct error *err);

/* In SQL, the lists of outputs that are for the attempt $1: its job's own, or else its group's. */
#define INPUTS_OF_ATTEMPT                                                                          \
    "(SELECT f.* FROM attempts t JOIN jobs j ON j.id = t.job_id JOIN fetches f"                    \
    " ON for_job = CASE WHEN t.group_id IS NULL THEN j.id END"                                     \
    " OR for_group = CASE WHEN t.group_id IS NOT NULL OR resumes = 0 THEN j.group_id END"          \
    " WHERE t.attempt_id = $1)"

#endif
