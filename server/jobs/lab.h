/* Loads what placement knows of the lab. */
#ifndef SERVER_JOBS_LAB_H
#define SERVER_JOBS_LAB_H

#include "core/model/lab.h"
#include "db/pool.h"

/* Loads the agents that could serve USER_ID, or all agents if that is 0. What Berth has sent to a
 * cluster since its survey is already taken off what is free. */
int lab_load(struct tx *tx, int64_t user_id, struct lab *lab, struct error *err);

/* The same with nothing taken off. That is enough to tell whether a job could ever run. */
int lab_load_as_surveyed(struct tx *tx, int64_t user_id, struct lab *lab, struct error *err);

/* The budgets, each with what is used of it and what unfinished jobs hold. */
int budgets_load(struct tx *tx, struct budgets *budgets, struct error *err);

#endif
