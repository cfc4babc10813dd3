/* A build loads the manifest, goes through its files, takes what is on the disk already
 * (data_reuse.h), downloads the rest (data_download.h), and seals the copy.
 *
 * Pieces go straight into their files, not into the cache, so a copy never takes twice its size. A
 * file is written as a draft and then renamed, and never changed in place. So a running job sees no
 * half of a file, and versions can share a file by a hard link. */
#include "files/data_build.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "berth/base/crypto.h"
#include "berth/os/archive.h"
#include "berth/os/file.h"
#include "files/cache.h"
#include "files/data_copies.h"
#include "files/data_reuse.h"

#define MOST_LOAD_PASSES 5 /* of a tree: its root, its parts, and damaged pieces again */

enum next_step {
    LOAD_MANIFEST,
    LOOK_AT_FILE,
    VERIFY_PART, /* of a file that is there, but is writable or newer than the seal */
    FIND_PART,   /* of a file that is not there */
    DOWNLOAD,
    SEAL,
};

struct data_build {
    struct arena *arena;
    const struct data_version *version;
    struct data_progress progress;
    enum next_step next;
    int load_passes;

    const char *folder; /* of the copy */
    struct copy own;
    struct copy base; /* another version of the set; it has no files if there is none */

    size_t at_file;
    int64_t at_part;
    int64_t *parts_left; /* for each file that has a draft */

    struct data_download download;
};

struct data_build *data_build_begin(struct arena *arena, const struct agent *agent,
                                    const struct data_version *version)
{
    struct data_build *self = arena_alloc(arena, sizeof *self);
    const char *folder = data_copy_folder(arena, agent, version->tree);

    *self = (struct data_build){ arena, record_copy(arena, &data_version_schema, version),
                                 .progress.missing_bytes = NONE, .folder = folder,
                                 .own = { arena, path_join(arena, folder, COPY_FILES) } };
    return self;
}

const struct data_progress *data_build_progress(const struct data_build *build)
{
    return &build->progress;
}

static const char *in_copy(const struct data_build *self, struct arena *arena, const char *name)
{
    return path_join(arena, self->folder, name);
}

static const char *set_name(const struct data_build *self, struct arena *arena)
{
    return text_until(arena, self->version->reference, ":");
}

/* The manifest. */

/* Each entry must lie in a folder of the tree. Nothing is then written through a link. */
static int check_tree(const struct data_build *self, struct error *err)
{
    struct manifest files = self->own.files;
    const char *only = self->version->file;
    bool is_valid = !only || (files.count == 1 && text_equal(files.items->path, only));

    FOR_EACH (file, files) {
        struct arena scratch = { 0 };
        const struct file_entry *parent = manifest_find(files, path_parent(&scratch, file->path));

        is_valid &= file->kind <= FILE_LINK
                    && (!strchr(file->path, '/') || (parent && parent->kind == FILE_FOLDER))
                    && (!file->target || archive_link_stays_inside(file->path, file->target));
        arena_free(&scratch);
    }
    return is_valid ? 0 : fail(err, ERROR_INVALID, "its list of files is malformed; push it again");
}

static int begin_files(struct data_build *self, struct arena *arena, struct error *err)
{
    if (check_tree(self, err) < 0)
        return -1;
    utimensat(AT_FDCWD, self->folder, NULL, 0);
    self->own.sealed_ns = data_copy_sealed_ns(arena, self->folder);
    FOR_EACH (file, self->own.files)
        self->progress.entries += file->kind != FILE_FOLDER;
    self->next = self->own.files.count > 0 ? LOOK_AT_FILE : SEAL;
    return 0;
}

static int load_manifest(struct data_build *self, struct arena *arena, const struct agent *agent,
                         struct error *err)
{
    struct tree_source source = { cache_piece_read, (void *)agent };
    const char *saved = in_copy(self, arena, COPY_MANIFEST);

    if (agent_claim_work_dir(arena, agent, err) < 0
        || agent_claim_folder(arena, path_parent(arena, self->folder), err) < 0)
        return -1;
    if (manifest_load(self->arena, saved, &self->own.files, err) == 0 && self->own.files.count > 0)
        return begin_files(self, arena, err);
    if (++self->load_passes > MOST_LOAD_PASSES)
        return fail(err, ERROR_INTERNAL, "%s does not keep what is written to it",
                    cache_path(arena, agent, ""));
    if (tree_load(self->arena, self->version->tree, &source, &self->own.files, err) < 0)
        return -1;
    FOR_EACH (digest, source.missing)
        LIST_ADD(self->arena, self->download.parts, { *digest });
    if (source.missing.count > 0) {
        self->next = DOWNLOAD;
        return 0;
    }
    if (folder_make(arena, self->folder, 0700, err) < 0
        || manifest_save(arena, saved, self->own.files, err) < 0)
        return -1;
    return begin_files(self, arena, err);
}

/* Changing the copy. */

