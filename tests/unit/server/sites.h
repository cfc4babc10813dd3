/* A lab to place jobs in. */
#ifndef TESTS_UNIT_SERVER_SITES_H
#define TESTS_UNIT_SERVER_SITES_H

#include "core/model/lab.h"
#include "support.h"

#define NOW INT64_C(1800000000000) /* 2027-01-15 */

/* Adds an online agent of Ada's, with the offer "main" on one node of 4 GPUs. Ids count from 1. */
static inline struct site *add_site(struct lab *lab, const char *cluster, const char *gpu,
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
    LIST_ADD(arena, lab->sites,
             { .agent_id = lab->sites.count + 1,
               .cluster = cluster,
               .owner = "ada",
               .online = true,
               .survey = survey,
               .surveyed_at = NOW });
    texts_add_once(arena, &lab->clusters, cluster);
    lab->now = NOW;
    return LIST_LAST(lab->sites);
}

static inline struct offer *main_offer(const struct site *site)
{
    return site->survey.offers.items;
}

/* Adds another offer that reaches the same node. */
static inline struct offer *add_offer(struct site *site, const char *name)
{
    LIST_ADD(arena, site->survey.offers, { .name = name, .gpu = main_offer(site)->gpu });
    LIST_ADD(arena, site->survey.nodes.items->offers, name);
    return LIST_LAST(site->survey.offers);
}

#endif
