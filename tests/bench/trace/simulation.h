/* Berth in the simulated world: server.c stands for all of the server but its core, and agent.c for
 * the agents and their wrappers. They exchange only orders and reports. */
#ifndef BENCH_SIMULATION_H
#define BENCH_SIMULATION_H

#include "berth/base/clock.h"
#include "berth/wire/protocol.h"
#include "policies.h"

/* A simulated time by the server's clock. It starts a day in, since 0 would mean "never". */
#define SERVER_TIME(seconds) (DAY_MS + (seconds)*SECOND_MS)

/* An attempt, as its agent knows it. */
struct queue_entry {
    struct lab_job *lab_job;
    struct cluster *cluster;
    struct batch_job job;
    struct report report;
    bool permit;
    int64_t arrived; /* when it reached the gate */
};

/* The order takes effect after HAND_OVER. */
void agent_order(struct queue_entry *entry, enum want want, bool permit);

/* LAB_JOB must be the first member of server.c's record of a job set. */
void server_take_report(struct lab_job *lab_job, const struct report *report);

#endif
