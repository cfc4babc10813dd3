#include "berth/files/data_folder.h"

#include <inttypes.h>

#include "berth/base/clock.h"
#include "berth/base/utf8.h"
#include "berth/os/credential_archive.h"
#include "berth/os/file.h"

#define MOST_NAMED 5        /* credential files, in an error */
#define COARSE_TICK_MS 2000 /* of a file system's clock */

static int check_entry(const struct data_folder *folder, const struct file_entry *file,
                       struct error *err)
{
    if (file->kind == FILE_LINK && !archive_link_stays_inside(file->path, file->target))
        return fail(err, ERROR_REFUSED,
                    "the link %s/%s leads to %.1000s, which a copy would lack; name a folder that "
                    "has both, or make a copy without links with `cp -rL`",
                    folder->root, file->path, file->target);
    if (file->kind == FILE_FOLDER && file->mode == 0)
        return fail(err, ERROR_REFUSED, "%s/%s may not be read; change its mode, or move it away",
                    folder->root, file->path);
    return 0;
}

static int list_path(struct arena *arena, const char *path, struct data_folder *folder,
                     struct error *err)
{
    const char *real = path_real(arena, path);
    struct stat status;

    if (!real || stat(real, &status) < 0)
        return fail_errno(err, "cannot read %s", path);
    *folder = (struct data_folder){ real };
    if (S_ISDIR(status.st_mode))
        return folder_scan(arena, real, (struct texts){ 0 }, &folder->files, err);
    if (!S_ISREG(status.st_mode) || !utf8_is_plain(path_base(real)))
        return fail(err, ERROR_REFUSED, "%s must be a folder, or a plain file with a name in UTF-8",
                    path);
    *folder = (struct data_folder){ path_parent(arena, real), path_base(real) };
    LIST_ADD(arena, folder->files, file_entry_of(folder->file, &status));
    return 0;
}

int data_folder_scan(struct arena *arena, const char *path, struct data_folder *folder,
                     struct error *err)
{
    int64_t settled_ms = clock_now() - COARSE_TICK_MS;

    if (list_path(arena, path, folder, err) < 0)
        return -1;
    FOR_EACH (file, folder->files) {
        if (check_entry(folder, file, err) < 0)
            return -1;
        folder->count += file->kind == FILE_PLAIN;
        /* A file that has just changed could change again and keep its times. */
        if (file->time_ns / 1000000 >= settled_ms)
            file->stamp = 0;
    }
    if (folder->count == 0)
        return fail(err, ERROR_REFUSED, "there is no file in %s", path);
    if (folder->files.count > LIMIT_TREE_FILES || manifest_bytes(folder->files) > LIMIT_TREE_BYTES)
        return fail(err, ERROR_TOO_LARGE,
                    "%s passes the limit of %s and %d files for data that Berth copies; divide it "
                    "into several sets, or name it on each cluster with `berth data add`",
                    path, format_bytes(arena, LIMIT_TREE_BYTES), LIMIT_TREE_FILES);
    return 0;
}

int data_folder_check_credentials(struct arena *arena, const struct data_folder *folder,
                                  struct manifest earlier, struct error *err)
{
    struct texts found = { 0 };

    FOR_EACH (file, folder->files) {
        struct archive_member member = { file->path, MEMBER_FILE, file->size };

        if (file->kind != FILE_PLAIN || found.count > MOST_NAMED
            || file_is_as_before(file, manifest_find(earlier, file->path)))
            continue;

        int is_credential = member_is_credential(folder->root, &member, err);

        if (is_credential < 0)
            return -1;
        if (is_credential)
            LIST_ADD(arena, found,
                     found.count < MOST_NAMED ? utf8_printable(arena, file->path) : "and more");
    }
    if (found.count == 0)
        return 0;
    return fail(err, ERROR_REFUSED,
                "a data set is not encrypted, and these files look like credentials: %.2000s. Move "
                "them away, or give --as-is if they are only data",
                texts_join(arena, found, ", "));
}

struct piece_index *data_folder_index(struct arena *arena, const char *root, struct manifest files)
{
    struct manifest timeless = { 0 };

    FOR_EACH (file, files) {
        struct file_entry entry = *file;

        entry.time_ns = 0;
        entry.mode = file->mode & S_IXUSR ? 0555 : 0444;
        LIST_ADD(arena, timeless, entry);
    }
    return piece_index_of(arena, root, timeless);
}
