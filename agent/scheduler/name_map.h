/* A hash table from names to numbers, for the thousands of nodes and jobs that a large site
 * lists. */
#ifndef AGENT_SCHEDULER_NAME_MAP_H
#define AGENT_SCHEDULER_NAME_MAP_H

#include "berth/base/record.h"

struct name_map {
    json_t *numbers;
};

/* The map lives as long as the arena, and keeps its own copies of the names. */
struct name_map name_map_make(struct arena *arena);

/* NAME's number, or NONE. */
int64_t name_map_get(struct name_map map, const char *name);
void name_map_set(struct name_map map, const char *name, int64_t number);

/* Returns NAME's number, after setting it to NUMBER if NAME had none. With a list's count as
 * NUMBER, this finds NAME's entry in that list, or the index at which to append one. */
size_t name_map_get_or_set(struct name_map map, const char *name, size_t number);

#endif
