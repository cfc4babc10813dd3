#include "files/pushed_advice.h"

#include "berth/base/patterns.h"
#include "berth/files/build.h"
#include "berth/model/data_set.h"
#include "berth/os/file.h"

/* The source's path from the scan's root. NULL if it lies outside the root, or if the current
 * folder lies in the source, which .berthignore then cannot leave out. */
static const char *path_from_root(struct arena *arena, const struct scan *scan,
                                  const struct pushed_source *source)
{
    const char *path = text_after(source->path, path_join(arena, scan->root, ""));

    return path && !(scan->start && path_is_within(scan->start, path)) ? path : NULL;
}

const char *pushed_advice(struct arena *arena, const struct scan *scan,
                          const struct pushed_source *source)
{
    const char *path = path_from_root(arena, scan, source);
    int64_t bytes = 0;

    FOR_EACH (file, scan->files)
        bytes += path && path_is_within(file->path, path) ? file->size : 0;
    if (2 * bytes <= source->bytes)
        return NULL;

    const char *below = path_below(scan->start, path), *shown = text_or(below, path);
    const char *rules = below ? ".berthignore" : path_join(arena, scan->root, ".berthignore");

    return text_format(
        arena,
        "%s (%s) was pushed as the data set %s, but also travels with each job from here. To "
        "end that, have the jobs read $%s, and run:\n  echo %s >> %s",
        shown, format_bytes(arena, bytes), source->name, data_variable(arena, source->name),
        text_quote(arena, pattern_of_path(arena, shown)), text_quote(arena, rules));
}

const char *pushed_set_at(struct arena *arena, const struct scan *scan, const char *path)
{
    struct pushed_sources sources = pushed_sources_load(arena);

    FOR_EACH (source, sources) {
        const char *folder = path_from_root(arena, scan, source);

        if (folder && path_is_within(path, folder))
            return source->name;
    }
    return NULL;
}
