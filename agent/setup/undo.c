#include "setup/undo.h"

#include <unistd.h>

#include "berth/os/file.h"
#include "berth/os/log.h"

static bool is_absent(const char *path)
{
    struct error ignored; /* what cannot be looked at is not ours to remove */

    return file_check(path, &ignored) == 0;
}

void undo_note(struct undo *undo, const char *path)
{
    if (!is_absent(path))
        return;
    LIST_ADD(undo->arena, undo->paths, path);
    while (is_absent(path = path_parent(undo->arena, path)))
        texts_add_once(undo->arena, &undo->parents, path);
}

void undo_all(const struct undo *undo)
{
    struct texts parents = undo->parents;
    struct error err;

    FOR_EACH (path, undo->paths)
        if (folder_remove(*path, &err) < 0)
            log_line("warning: %s", err.text);
    texts_sort(&parents);
    for (size_t i = parents.count; i > 0; i--) /* a folder sorts before those in it */
        rmdir(parents.items[i - 1]);
}
