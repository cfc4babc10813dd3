/* Berth in the simulated world: server.c stands for all of the server but its core, and agent.c for
 * the agents and their wrappers. They exchange only orders and reports. */
#ifndef BENCH_SIMULATION_H
#define BENCH_SIMULATION_H

#include "berth/base/clock.h"
#include "berth/wire/protocol.h"
#include "policies.h"

/* By the server's clock, where 0 would mean "never". */
#define MOMENT(seconds) (DAY_MS + (seconds)*SECOND_MS)

/* An attempt, as its agent knows it. */
struct place {
    struct errand *errand;
    struct cluster *cluster;
    struct batch_job job;
    struct report report;
    bool permit;
    int64_t arrived; /* at the gate */
};

/* It takes effect after HAND_OVER. */
void agent_order(struct place *place, enum want want, bool permit);

/* The errand is that of a party. */
void server_hear(struct errand *errand, const struct report *report);

#endif
