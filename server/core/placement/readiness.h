/* How far a cluster is from ready for a job set: what must be copied there, and whether its
 * environment must be built. An attempt enters the scheduler's queue only after both. */
#ifndef SERVER_CORE_PLACEMENT_READINESS_H
#define SERVER_CORE_PLACEMENT_READINESS_H

#include "core/model/job.h"
#include "core/model/lab.h"

struct readiness {
    int64_t bytes;   /* of inputs, data sets and an image, which the cluster lacks */
    int64_t build_s; /* a guess; 0 if the environment is there */
    bool is_building;
};

/* What AGENT must still copy and build before the set can queue on OFFER. */
struct readiness readiness_of(const struct lab *lab, const struct job_set *set,
                              const struct lab_agent *agent, const struct offer *offer);

bool is_ready(struct readiness readiness);

/* The guessed time until the cluster is ready. */
int64_t readiness_seconds(struct readiness readiness);

/* "first 12G must be copied there (about 10m)", or NULL if the cluster is ready within a minute. */
const char *readiness_describe(struct arena *arena, struct readiness readiness);

/* All that an attempt there has to be sent, the job's own files included. */
int64_t readiness_bytes_to_send(const struct job_set *set, struct readiness readiness);

/* Why the agent cannot have the set's environment, or NULL. */
const char *environment_why_not(const struct job_set *set, const struct lab_agent *agent,
                                const struct offer *offer);

#endif
