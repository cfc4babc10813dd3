#include "files/data_reuse.h"

#include <limits.h>
#include <unistd.h>

#include "berth/os/file.h"
#include "files/data_copies.h"

struct copy copy_load(struct arena *arena, const char *folder)
{
    struct error ignored;
    struct manifest files;

    if (manifest_load(arena, path_join(arena, folder, COPY_MANIFEST), &files, &ignored) < 0)
        return (struct copy){ 0 };
    return (struct copy){ arena, path_join(arena, folder, COPY_FILES), files,
                          data_copy_sealed_ns(arena, folder) };
}

struct file_entry copy_entry_at(struct arena *arena, const char *path)
{
    char target[PATH_MAX] = "";
    struct stat status;

    if (lstat(path, &status) < 0)
        return (struct file_entry){ .kind = FILE_LOST };

    struct file_entry there = file_entry_of(path, &status);

    there.mode = status.st_mode & 0777;
    if (S_ISLNK(status.st_mode) && readlink(path, target, sizeof target - 1) > 0)
        there.target = text_copy(arena, target);
    return there;
}

bool copy_entry_fits(const struct file_entry *there, const struct file_entry *file)
{
    return there->kind == file->kind && there->size == file->size
           && text_equal(there->target, file->target);
}

bool copy_entry_is_trusted(const struct copy *copy, const struct file_entry *there)
{
    return copy->sealed_ns && there->time_ns <= copy->sealed_ns
           && (there->kind == FILE_LINK || !(there->mode & 0222));
}

struct bytes copy_read_part(struct arena *arena, const char *root, const struct file_entry *file,
                            int64_t index)
{
    struct error ignored;
    struct file_part part;

    return file_part_read(arena, root, file, index, &part, &ignored) == 0 ? part.data
                                                                          : (struct bytes){ 0 };
}

static const struct file_entry *same_file_in(const struct copy *base, const struct file_entry *file)
{
    const struct file_entry *same = manifest_find(base->files, file->path);

    return same && same->size == file->size && text_equal(same->digest, file->digest) ? same : NULL;
}

bool copy_link_unchanged(struct arena *arena, const struct copy *base,
                         const struct file_entry *file, const char *path)
{
    const struct file_entry *same = same_file_in(base, file);

    if (!same || same->mode != file->mode)
        return false;

    const char *old = path_join(arena, base->root, same->path);
    struct file_entry there = copy_entry_at(arena, old);

    return copy_entry_fits(&there, file) && copy_entry_is_trusted(base, &there)
           && link(old, path) == 0;
}

struct bytes copy_find_part(struct arena *arena, struct copy *base, const struct file_entry *file,
                            int64_t index)
{
    const struct file_entry *same = same_file_in(base, file);

    if (same || file_is_bundled(file) || base->files.count == 0)
        return same ? copy_read_part(arena, base->root, same, index) : (struct bytes){ 0 };
    if (!base->pieces)
        base->pieces = piece_index_of(base->arena, base->root, base->files);

    const struct indexed_piece *piece =
        piece_index_find(base->pieces, file_piece(arena, file, index));

    return piece && piece->file && piece->file->size > LARGEST_BUNDLED
               ? copy_read_part(arena, base->root, piece->file, piece->index)
               : (struct bytes){ 0 };
}
