/* A cluster's file system, in memory, and the agent's calls of it. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/os/file.h"
#include "world.h"

#define ANY_DESCRIPTOR 1000

static uint64_t hash_of(const char *path, size_t length)
{
    uint64_t hash = length, word;

    for (size_t at = 0; at < length; at += sizeof word) {
        word = 0;
        memcpy(&word, path + at, MIN(sizeof word, length - at));
        hash = ((hash << 5 | hash >> 59) ^ word) * UINT64_C(0x517cc1b727220a95);
    }
    return hash | 1;
}

static struct file *find(struct cluster *cluster, const char *path, size_t length)
{
    uint64_t hash = hash_of(path, length);

    FOR_EACH (file, cluster->files)
        if (file->hash == hash && strncmp(file->path, path, length) == 0 && !file->path[length])
            return file;
    errno = ENOENT;
    return NULL;
}

struct file *disk_find(struct cluster *cluster, const char *path)
{
    return find(cluster, path, strlen(path));
}

static struct file *put(struct cluster *cluster, const char *path, const char *text)
{
    if (cluster->disk_is_full) {
        errno = ENOSPC;
        return NULL;
    }
    if (!disk_find(cluster, path))
        LIST_ADD(&world.arena, cluster->files,
                 { text_copy(&world.arena, path), hash_of(path, strlen(path)) });
    struct file *file = disk_find(cluster, path);

    trace("%s: %s <- %.*s", cluster->name, path, (int)strcspn(text, "\n"), text);
    file->text = text_copy(&world.arena, text);
    file->changed_at = cluster_time(cluster);
    cluster->changes++;
    return file;
}

struct file *disk_write(struct cluster *cluster, const char *path, const char *text)
{
    return find(cluster, path, strrchr(path, '/') - path) ? put(cluster, path, text) : NULL;
}

void disk_remove_within(struct cluster *cluster, const char *prefix)
{
    trace("%s: removes %s", cluster->name, prefix);
    FOR_EACH (file, cluster->files)
        if (text_after(file->path, prefix))
            file->hash = 0;
    cluster->changes++;
}

/* The agent's calls. */

static struct cluster *agent_cluster(void)
{
    if (before_io())
        return world.caller->cluster;
    errno = EIO;
    return NULL;
}

static const struct file *agent_find(const char *path)
{
    struct cluster *cluster = agent_cluster();

    return cluster ? disk_find(cluster, path) : NULL;
}

static struct file *store(const char *path, const char *text)
{
    struct cluster *cluster = agent_cluster();

    return cluster ? disk_write(cluster, path, text) : NULL;
}

static int fail_disk(struct error *err)
{
    err->kind = errno == ENOENT ? ERROR_NOT_FOUND : ERROR_INTERNAL;
    memcpy(err->text, "disk", sizeof "disk");
    return -1;
}

STAND_IN(int, open)(const char *path, int flags, ...)
{
    return agent_find(path) ? ANY_DESCRIPTOR : -1;
}

STAND_IN(int, close)(int fd)
{
    return 0;
}

STAND_IN(int, lstat)(const char *path, struct stat *status)
{
    const struct file *file = agent_find(path);

    if (!file)
        return -1;
    *status = (struct stat){ .st_mtim = { file->changed_at / SECOND_MS,
                                          file->changed_at % SECOND_MS * 1000000 } };
    return 0;
}

STAND_IN(ssize_t, readlink)(const char *path, char *target, size_t size)
{
    const struct file *file = agent_find(path);

    return file ? stpncpy(target, file->text, size) - target : -1;
}

STAND_IN(int, symlink)(const char *target, const char *path)
{
    struct cluster *cluster = agent_cluster();

    if (cluster && world.odds && draw(2)) /* the race that the gate is for */
        scheduler_start_all(cluster);
    if (cluster && disk_find(cluster, path)) {
        errno = EEXIST;
        return -1;
    }
    return cluster && disk_write(cluster, path, target) ? 0 : -1;
}

STAND_IN(int, unlink)(const char *path)
{
    struct file *file = (struct file *)agent_find(path);

    if (file)
        file->hash = 0;
    return file ? 0 : -1;
}

STAND_IN(const char *, path_real)(struct arena *arena, const char *path)
{
    return path;
}

STAND_IN(bool, file_exists)(const char *path)
{
    return agent_find(path) != NULL;
}

STAND_IN(int, file_open)
(struct arena *arena, const char *path, int flags, mode_t mode, struct error *err)
{
    return (flags & O_CREAT ? store(path, "") : agent_find(path)) ? ANY_DESCRIPTOR : fail_disk(err);
}

STAND_IN(int, file_read)
(struct arena *arena, const char *path, size_t limit, struct bytes *contents, struct error *err)
{
    const struct file *file = agent_find(path);

    if (!file)
        return fail_disk(err);
    *contents = bytes_of(file->text);
    return 0;
}

/* The descriptor is the file's index in the list. */
STAND_IN(int, file_open_plain)(struct arena *arena, const char *path, struct error *err)
{
    const struct file *file = agent_find(path);

    return file ? (int)(file - world.caller->cluster->files.items) : fail_disk(err);
}

STAND_IN(int, file_read_at)
(struct arena *arena, int fd, int64_t offset, size_t size, struct bytes *part, struct error *err)
{
    *part = bytes_of(world.caller->cluster->files.items[fd].text + offset);
    return 0;
}

STAND_IN(int, file_write)(const char *path, struct bytes contents, mode_t mode, struct error *err)
{
    return store(path, contents.data) ? 0 : fail_disk(err);
}

STAND_IN(int, file_replace)
(struct arena *arena, const char *path, struct bytes contents, mode_t mode, struct error *err)
{
    return store(path, contents.data) ? 0 : fail_disk(err);
}

STAND_IN(int, file_load)
(struct arena *arena, const char *path, const struct schema *schema, void *record,
 struct error *err)
{
    const struct file *file = agent_find(path);

    return file ? record_from_json(arena, schema, file->record, record, err) : fail_disk(err);
}

STAND_IN(int, file_save)
(struct arena *arena, const char *path, const struct schema *schema, const void *record,
 struct error *err)
{
    struct file *file = store(path, world.traces ? record_write(arena, schema, record) : "");

    if (!file)
        return fail_disk(err);
    file->record = record_to_json(&world.arena, schema, record);
    return 0;
}

STAND_IN(int, folder_make)(struct arena *arena, const char *path, mode_t mode, struct error *err)
{
    struct cluster *cluster = agent_cluster();

    return cluster && (disk_find(cluster, path) || put(cluster, path, "")) ? 0 : fail_disk(err);
}

STAND_IN(int, folder_list)
(struct arena *arena, const char *path, struct texts *names, struct error *err)
{
    const char *prefix = path_join(arena, path, "");

    *names = (struct texts){ 0 };
    if (!agent_find(path))
        return fail_disk(err);
    FOR_EACH (file, world.caller->cluster->files)
        if (file->hash && text_after(file->path, prefix))
            LIST_ADD(arena, *names, text_after(file->path, prefix));
    return 0;
}