static int set_folder_modes(const struct data_build *self, mode_t mode, struct error *err)
{
    int result = 0;

    FOR_EACH (file, self->own.files) {
        struct arena scratch = { 0 };
        const char *path =
            file->kind == FILE_FOLDER ? path_join(&scratch, self->own.root, file->path) : NULL;
        struct stat status;

        if (path && lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && chmod(path, mode) < 0)
            result = fail_errno(err, "cannot change the mode of %s", path);
        arena_free(&scratch);
    }
    return chmod(self->own.root, mode) < 0
               ? fail_errno(err, "cannot change the mode of %s", self->own.root)
               : result;
}

/* Makes the copy writable before its first change. The check of a whole copy never gets here, and
 * so leaves the copy read-only. */
static int open_for_changes(struct data_build *self, struct arena *arena, const struct agent *agent,
                            struct error *err)
{
    if (self->progress.has_changed)
        return 0;
    if (folder_make(arena, self->own.root, 0700, err) < 0
        || folder_make(arena, in_copy(self, arena, COPY_DRAFTS), 0700, err) < 0
        || file_write(in_copy(self, arena, COPY_SET), bytes_of(set_name(self, arena)), 0600, err)
               < 0
        || set_folder_modes(self, 0700, err) < 0)
        return -1;

    const char *base = data_copy_of_set(arena, agent, set_name(self, arena), self->version->tree);

    if (base)
        self->base = copy_load(self->arena, base);
    self->parts_left = arena_alloc(self->arena, (self->own.files.count + 1) * sizeof(int64_t));
    self->progress.has_changed = true;
    return 0;
}

static int make_read_only(const struct file_entry *file, const char *path, struct error *err)
{
    return chmod(path, (file->mode | 0400) & 0555) < 0
               ? fail_errno(err, "cannot make %s read-only", path)
               : 0;
}

static const char *draft_name(const struct data_build *self, struct arena *arena,
                              const struct file_entry *file)
{
    return text_format(arena, COPY_DRAFTS "/%td", file - self->own.files.items);
}

/* Writes one part into the file's draft; DATA is empty if the draft has that part already. After
 * the last part, the draft becomes the file. A crash can leave holes in a large file that was not
 * synced, while a small one is left empty, which the next check sees. */
