/* Reads the text of agent.yaml into a struct profile. */
#ifndef AGENT_PROFILE_READ_H
#define AGENT_PROFILE_READ_H

#include "config/profile.h"

parse_fn parse_scheduler, parse_work_dir, parse_poll;

/* An error starts with the number of its line. profile_read_with() also applies `adjust` to the
 * DISCOVERED offers. */
int profile_read(struct arena *arena, const char *yaml, struct profile *profile, struct error *err);
int profile_read_with(struct arena *arena, const char *yaml, struct offers discovered,
                      struct profile *profile, struct error *err);

#endif
