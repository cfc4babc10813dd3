#include "berth/os/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"

#define BLOCK_SIZE (64 * KIB)

struct packer {
    struct archive *archive;
    struct digest *digest;
    int fd;
    struct error *err;
    bool write_failed;
};

static void release_archive(void *archive)
{
    archive_free(archive);
}

static void release_entry(void *entry)
{
    archive_entry_free(entry);
}

static la_ssize_t write_block(struct archive *archive, void *context, const void *data, size_t size)
{
    struct packer *packer = context;
    struct bytes block = { data, size };

    digest_add(packer->digest, block);
    if (packer->fd >= 0 && file_write_all(packer->fd, block, packer->err) < 0)
        packer->write_failed = true;
    return packer->write_failed ? -1 : (la_ssize_t)size;
}

static int packing_failed(const struct packer *packer, struct error *err)
{
    if (packer->write_failed)
        return fail_within(err, "the archive's temporary file (set TMPDIR to move it)");
    return fail(err, ERROR_INTERNAL, "cannot pack the folder: %s",
                text_or(archive_error_string(packer->archive), "unknown error"));
}

static int pack_contents(struct packer *packer, struct arena *arena, const char *root,
                         const struct archive_member *member, struct error *err)
{
    const char *path = path_join(arena, root, member->path);
    int fd = file_open_inside(arena, root, member->path, err);

    int result = MIN(fd, 0);

    for (int64_t done = 0; result == 0 && done < member->size; done += BLOCK_SIZE) {
        size_t size = MIN(member->size - done, BLOCK_SIZE);
        struct arena scratch = { 0 };
        struct bytes block;

        if (secret_mask_read(&scratch, member->mask, fd, done, size, false, &block, err) < 0)
            result = fail_within(err, "%s", path);
        else if (block.size < size)
            result = fail(err, ERROR_CONFLICT, "%s changed while it was read; try again", path);
        else if (archive_write_data(packer->archive, block.data, size) != (la_ssize_t)size)
            result = packing_failed(packer, err);
        arena_free(&scratch);
    }
    return result;
}

static int pack_member(struct packer *packer, struct arena *arena, const char *root,
                       const struct archive_member *member, struct error *err)
{
    static const mode_t types[] = { AE_IFREG, AE_IFDIR, AE_IFLNK };
    struct archive_entry *entry = archive_entry_new();

    arena_defer(arena, release_entry, entry);
    archive_entry_copy_pathname(entry, member->path);
    archive_entry_copy_symlink(entry, member->target);
    archive_entry_set_filetype(entry, types[member->kind]);
    archive_entry_set_perm(entry,
                           (member->executable ? 0755 : 0644) & (member->private ? 0700 : 0777));
    archive_entry_set_size(entry, member->size);
    if (archive_write_header(packer->archive, entry) != ARCHIVE_OK)
        return packing_failed(packer, err);
    if (member->kind != MEMBER_FILE)
        return 0;
    return pack_contents(packer, arena, root, member, err);
}

int archive_pack(struct arena *arena, const char *root, struct archive_members members, int fd,
                 const char **digest, struct error *err)
{
    struct packer packer = { archive_write_new(), digest_begin(arena), fd, err };
    int result = 0;

    /* GNU tar keeps names as bytes, whatever the locale. */
    if (archive_write_set_format_gnutar(packer.archive) != ARCHIVE_OK
        || archive_write_add_filter_zstd(packer.archive) != ARCHIVE_OK
        || archive_write_set_bytes_in_last_block(packer.archive, 1) != ARCHIVE_OK
        || archive_write_open(packer.archive, &packer, NULL, write_block, NULL) != ARCHIVE_OK)
        result = packing_failed(&packer, err);
    for (size_t i = 0; i < members.count && result == 0; i++) {
        struct arena scratch = { 0 };

        result = pack_member(&packer, &scratch, root, &members.items[i], err);
        arena_free(&scratch);
    }
    if (result == 0 && archive_write_close(packer.archive) != ARCHIVE_OK)
        result = packing_failed(&packer, err);
    packer.fd = -1; /* archive_write_free() flushes, and must not overwrite an earlier error */
    archive_write_free(packer.archive);
    *digest = digest_end(arena, packer.digest);
    return result;
}

bool archive_link_stays_inside(const char *path, const char *target)
{
    int depth = 0;

    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        depth++;
    if (*target == '/')
        return false;
    for (bool descended = false; *target; target += strspn(target, "/")) {
        size_t length = strcspn(target, "/"), dots = strspn(target, ".");

        if (length == 2 && dots == 2 && (descended || --depth < 0))
            return false;
        descended |= length > 2 || dots < length;
        target += length;
    }
    return true;
}

void archive_backdate(const char *path)
{
    struct stat status;

    if (lstat(path, &status) == 0) { /* by the file system's clock, not by ours */
        struct timespec then = { status.st_mtime - 60, 0 };

        utimensat(AT_FDCWD, path, (struct timespec[]){ then, then }, AT_SYMLINK_NOFOLLOW);
    }
}

/* A read error of the disk is ERROR_INTERNAL, since it does not show that the archive is
 * damaged. */
