/* Numbers by name, for the thousands of nodes and jobs that a large site lists. */
#ifndef AGENT_SCHEDULER_NAME_MAP_H
#define AGENT_SCHEDULER_NAME_MAP_H

#include "berth/base/record.h"

struct index {
    json_t *numbers;
};

/* It lives as long as the arena, and copies the names. */
struct index index_make(struct arena *arena);

/* NONE if NAME has none. */
int64_t index_get(struct index index, const char *name);
void index_set(struct index index, const char *name, int64_t number);

#endif
