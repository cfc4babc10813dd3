#include "scheduler/name_map.h"

struct index index_make(struct arena *arena)
{
    return (struct index){ json_keep(arena, json_object()) };
}

int64_t index_get(struct index index, const char *name)
{
    const json_t *number = json_object_get(index.numbers, name);

    return number ? json_integer_value(number) : NONE;
}

void index_set(struct index index, const char *name, int64_t number)
{
    json_object_set_new_nocheck(index.numbers, name, json_integer(number));
}