static int damaged(struct archive *archive, struct error *err)
{
    if (archive_errno(archive) == EIO || archive_errno(archive) == ESTALE)
        return fail(err, ERROR_INTERNAL, "cannot read the snapshot: %s",
                    strerror(archive_errno(archive)));
    return fail(err, ERROR_INVALID, "the snapshot is damaged: %s",
                text_or(archive_error_string(archive), "it ends early"));
}

/* The folder had none of the archive's files, so a name that is already taken means that two
 * entries clash, and the archive is invalid. */
static int creation_failed(struct error *err)
{
    if (errno == EEXIST || errno == ENOTDIR)
        err->kind = ERROR_INVALID;
    return -1;
}

static int copy_contents(struct archive *archive, int fd, const char *path, int64_t *room,
                         struct error *err)
{
    char block[BLOCK_SIZE];

    for (la_ssize_t size; (size = archive_read_data(archive, block, BLOCK_SIZE)) != 0;) {
        if (size < 0)
            return damaged(archive, err);
        if ((*room -= size) < 0)
            return fail(err, ERROR_INVALID, "the snapshot unpacks to more than its limit");
        if (file_write_all(fd, (struct bytes){ block, size }, err) < 0)
            return fail_within(err, "%s", path);
    }
    return 0;
}

static int unpack_contents(struct archive *archive, const char *path, mode_t mode, int64_t *room,
                           struct error *err)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

    if (fd < 0) {
        error_set_errno(err, "cannot write %s", path);
        return creation_failed(err);
    }
    if (file_finish(fd, path, copy_contents(archive, fd, path, room, err), err) < 0)
        return -1;
    archive_backdate(path);
    return 0;
}

struct unpacker {
    struct arena *arena;
    struct archive *archive;
    const char *root;
    int64_t room;
    struct archive_members links; /* made last, so that no path is ever followed through one */
};

static int unpack_entry(struct unpacker *unpacker, struct arena *scratch,
                        struct archive_entry *entry, struct error *err)
{
    const char *stored = text_or(archive_entry_pathname(entry), "");
    const char *name = texts_join(scratch, text_words(scratch, stored, "/"), "/");
    const char *path = path_join(scratch, unpacker->root, name);
    const char *target = archive_entry_symlink(entry);
    mode_t type = archive_entry_filetype(entry);

    if (*stored == '/' || !path_stays_inside(name) || archive_entry_hardlink(entry)
        || (type != AE_IFREG && type != AE_IFDIR
            && (type != AE_IFLNK || !target || !archive_link_stays_inside(name, target))))
        return fail(err, ERROR_INVALID,
                    "the snapshot's entry %.200s is not allowed in a job's folder", stored);
    if (folder_make(scratch, type == AE_IFDIR ? path : path_parent(scratch, path), 0777, err) < 0)
        return creation_failed(err);
    if (type == AE_IFLNK)
        LIST_ADD(unpacker->arena, unpacker->links,
                 { .path = text_copy(unpacker->arena, path),
                   .target = text_copy(unpacker->arena, target) });
    if (type != AE_IFREG)
        return 0;
    mode_t given = archive_entry_perm(entry);

    return unpack_contents(unpacker->archive, path,
                           (given & 0100 ? 0777 : 0666) & (given & 0077 ? 0777 : 0700),
                           &unpacker->room, err);
}

static int unpack(struct arena *arena, int fd, const char *root, bool with_links, struct error *err)
{
    struct archive *archive = archive_read_new();
    struct unpacker unpacker = { arena, archive, root, LIMIT_SNAPSHOT, { 0 } };
    struct archive_entry *entry;

    arena_defer(arena, release_archive, archive);
    archive_read_support_format_tar(archive);
    archive_read_support_filter_zstd(archive);
    if (lseek(fd, 0, SEEK_SET) < 0 || archive_read_open_fd(archive, fd, BLOCK_SIZE) != ARCHIVE_OK)
        return damaged(archive, err);
    for (int count = 0, status; (status = archive_read_next_header(archive, &entry)) != ARCHIVE_EOF;
         count++) {
        struct arena scratch = { 0 };

        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return damaged(archive, err);
        if (count == LIMIT_SNAPSHOT_FILES)
            return fail(err, ERROR_INVALID, "the snapshot has more than %d files", count);
        int result = unpack_entry(&unpacker, &scratch, entry, err);

        arena_free(&scratch);
        if (result < 0)
            return -1;
    }
    if (!with_links && unpacker.links.count > 0)
        return fail(err, ERROR_INVALID, "an archive of plain files has a link");
    FOR_EACH (link, unpacker.links) {
        if (symlink(link->target, link->path) < 0) {
            error_set_errno(err, "cannot make the link %s", link->path);
            return creation_failed(err);
        }
    }
    return 0;
}

int archive_unpack(struct arena *arena, int fd, const char *root, struct error *err)
{
    return unpack(arena, fd, root, true, err);
}

int archive_unpack_without_links(struct arena *arena, int fd, const char *root, struct error *err)
{
    return unpack(arena, fd, root, false, err);
}
