/* How the files that a job set takes from earlier jobs, its inputs, limit where it is placed. */
#ifndef SERVER_CORE_PLACEMENT_INPUTS_H
#define SERVER_CORE_PLACEMENT_INPUTS_H

#include "berth/base/limits.h"
#include "core/model/job.h"
#include "core/model/lab.h"

/* A set races only on clusters to which at most this much must be sent. */
#define RACING_BYTES (5 * GIB)

/* A set with more inputs than this runs where most of them are. */
#define STAYING_BYTES (20 * GIB)

/* The first gives how many bytes of the inputs AGENT lacks. The second gives that number for the
 * agent that has the largest part of the inputs. */
int64_t inputs_missing(const struct job_set *set, const struct lab_agent *agent);
int64_t inputs_least_missing(const struct job_set *set);

/* Why the inputs cannot be brought to AGENT's cluster, or NULL. */
const char *inputs_why_not(struct arena *arena, const struct lab *lab, const struct job_set *set,
                           const struct lab_agent *agent);

/* The cluster that has the largest part of the inputs. */
const char *inputs_cluster(const struct job_set *set);

/* A guess at how long it takes to copy that many bytes between clusters, through the server. */
int64_t transfer_seconds(int64_t bytes);

#endif
