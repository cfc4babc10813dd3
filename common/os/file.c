#include "berth/os/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/base/utf8.h"

const char *path_join(struct arena *arena, const char *folder, const char *name)
{
    bool has_slash = !*folder || folder[strlen(folder) - 1] == '/';

    return text_format(arena, "%s%s%s", folder, has_slash ? "" : "/", name);
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

const char *path_parent(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? arena_copy(arena, path, MAX(1, slash - path)) : ".";
}

int path_absolute(struct arena *arena, const char *path, const char **absolute, struct error *err)
{
    const char *home = getenv("HOME"), *in_home = text_after(path, "~/");
    char here[PATH_MAX];

    if (*path == '/')
        *absolute = path;
    else if (home && in_home)
        *absolute = path_join(arena, home, in_home);
    else if (getcwd(here, sizeof here))
        *absolute = path_join(arena, here, text_or(text_after(path, "./"), path));
    else
        return fail_errno(err, "cannot find the current folder");
    return 0;
}

const char *path_real(struct arena *arena, const char *path)
{
    char real[PATH_MAX];

    return path ? text_copy(arena, realpath(path, real)) : NULL;
}

bool path_stays_inside(const char *path)
{
    for (;; path++) {
        size_t length = strcspn(path, "/");

        if (length <= 2 && strspn(path, ".") == length)
            return false;
        path += length;
        if (!*path)
            return true;
    }
}

const char *link_relative_target(struct arena *arena, const char *root, const char *link,
                                 const char *target)
{
    const char *inside =
        text_equal(target, root) ? "" : text_after(target, path_join(arena, root, ""));
    struct buf relative = { .arena = arena };

    if (!inside)
        return NULL;
    for (const char *slash = link; (slash = strchr(slash, '/')); slash++)
        buf_printf(&relative, "../");
    buf_printf(&relative, "%s", inside);
    return relative.size > 0 ? buf_text(&relative) : ".";
}

bool file_exists(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0;
}

int file_check(const char *path, struct error *err)
{
    struct stat status;

    if (lstat(path, &status) == 0)
        return 1;
    return errno == ENOENT || errno == ENOTDIR ? 0 : fail_errno(err, "cannot look at %s", path);
}

int64_t file_modified_at(const char *path)
{
    struct stat status;

    if (lstat(path, &status) < 0)
        return 0;
    return MAX(1, status.st_mtim.tv_sec * SECOND_MS
                      + status.st_mtim.tv_nsec / (SECOND_NS / SECOND_MS));
}

const char *file_find_program(struct arena *arena, const char *name)
{
    struct texts folders = text_words(arena, text_or(getenv("PATH"), "/usr/bin:/bin"), ":");

    FOR_EACH (folder, folders) {
        const char *path = path_join(arena, *folder, name);

        if (access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

static void close_descriptor(void *fd)
{
    close(*(int *)fd);
}

int file_open(struct arena *arena, const char *path, int flags, mode_t mode, struct error *err)
{
    int fd = open(path, flags | O_CLOEXEC, mode);

    if (fd < 0)
        return fail_errno(err, "cannot open %s", path);
    arena_defer(arena, close_descriptor, arena_copy(arena, &fd, sizeof fd));
    return fd;
}

/* Opens NAME in the open FOLDER, without following a link. PATH is used only in errors. */
static int open_no_follow(struct arena *arena, int folder, const char *name, bool is_folder,
                          const char *path, struct error *err)
{
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;

    if (fd < 0 && errno != ELOOP)
        return fail_errno(err, "cannot open %s", path);
    if (fd >= 0)
        arena_defer(arena, close_descriptor, arena_copy(arena, &fd, sizeof fd));
    if (fd < 0 || fstat(fd, &status) < 0
        || !(is_folder ? S_ISDIR(status.st_mode) : S_ISREG(status.st_mode)))
        return fail(err, ERROR_CONFLICT, "%s is not a plain file, or lies behind a link", path);
    return fd;
}

int file_open_plain(struct arena *arena, const char *path, struct error *err)
{
    return open_no_follow(arena, AT_FDCWD, path, false, path, err);
}

int file_open_inside(struct arena *arena, const char *folder, const char *path, struct error *err)
{
    const char *whole = path_join(arena, folder, path);
    struct texts parts = text_split(arena, path, '/');

    if (!path_stays_inside(path))
        return fail(err, ERROR_INVALID, "%s is not inside %s", path, folder);
    int fd = open_no_follow(arena, AT_FDCWD, folder, true, whole, err);

    for (size_t i = 0; fd >= 0 && i < parts.count; i++)
        fd = open_no_follow(arena, fd, parts.items[i], i + 1 < parts.count, whole, err);
    return fd;
}

int file_open_temporary(struct arena *arena, struct error *err)
{
    const char *folder = getenv("TMPDIR");
    const char *path = text_format(arena, "%s/berth-%s", folder && *folder ? folder : "/tmp",
                                   random_hex(arena, 16));
    int fd = file_open(arena, path, O_RDWR | O_CREAT | O_EXCL, 0600, err);

    if (fd >= 0)
        unlink(path);
    return fd;
}

static int read_to_end(int fd, struct buf *contents, const char *path, struct error *err)
{
    char block[16 * KIB];

    for (ssize_t size; (size = read(fd, block, sizeof block)) != 0;) {
        if (size < 0 && errno != EINTR)
            return fail_errno(err, "cannot read %s", path);
        if (size > 0 && !buf_add(contents, block, size))
            return fail(err, ERROR_TOO_LARGE, "%s is larger than the limit of %s", path,
                        format_bytes(contents->arena, (int64_t)contents->limit));
    }
    return 0;
}

int file_read(struct arena *arena, const char *path, size_t limit, struct bytes *contents,
              struct error *err)
{
    struct buf buf = { .arena = arena, .limit = limit };
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return fail_errno(err, "cannot read %s", path);
    int result = read_to_end(fd, &buf, path, err);

    close(fd);
    *contents = buf_bytes(&buf);
    return result;
}

int file_read_text(struct arena *arena, const char *path, size_t limit, const char **text,
                   struct error *err)
{
    struct bytes contents;

    if (file_read(arena, path, limit, &contents, err) < 0)
        return -1;
    return utf8_from_file(arena, contents, text, err) < 0 ? fail_within(err, "%s", path) : 0;
}

int file_read_at(struct arena *arena, int fd, int64_t offset, size_t size, struct bytes *part,
                 struct error *err)
{
    char *data = arena_alloc(arena, size + 1);
    size_t done = 0;

    for (ssize_t got;
         done < size && (got = pread(fd, data + done, size - done, offset + (off_t)done)) != 0;
         done += got)
        if (got < 0)
            return fail_errno(err, "cannot read");
    *part = (struct bytes){ data, done };
    return 0;
}

int file_write_all(int fd, struct bytes data, struct error *err)
{
    for (size_t done = 0; done < data.size;) {
        ssize_t size = write(fd, data.data + done, data.size - done);

        if (size < 0 && errno != EINTR)
            return fail_errno(err, "cannot write");
        done += MAX(size, 0);
    }
    return 0;
}

int file_finish(int fd, const char *path, int result, struct error *err)
{
    return close(fd) < 0 && result >= 0 ? fail_errno(err, "cannot write %s", path) : result;
}

int file_write(const char *path, struct bytes contents, mode_t mode, struct error *err)
{
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

    if (fd < 0)
        return fail_errno(err, "cannot write %s", path);
    int result = file_write_all(fd, contents, err) < 0 ? fail_within(err, "%s", path) : 0;

    return file_finish(fd, path, result, err);
}

/* Errors are ignored: some network file systems refuse to sync a folder, and do not need it. */
void folder_sync(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
}

int file_replace(struct arena *arena, const char *path, struct bytes contents, mode_t mode,
                 struct error *err)
{
    const char *folder = path_parent(arena, path);
    const char *draft = text_format(arena, "%s/.new-%s", folder, random_hex(arena, 12));
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    int result = 0;

    if (fd < 0)
        return fail_errno(err, "cannot write %s", path);
    if (file_write_all(fd, contents, err) < 0)
        result = fail_within(err, "%s", path);
    else if (fsync(fd) < 0)
        result = fail_errno(err, "cannot write %s", path);
    result = file_finish(fd, path, result, err);
    if (result == 0 && rename(draft, path) < 0)
        result = fail_errno(err, "cannot write %s", path);
    if (result < 0)
        unlink(draft);
    else
        folder_sync(folder);
    return result;
}

int link_replace(struct arena *arena, const char *path, const char *target, struct error *err)
{
    const char *draft = text_format(arena, "%s.new-%s", path, random_hex(arena, 8));

    if (symlink(target, draft) == 0 && rename(draft, path) == 0)
        return 0;
    error_set_errno(err, "cannot make the link %s", path);
    unlink(draft);
    return -1;
}

int file_append(struct arena *arena, const char *path, struct bytes data, bool durably,
                struct error *err)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

    if (fd < 0)
        return fail_errno(err, "cannot write %s", path);
    if (lseek(fd, 0, SEEK_END) == 0)
        folder_sync(path_parent(arena, path));
    int result = file_write_all(fd, data, err) < 0 ? fail_within(err, "%s", path) : 0;

    if (result == 0 && durably && fsync(fd) < 0)
        result = fail_errno(err, "cannot write %s", path);
    return file_finish(fd, path, result, err);
}

int file_load(struct arena *arena, const char *path, const struct schema *schema, void *record,
              struct error *err)
{
    struct bytes contents;

    if (file_read(arena, path, MIB, &contents, err) < 0)
        return -1;
    if (record_read(arena, schema, contents, record, err) < 0)
        return fail_within(err, "%s is damaged", path);
    return 0;
}

int file_save(struct arena *arena, const char *path, const struct schema *schema,
              const void *record, struct error *err)
{
    const char *json = json_write(arena, record_to_json(arena, schema, record), JSON_INDENT(2));

    return file_replace(arena, path, bytes_of(text_format(arena, "%s\n", json)), 0600, err);
}

bool file_try_lock(int fd, off_t byte)
{
    struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1 };

    return fcntl(fd, F_SETLK, &lock) == 0;
}

pid_t file_lock_holder(int fd, off_t byte)
{
    struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1 };

    return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

int folder_make(struct arena *arena, const char *path, mode_t mode, struct error *err)
{
    const char *parent = path_parent(arena, path);
    struct stat status;

    if (!file_exists(parent) && !text_equal(parent, path)
        && folder_make(arena, parent, mode, err) < 0)
        return -1;
    if (mkdir(path, mode) == 0)
        return 0;
    int cause = errno;

    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return 0;
    errno = cause;
    return fail_errno(err, "cannot make the folder %s", path);
}

int folder_list(struct arena *arena, const char *path, struct texts *names, struct error *err)
{
    DIR *folder = opendir(path);

    *names = (struct texts){ 0 };
    if (!folder)
        return fail_errno(err, "cannot read the folder %s", path);
    for (const struct dirent *entry; (errno = 0, entry = readdir(folder));)
        if (path_stays_inside(entry->d_name))
            LIST_ADD(arena, *names, text_copy(arena, entry->d_name));
    int result = errno ? fail_errno(err, "cannot read the folder %s", path) : 0;

    int cause = errno;

    closedir(folder);
    texts_sort(names);
    errno = cause;
    return result;
}

static int folder_empty(struct arena *arena, const char *path, mode_t mode, struct error *err)
{
    struct texts names;

    if ((mode & S_IRWXU) != S_IRWXU) /* Go and Bazel leave their caches read-only */
        chmod(path, S_IRWXU);
    if (folder_list(arena, path, &names, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? 0 : -1;
    FOR_EACH (name, names)
        if (folder_remove(path_join(arena, path, *name), err) < 0)
            return -1;
    return 0;
}

int folder_remove(const char *path, struct error *err)
{
    struct arena arena = { 0 };
    struct stat status;
    int result = 0;

    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
        result = folder_empty(&arena, path, status.st_mode, err);
    arena_free(&arena);
    if (result == 0 && remove(path) < 0 && errno != ENOENT)
        return fail_errno(err, "cannot remove %s", path);
    return result;
}
