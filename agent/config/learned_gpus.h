/* The GPU models and sizes that jobs have found on their nodes, kept in gpus.json. The scheduler
 * knows only the administrator's name for a GPU, which may lack the model or the size, or be
 * wrong. */
#ifndef AGENT_CONFIG_LEARNED_GPUS_H
#define AGENT_CONFIG_LEARNED_GPUS_H

#include "config/agent.h"

struct learned_gpu {
    const char *offer, *gres, *node;
    const char *slot; /* a card's PCI address, or a slice's UUID */
    const char *model;
    int64_t memory_gb; /* nominal */
    int64_t seen_at;
    const char *cuda; /* the newest version that the node's driver runs, or NULL */
};

struct learned_gpus {
    LIST_OF(struct learned_gpu);
};

/* Each GPU in SEEN replaces the entry for its slot. The file is written only if a model or a size
 * has changed, or if a slot was last confirmed over a week ago. Only one thread may call this. */
int learned_gpus_add(struct arena *arena, const struct agent *agent, struct learned_gpus seen,
                     struct error *err);

/* Gives each offer the least GPU memory that its jobs have seen, and the model if all of its GPUs
 * agree. It also gives the oldest CUDA of their drivers, if that is older than the usual one. A
 * newer driver changes nothing, so that clusters go on sharing their versions of packages. An entry
 * is ignored once it is 30 days older than the offer's newest entry. */
void learned_gpus_apply(struct arena *arena, const struct agent *agent, struct offers offers);

#endif
