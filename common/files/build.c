#include "berth/files/build.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "berth/base/crypto.h"
#include "berth/os/file.h"

#ifdef __linux__
#include <linux/fs.h>

#include "berth/base/clock.h"
#endif

bool path_is_within(const char *path, const char *folder)
{
    const char *rest = text_after(path, folder);

    return rest && (!*rest || *rest == '/' || text_equal(folder, "/"));
}

const char *path_below(const char *start, const char *path)
{
    const char *rest = start && *start ? text_after(path, start) : NULL;

    return !start || !*start ? path : rest && *rest == '/' ? rest + 1 : NULL;
}

const char *path_from_start(struct arena *arena, const char *start, const char *path)
{
    const char *below = path_below(start, path);

    return below ? below : path_join(arena, OUTSIDE_FOLDER, path);
}

/* Makes FD share the part's disk blocks with the file that the part was read from, until either
 * file is changed. Few file systems can do that. */
static bool reflink(int fd, int64_t offset, const struct file_part *part)
{
#ifdef FICLONERANGE
    struct file_clone_range range = { part->fd, part->offset, part->data.size, offset };

    return part->fd > 0 && part->data.size > LARGEST_BUNDLED
           && ioctl(fd, FICLONERANGE, &range) == 0;
#else
    return false;
#endif
}

static bool has_part(struct arena *arena, int fd, const struct file_entry *file, int64_t index)
{
    struct error ignored; /* a part that cannot be read is written again */
    struct bytes there;

    return lseek(fd, 0, SEEK_END) > index * PIECE_SIZE
           && file_read_at(arena, fd, index * PIECE_SIZE, file_part_size(file, index), &there,
                           &ignored)
                  == 0
           && text_equal(digest_of(arena, there),
                         file_is_bundled(file) ? file->digest : file_piece(arena, file, index));
}

static int write_part(const struct builder *builder, struct arena *arena, int fd, const char *path,
                      const struct file_entry *file, int64_t index, struct error *err)
{
    int64_t offset = index * PIECE_SIZE;
    struct file_part part;

    if (builder->resumes && has_part(arena, fd, file, index))
        return 0;
    if (builder->read(builder->context, arena, file, index, &part, err) < 0)
        return -1;
    if (reflink(fd, offset, &part))
        return 0;
    if ((offset > 0 || builder->resumes) && lseek(fd, offset, SEEK_SET) < 0)
        return fail_errno(err, "cannot write %s", path);
    return file_write_all(fd, part.data, err) < 0 ? fail_within(err, "%s", path) : 0;
}

int file_build(const struct builder *builder, const struct file_entry *file, const char *path,
               struct error *err)
{
    mode_t mode = builder->read_only ? (file->mode | 0400) & 0555 : file->mode | 0600;
    int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC | (builder->resumes ? 0 : O_EXCL),
                  mode);
    struct timespec times[] = { { .tv_nsec = UTIME_NOW },
                                { file->time_ns / SECOND_NS, file->time_ns % SECOND_NS } };
    int result = 0;

    if (fd < 0)
        return fail_errno(err, "cannot write %s", path);
    for (int64_t index = 0; result == 0 && index < file_piece_count(file); index++) {
        struct arena scratch = { 0 };

        result = write_part(builder, &scratch, fd, path, file, index, err);
        byte_counter_add(builder->byte_counter, file_part_size(file, index));
        arena_free(&scratch);
    }
    if (result == 0 && file->time_ns && futimens(fd, times) < 0)
        result = fail_errno(err, "cannot set the time of %s", path);
    return file_finish(fd, path, result, err);
}

struct folder_builder {
    const struct builder *builder;
    const char *root;
    struct arena arena;
    const char *last_folder; /* the folder that was made last */
};

static int build_entry(struct folder_builder *self, struct arena *arena,
                       const struct file_entry *file, bool links, struct error *err)
{
    const struct builder *builder = self->builder;
    const char *path =
        path_join(arena, self->root, path_from_start(arena, builder->start, file->path));
    const char *folder = file->kind == FILE_FOLDER ? path : path_parent(arena, path);

    if (links)
        return symlink(file->target, path) < 0 ? fail_errno(err, "cannot make the link %s", path)
                                               : 0;
    if (!text_equal(folder, self->last_folder)) {
        if (folder_make(arena, folder, 0777, err) < 0)
            return -1;
        self->last_folder = text_copy(&self->arena, folder);
    }
    if (file->kind != FILE_PLAIN)
        return 0;

    int made = builder->make ? builder->make(builder->context, file, path, err) : 0;

    return made != 0 ? MIN(made, 0) : file_build(builder, file, path, err);
}

int folder_build(const struct builder *builder, const char *root, struct manifest files,
                 struct error *err)
{
    struct folder_builder self = { builder, root };
    int result = folder_make(&self.arena, root, 0700, err);

    for (int links = 0; links < 2; links++) {
        FOR_EACH (file, files) {
            struct arena scratch = { 0 };

            if (result == 0 && (links ? file->kind == FILE_LINK : file->kind <= FILE_LINK))
                result = build_entry(&self, &scratch, file, links, err);
            arena_free(&scratch);
        }
    }
    arena_free(&self.arena);
    return result;
}
