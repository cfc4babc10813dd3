/* The CPUs, memory and GPU cards of this machine. */
#ifndef AGENT_SCHEDULER_LOCAL_HARDWARE_H
#define AGENT_SCHEDULER_LOCAL_HARDWARE_H

#include "config/profile.h"

struct card {
    int64_t index; /* as nvidia-smi numbers it */
    const char *model;
    int64_t memory_gb; /* nominal, or 0 */
};

struct cards {
    LIST_OF(struct card);
};

int64_t hardware_cpus(void);
int64_t hardware_memory_mib(void);

/* Gives no cards if nvidia-smi is not installed, and an error if nvidia-smi fails. */
int hardware_cards(struct arena *arena, const struct profile *profile, struct cards *cards,
                   struct error *err);

/* Reads lines of "index, name, MiB". Pure. */
struct cards hardware_read_cards(struct arena *arena, const char *output);

bool card_is_offered(const struct card *card, const struct offer *offer);

#endif
