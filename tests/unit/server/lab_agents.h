/* A lab to place jobs in. */
#ifndef TESTS_UNIT_SERVER_LAB_AGENTS_H
#define TESTS_UNIT_SERVER_LAB_AGENTS_H

#include "core/model/lab.h"
#include "support.h"

#define NOW INT64_C(1800000000000) /* 2027-01-15 */

/* Adds an online agent of Ada's, with the offer "main" on one node of 4 GPUs. Ids count from 1. */
static inline struct lab_agent *add_agent(struct lab *lab, const char *cluster, const char *gpu,
                                          int64_t gpus_free)
{
    struct survey survey = {
        .scheduler = "slurm", .serves = words("ada"), .poll_s = 30, .max_queued = 50
    };

    LIST_ADD(arena, survey.offers, { .name = "main", .gpu = gpu });
    LIST_ADD(arena, survey.nodes,
             { .offers = words("main"),
               .count = 1,
               .gpus = gpu ? 4 : 0,
               .cpus = 32,
               .mem_mib = KIB,
               .gpus_free = gpus_free,
               .cpus_free = 32,
               .mem_free_mib = KIB });
    LIST_ADD(arena, lab->agents,
             { .agent_id = lab->agents.count + 1,
               .cluster = cluster,
               .owner = "ada",
               .online = true,
               .survey = survey,
               .surveyed_at = NOW });
    texts_add_once(arena, &lab->clusters, cluster);
    lab->now = NOW;
    return LIST_LAST(lab->agents);
}

static inline struct offer *main_offer(const struct lab_agent *agent)
{
    return agent->survey.offers.items;
}

/* Adds another offer that reaches the same node. */
static inline struct offer *add_offer(struct lab_agent *agent, const char *name)
{
    LIST_ADD(arena, agent->survey.offers, { .name = name, .gpu = main_offer(agent)->gpu });
    LIST_ADD(arena, agent->survey.nodes.items->offers, name);
    return LIST_LAST(agent->survey.offers);
}

#endif
