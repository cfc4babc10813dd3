/* What the files that a party takes from earlier jobs mean for where it goes. */
#ifndef SERVER_CORE_PLACEMENT_INPUTS_H
#define SERVER_CORE_PLACEMENT_INPUTS_H

#include "berth/base/limits.h"
#include "core/model/job.h"
#include "core/model/lab.h"

#define RACING_BYTES (5 * GIB)   /* it races only where less than this is missing */
#define STAYING_BYTES (20 * GIB) /* with more inputs than this it stays with them */

/* How many bytes of them that site lacks; and the least that any site does. */
int64_t inputs_missing(const struct job_set *set, const struct site *site);
int64_t inputs_least_missing(const struct job_set *set);

/* Why they cannot be brought to that site, or NULL. */
const char *inputs_why_not(struct arena *arena, const struct lab *lab, const struct job_set *set,
                           const struct site *site);

/* The cluster that has the most of them. */
const char *inputs_cluster(const struct job_set *set);

/* A guess at how long that many bytes take, through the server. */
int64_t transfer_seconds(int64_t bytes);

#endif
