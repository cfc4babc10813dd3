#include "berth/os/user_folder.h"

#include <stdlib.h>

#include "berth/os/file.h"

const char *user_folder(struct arena *arena, const char *variable, const char *fallback)
{
    const char *base = getenv(variable), *home = getenv("HOME");

    if (base && *base)
        return path_join(arena, base, "berth");
    return home && *home ? text_format(arena, "%s/%s/berth", home, fallback) : NULL;
}
