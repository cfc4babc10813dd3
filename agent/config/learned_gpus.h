/* What jobs have seen of the site's GPUs. A scheduler knows only what its administrator has called
 * them, which may give no model, no size, or a wrong one. */
#ifndef AGENT_CONFIG_LEARNED_GPUS_H
#define AGENT_CONFIG_LEARNED_GPUS_H

#include "config/agent.h"

struct learned_gpu {
    const char *offer, *gres, *node;
    const char *slot; /* a card's PCI address, or a slice's UUID */
    const char *model;
    int64_t memory_gb; /* nominal */
    int64_t seen_at;
};

struct learned_gpus {
    LIST_OF(struct learned_gpu);
};

/* Each of SEEN replaces what was known of its slot. The file is written only if that is news, or if
 * the slot was last confirmed a week ago. Only one thread may call this. */
int learned_gpus_add(struct arena *arena, const struct agent *agent, struct learned_gpus seen,
                     struct error *err);

/* Gives each offer the least memory that was seen on it, and the model if all of its GPUs agree.
 * A GPU no longer counts once the offer's others have been seen for 30 days without it. */
void learned_gpus_apply(struct arena *arena, const struct agent *agent, struct offers offers);

#endif
