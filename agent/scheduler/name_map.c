#include "scheduler/name_map.h"

struct name_map name_map_make(struct arena *arena)
{
    return (struct name_map){ json_keep(arena, json_object()) };
}

int64_t name_map_get(struct name_map map, const char *name)
{
    const json_t *number = json_object_get(map.numbers, name);

    return number ? json_integer_value(number) : NONE;
}

void name_map_set(struct name_map map, const char *name, int64_t number)
{
    json_object_set_new_nocheck(map.numbers, name, json_integer(number));
}

size_t name_map_get_or_set(struct name_map map, const char *name, size_t number)
{
    int64_t known = name_map_get(map, name);

    if (known != NONE)
        return (size_t)known;
    name_map_set(map, name, (int64_t)number);
    return number;
}
