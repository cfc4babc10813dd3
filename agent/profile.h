/* DIR/agent.yaml: what the agent may ask of its cluster. `join` writes it, and people edit it. */
#ifndef AGENT_PROFILE_H
#define AGENT_PROFILE_H

#include "berth/offer.h"

#define DEFAULT_POLL_S 30
#define DEFAULT_MAX_QUEUED 50

struct profile {
    const char *scheduler;
    struct texts scheduler_env; /* NAME=VALUE, for the scheduler's commands */
    const char *work_dir;
    struct texts serves;
    int64_t poll_s, max_queued;
    struct offers offers;
    struct texts warnings;
};

parse_fn parse_scheduler, parse_work_dir, parse_poll;

/* An error starts with the line. */
int profile_read(struct arena *arena, const char *yaml, struct profile *profile, struct error *err);

/* With a comment on every key. */
const char *profile_write(struct arena *arena, const struct profile *profile);

#endif
