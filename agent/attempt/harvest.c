#include "attempt/harvest.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "berth/file.h"
#include "berth/limits.h"
#include "berth/patterns.h"

#define MOST_ENTRIES 1000000
#define MOST_NAMED 20 /* of those left out */
#define MOST_SMALL_FILES 1000

struct harvester {
    struct arena *arena;
    const char *root;
    struct patterns patterns;
    time_t staged_at;
    struct texts parts;
    int64_t entries, small_bytes, small_files;
    struct members *members;
    struct haul *haul;
};

static void leave_out(struct harvester *self, const char *path, const struct stat *status)
{
    if (self->haul->left_out.count < MOST_NAMED)
        LIST_ADD(self->arena, self->haul->left_out,
                 text_format(self->arena, "%.200s (%s)", path,
                             format_bytes(self->arena, status->st_size)));
}

static void consider(struct harvester *self, const char *path, const struct stat *status,
                     bool named)
{
    struct haul *haul = self->haul;
    int64_t size = status->st_size;
    bool is_small = size <= LIMIT_SMALL_FILE && self->small_bytes + size <= LIMIT_SMALL_FILES
                    && self->small_files < MOST_SMALL_FILES;

    if ((!named && !is_small) || haul->bytes + size > LIMIT_SNAPSHOT
        || haul->files == LIMIT_SNAPSHOT_FILES) {
        leave_out(self, path, status);
        return;
    }
    self->small_bytes += named ? 0 : size;
    self->small_files += !named;
    haul->bytes += size;
    haul->files++;
    LIST_ADD(self->arena, *self->members,
             { text_copy(self->arena, path), MEMBER_FILE, size, status->st_mode & S_IXUSR });
}

/* NAMED: a pattern matches the folder, and so all in it. SHOWN: it is not hidden. */
static void walk(struct harvester *self, const char *relative, bool named, bool shown)
{
    struct arena scratch = { 0 };
    struct texts names = { 0 };
    struct error unheeded; /* what the job made unreadable stays where it is */

    folder_list(&scratch, path_join(&scratch, self->root, relative), &names, &unheeded);
    for (size_t i = 0; i < names.count && self->entries++ < MOST_ENTRIES; i++) {
        const char *name = names.items[i], *path = path_join(&scratch, relative, name);
        struct stat status;

        if (lstat(path_join(&scratch, self->root, path), &status) < 0)
            continue;
        LIST_ADD(self->arena, self->parts, name);
        bool is_named =
            named || patterns_match(self->patterns, self->parts, S_ISDIR(status.st_mode));
        bool is_shown = shown && *name != '.' && !text_equal(name, "__pycache__");

        if (S_ISDIR(status.st_mode) && (is_shown || self->patterns.count > 0))
            walk(self, path, is_named, is_shown);
        else if (S_ISREG(status.st_mode)
                 && (is_named || (is_shown && status.st_mtime >= self->staged_at)))
            consider(self, path, &status, is_named);
        self->parts.count--;
    }
    arena_free(&scratch);
}

int harvest(struct arena *arena, const char *folder, const struct fetch_order *order,
            struct members *members, struct haul *haul, struct error *err)
{
    struct harvester self = { arena, path_join(arena, folder, "work"), .members = members,
                              .haul = haul };
    char real[PATH_MAX], jobs[PATH_MAX];
    struct stat wrapper;

    *members = (struct members){ 0 };
    if (!realpath(self.root, real) || !realpath(path_parent(arena, folder), jobs)
        || stat(path_join(arena, folder, "wrapper.sh"), &wrapper) < 0)
        return fail(err, ERROR_NOT_FOUND, "%s is no longer on the cluster", folder);
    self.staged_at = wrapper.st_mtime - 1; /* by the file system's own clock, which may be coarse */
    FOR_EACH (pattern, order->patterns)
        patterns_add(arena, &self.patterns, 0,
                     text_after(*pattern, "./") ? *pattern + 1 : *pattern);
    walk(&self, "", false, order->with_small && text_after(real, path_join(arena, jobs, "")));
    return 0;
}