static int write_part(struct data_build *self, struct arena *arena, const struct file_entry *file,
                      int64_t index, struct bytes data, struct error *err)
{
    const char *draft = in_copy(self, arena, draft_name(self, arena, file)),
               *path = path_join(arena, self->own.root, file->path);
    int64_t *left = &self->parts_left[file - self->own.files.items];
    int fd = open(draft, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (fd < 0)
        return fail_errno(err, "cannot write %s", draft);

    int result = lseek(fd, index * PIECE_SIZE, SEEK_SET) < 0 ? fail_errno(err, "cannot seek")
                                                             : file_write_all(fd, data, err);

    if (result == 0 && *left == 1 && file->size > PIECE_SIZE && fsync(fd) < 0)
        result = fail_errno(err, "cannot sync");
    if (file_finish(fd, draft, result, err) < 0)
        return fail_within(err, "%s", path);
    if (--*left > 0)
        return 0;
    return rename(draft, path) < 0 ? fail_errno(err, "cannot write %s", path)
                                   : make_read_only(file, path, err);
}

/* Going through the files. */

static int plan_download(struct data_build *self, struct arena *arena, struct error *err)
{
    struct statvfs disk;
    int64_t bytes = 0;

    FOR_EACH (part, self->download.parts)
        bytes += file_part_size(part->file, part->index);
    if (statvfs(self->folder, &disk) == 0 && disk.f_blocks > 0
        && (double)disk.f_bavail * (double)disk.f_frsize < (double)bytes)
        return fail(err, ERROR_INTERNAL, "%s has no room for %s more", self->folder,
                    format_bytes(arena, bytes));
    data_download_sort(&self->download);
    self->progress.missing_bytes = bytes;
    self->next = DOWNLOAD;
    return 0;
}

static int go_to_next_file(struct data_build *self, struct arena *arena, struct error *err)
{
    self->at_part = 0;
    self->next = ++self->at_file < self->own.files.count ? LOOK_AT_FILE : SEAL;
    return self->next == SEAL && self->download.parts.count > 0 ? plan_download(self, arena, err)
                                                                : 0;
}

/* Makes the entry, or begins to find the parts of a plain file. */
static int make_entry(struct data_build *self, struct arena *arena, const struct file_entry *file,
                      const char *path, struct error *err)
{
    if (file->kind == FILE_PLAIN && !copy_link_unchanged(arena, &self->base, file, path)) {
        self->parts_left[self->at_file] = MAX(1, file_piece_count(file));
        self->at_part = 0;
        self->next = FIND_PART;
        return 0;
    }
    if ((file->kind == FILE_FOLDER && mkdir(path, 0700) < 0)
        || (file->kind == FILE_LINK && symlink(file->target, path) < 0))
        return fail_errno(err, "cannot make %s", path);
    return go_to_next_file(self, arena, err);
}

static int look_at_file(struct data_build *self, struct arena *arena, const struct agent *agent,
                        struct error *err)
{
    const struct file_entry *file = &self->own.files.items[self->at_file];
    const char *path = path_join(arena, self->own.root, file->path);
    struct file_entry there = copy_entry_at(arena, path);

    if (copy_entry_fits(&there, file) && copy_entry_is_trusted(&self->own, &there))
        return go_to_next_file(self, arena, err);
    if (open_for_changes(self, arena, agent, err) < 0)
        return -1;
    if (!copy_entry_fits(&there, file))
        return there.kind != FILE_LOST && folder_remove(path, err) < 0
                   ? -1
                   : make_entry(self, arena, file, path, err);
    if (file->kind != FILE_PLAIN)
        return go_to_next_file(self, arena, err);
    self->next = VERIFY_PART;
    return 0;
}

static int verify_part(struct data_build *self, struct arena *arena, struct error *err)
{
    const struct file_entry *file = &self->own.files.items[self->at_file];
    const char *path = path_join(arena, self->own.root, file->path);

    if (file->size > 0 && copy_read_part(arena, self->own.root, file, self->at_part).size == 0)
        return folder_remove(path, err) < 0 ? -1 : make_entry(self, arena, file, path, err);
    if (++self->at_part < file_piece_count(file))
        return 0;
    return make_read_only(file, path, err) < 0 ? -1 : go_to_next_file(self, arena, err);
}

static bool draft_has_part(const struct data_build *self, struct arena *arena,
                           const struct file_entry *file, int64_t index)
{
    struct file_entry draft = *file;

    draft.path = draft_name(self, arena, file);
    return file->size > PIECE_SIZE && copy_read_part(arena, self->folder, &draft, index).size > 0;
}

static int find_part(struct data_build *self, struct arena *arena, struct error *err)
{
    const struct file_entry *file = &self->own.files.items[self->at_file];
    int64_t index = self->at_part;
    bool is_written = file->size == 0 || draft_has_part(self, arena, file, index);
    struct bytes data = is_written ? bytes_of("") : copy_find_part(arena, &self->base, file, index);

    if (!data.data)
        LIST_ADD(self->arena, self->download.parts,
                 { file->pieces + index * DIGEST_LENGTH, file, index });
    else if (write_part(self, arena, file, index, data, err) < 0)
        return -1;
    return ++self->at_part < file_piece_count(file) ? 0 : go_to_next_file(self, arena, err);
}

/* Downloading. */

/* Writes the PIECE into each part that waits for it. */
static int take_piece(struct data_build *self, const struct agent *agent,
                      const struct plain_piece *piece, struct error *err)
{
    for (const struct missing_part *next; (next = data_download_take(&self->download, piece));) {
        struct arena scratch = { 0 };
        struct file_part part = { 0 };
        int result = !next->file ? cache_put(agent, piece, err)
                     : file_part_cut(next->file, next->index, piece->data, &part, err) < 0
                         ? -1
                         : write_part(self, &scratch, next->file, next->index, part.data, err);

        arena_free(&scratch);
        if (result < 0)
            return -1;
        self->progress.missing_bytes -= (int64_t)part.data.size;
    }
    return 0;
}

static int download(struct data_build *self, struct arena *arena, struct data_access access,
                    struct error *err)
{
    struct plain_pieces got;

    if (data_download_fetch(arena, &self->download, access, &got, err) < 0)
        return -1;
    self->progress.is_stalled = got.count == 0;
    FOR_EACH (piece, got)
        if (take_piece(self, access.agent, piece, err) < 0)
            return -1;
    if (self->download.received == self->download.parts.count) {
        self->next = self->download.parts.items->file ? SEAL : LOAD_MANIFEST;
        self->download = (struct data_download){ 0 };
    }
    return 0;
}

static int seal(struct data_build *self, struct arena *arena, struct error *err)
{
    if (self->progress.has_changed
        && (folder_remove(in_copy(self, arena, COPY_DRAFTS), err) < 0
            || set_folder_modes(self, 0500, err) < 0
            || file_replace(arena, in_copy(self, arena, COPY_SEAL), bytes_of("\n"), 0600, err) < 0))
        return -1;
    self->progress.missing_bytes = 0;
    self->progress.is_whole = true;
    return 0;
}

static int do_step(struct data_build *self, struct arena *arena, struct data_access access,
                   struct error *err)
{
    switch (self->next) {
    case LOAD_MANIFEST:
        return load_manifest(self, arena, access.agent, err);
    case LOOK_AT_FILE:
        return look_at_file(self, arena, access.agent, err);
    case VERIFY_PART:
        return verify_part(self, arena, err);
    case FIND_PART:
        return find_part(self, arena, err);
    case DOWNLOAD:
        return download(self, arena, access, err);
    default:
        return seal(self, arena, err);
    }
}

int data_build_step(struct data_build *build, struct data_access access, struct error *err)
{
    struct arena scratch = { 0 };
    int result = do_step(build, &scratch, access, err);

    arena_free(&scratch);
    return result;
}
