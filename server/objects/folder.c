/* The object store in a folder, where each object is a file. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/os/file.h"
#include "objects/backend.h"
#include "objects/object_store.h"

static int unavailable(struct error *err)
{
    return fail(err, ERROR_UNAVAILABLE,
                "the server's store failed: %s; its admin must see that the folder is mounted, is "
                "the server's own, and has room",
                err->text);
}

static int folder_open(struct arena *arena, const char *location, void **root, struct error *err)
{
    if (strstr(location, "://"))
        return fail(err, ERROR_USAGE, "--store takes a folder, or s3://BUCKET[/PREFIX]");
    *root = arena_copy(arena, location, strlen(location));
    return 0;
}

/* Makes only the last folder of PATH: if more is missing, the store's disk is not mounted. */
static int create(struct arena *arena, const char *path)
{
    const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    const char *folder = path_parent(arena, path);
    int fd = open(path, flags, 0600);

    if (fd >= 0 || errno != ENOENT || (mkdir(folder, 0700) < 0 && errno != EEXIST))
        return fd;
    folder_sync(path_parent(arena, folder));
    return open(path, flags, 0600);
}

/* The errors do not name the object, so that repeats are identical and the log reports a full disk
 * only once. */
static int folder_add(void *root, struct arena *arena, const char *name, struct bytes data,
                      struct error *err)
{
    const char *path = path_join(arena, root, name);
    int fd = create(arena, path), result = 0;

    if (fd >= 0 && file_write_all(fd, data, err) < 0)
        result = fail_within(err, "%s", (const char *)root);
    else if (fd < 0 || fdatasync(fd) < 0)
        result = fail_errno(err, "cannot write to %s", (const char *)root);
    if (fd < 0)
        return unavailable(err);
    if (file_finish(fd, root, result, err) < 0) {
        unlink(path);
        return unavailable(err);
    }
    folder_sync(path_parent(arena, path));
    return 0;
}

static int folder_replace(void *root, struct arena *arena, const char *name, struct bytes data,
                          struct error *err)
{
    const char *path = path_join(arena, root, name);

    if (folder_make(arena, path_parent(arena, path), 0700, err) < 0
        || file_replace(arena, path, data, 0600, err) < 0)
        return unavailable(err);
    folder_sync(root);
    folder_sync(path_parent(arena, root));
    return 0;
}

static int read_open(struct arena *arena, int fd, const char *path, struct bytes *data,
                     struct error *err)
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return fail_errno(err, "cannot read %s", path);
    if (status.st_size > OBJECT_MOST_BYTES)
        return fail(err, ERROR_TOO_LARGE, "%s is larger than any object", path);
    return file_read_at(arena, fd, 0, status.st_size, data, err) < 0 ? fail_within(err, "%s", path)
                                                                     : 0;
}

static int folder_read(void *root, struct arena *arena, const char *name, struct bytes *data,
                       struct error *err)
{
    const char *path = path_join(arena, root, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    /* Another server may just have added the object, and NFS caches "no such file" until the folder
     * is opened. */
    if (fd < 0 && errno == ENOENT) {
        folder_sync(path_parent(arena, path_parent(arena, path)));
        folder_sync(path_parent(arena, path));
        fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    if (fd < 0) {
        error_set_errno(err, "cannot read %s", path);
        return err->kind == ERROR_NOT_FOUND ? -1 : unavailable(err);
    }
    int result = read_open(arena, fd, path, data, err);

    close(fd);
    return result < 0 ? unavailable(err) : 0;
}

/* Erasing is not synced: a file that reappears after a power cut has no row in the database, so a
 * later sweep removes it. */
static int folder_erase(void *root, struct arena *arena, struct texts names, struct error *err)
{
    FOR_EACH (name, names) {
        const char *path = path_join(arena, root, *name);

        if (unlink(path) < 0 && errno != ENOENT) {
            error_set_errno(err, "cannot remove %s", path);
            return unavailable(err);
        }
    }
    return 0;
}

static int folder_entries(void *root, struct arena *arena, const char *folder, const char *after,
                          struct texts *entries, struct error *err)
{
    struct texts all;

    *entries = (struct texts){ 0 };
    if (folder_list(arena, path_join(arena, root, folder), &all, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? 0 : unavailable(err);
    FOR_EACH (name, all)
        if (entries->count < OBJECTS_AT_ONCE && strcmp(*name, after) > 0)
            LIST_ADD(arena, *entries, *name);
    return 0;
}

const struct store_backend folder_backend = {
    .scheme = "",
    .open = folder_open,
    .add = folder_add,
    .replace = folder_replace,
    .read = folder_read,
    .erase = folder_erase,
    .list = folder_entries,
};
