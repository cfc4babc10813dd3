/* What placement knows of the lab. */
#ifndef SERVER_STORE_LAB_H
#define SERVER_STORE_LAB_H

#include "core/model/lab.h"
#include "db/pool.h"

/* With the agents that could serve USER_ID, or with all if that is 0. What Berth has sent since
 * each survey is already taken off. */
int store_lab_load(struct tx *tx, int64_t user_id, struct lab *lab, struct error *err);

#endif
