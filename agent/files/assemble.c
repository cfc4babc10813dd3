/* folder_build() writes the files; this file tells it where their bytes are: in the cache, or in
 * the folder of an earlier job on this cluster. Two kinds of file are made differently. A large
 * file of a group's task is a hard link to one read-only copy. A script of a Python virtual
 * environment gets the new folder's path in place of the earlier job's. */
#include "files/assemble.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/units.h"
#include "berth/files/build.h"
#include "berth/os/file.h"
#include "files/cache.h"

struct assembler {
    const struct plan *plan;
    const char *root;
    bool is_task;
    struct builder builder;

    struct arena last; /* has the last piece that was read; the next file often needs it too */
    const char *last_digest;
    struct file_part last_piece;
};

static int read_part(void *context, struct arena *arena, const struct file_entry *file,
                     int64_t index, struct file_part *part, struct error *err)
{
    struct assembler *self = context;
    const struct layer *layer = file->source ? &self->plan->layers.items[file->source - 1] : NULL;
    const char *digest = file_piece(arena, file, index);

    if (layer && layer->root) {
        if (file_part_read(arena, layer->root, file, index, part, err) == 0)
            return 0;
        return fail(err, err->kind == ERROR_CONFLICT ? ERROR_REFUSED : err->kind,
                    "it needs the files of job %" PRId64 ": %s", layer->input->job, err->text);
    }
    if (!text_equal(digest, self->last_digest)) {
        arena_free(&self->last);
        self->last_digest = NULL;
        if (cache_read(&self->last, self->plan->agent, digest, &self->last_piece, err) < 0)
            return err->kind == ERROR_NOT_FOUND
                       ? fail(err, ERROR_BUSY,
                              "the cache has lost some of its files, which are sent again")
                       : -1;
        self->last_digest = text_copy(&self->last, digest);
    }
    if (file_part_cut(file, index, self->last_piece.data, part, err) < 0)
        return -1;
    part->fd = self->last_piece.fd;
    return 0;
}

/* Whether the read-only file at PATH is still as it was built. A file system may keep only whole
 * seconds of its time. */
static bool is_as_built(const char *path, const struct file_entry *file)
{
    struct stat status;

    if (lstat(path, &status) < 0)
        return false;

    struct file_entry there = file_entry_of(path, &status);
    int64_t tick = status.st_mtim.tv_nsec == 0 ? SECOND_NS : 1;

    return there.kind == file->kind
           && (file->kind != FILE_PLAIN
               || (there.size == file->size && !(there.mode & 0222)
                   && there.time_ns / tick == file->time_ns / tick));
}

/* Makes PATH a hard link to one copy in the cache. Returns 0 on a file system without hard links,
 * and each task then gets its own copy. */
static int share_file(struct assembler *self, struct arena *arena, const struct file_entry *file,
                      const char *path, struct error *err)
{
    const struct agent *agent = self->plan->agent;
    const char *shared = cache_path(arena, agent,
                                    text_format(arena, "shared-%s-%" PRId64 "-%" PRId64,
                                                file->digest, file->time_ns, file->mode)),
               *draft;
    struct builder builder = self->builder;

    builder.read_only = true;
    if (!is_as_built(shared, file)) {
        int result = cache_draft(arena, agent, &draft, err) < 0
                         ? -1
                         : file_build(&builder, file, draft, err);

        if (result == 0 && rename(draft, shared) < 0)
            result = fail_errno(err, "cannot write %s", shared);
        if (result < 0) {
            unlink(draft);
            return -1;
        }
    }
    return link(shared, path) == 0;
}

/* Whether FILE may contain the absolute path of the earlier job's folder, as the scripts and
 * editable installs of a Python virtual environment do. */
static bool may_name_old_folder(struct arena *arena, struct manifest files,
                                const struct file_entry *file)
{
    const char *name = path_base(file->path);

    if (!file->source || !file_is_bundled(file)
        || !(strstr(file->path, "bin/") || text_equal(strrchr(name, '.'), ".pth")
             || text_after(name, "__editable__")))
        return false;
    for (const char *folder = file->path; !text_equal(folder, ".");) {
        folder = path_parent(arena, folder);
        if (manifest_find(files, text_equal(folder, ".") ? "pyvenv.cfg"
                                                         : path_join(arena, folder, "pyvenv.cfg")))
            return true;
    }
    return false;
}

static int write_with_new_folder(struct assembler *self, struct arena *arena,
                                 const struct file_entry *file, const char *path, struct error *err)
{
    const char *old = self->plan->layers.items[file->source - 1].input->folder;
    struct file_part part;

    if (read_part(self, arena, file, 0, &part, err) < 0)
        return -1;

    struct bytes text = { arena_copy(arena, part.data.data, part.data.size), part.data.size };

    if (!old || !*old || strlen(text.data) < text.size
        || !bytes_replace(arena, &text, old, text_or(path_real(arena, self->root), self->root)))
        return 0;
    return file_write(path, text, file->mode | 0600, err) < 0 ? -1 : 1;
}

static int make_file(void *context, const struct file_entry *file, const char *path,
                     struct error *err)
{
    struct assembler *self = context;
    struct arena arena = { 0 };
    int made = 0;

    if (self->is_task && file->size > LARGEST_UNSHARED && file->mark != MARK_OWN)
        made = share_file(self, &arena, file, path, err);
    else if (may_name_old_folder(&arena, self->plan->merged.files, file))
        made = write_with_new_folder(self, &arena, file, path, err);
    arena_free(&arena);
    return made;
}

static int assemble(struct assembler self, struct manifest files, struct error *err)
{
    self.builder.read = read_part;
    self.builder.context = &self;

    int result = folder_build(&self.builder, self.root, files, err);

    arena_free(&self.last);
    return result;
}

int assemble_folder(const struct plan *plan, const char *root, bool is_task,
                    struct byte_counter *byte_counter, struct error *err)
{
    return assemble(
        (struct assembler){
            plan, root, is_task, { .make = make_file, .byte_counter = byte_counter } },
        plan->merged.files, err);
}

/* A script does not name its module files, so if it has `module use`, every small file is built. */
int assemble_named(const struct plan *plan, const char *root, const char *text, struct error *err)
{
    struct arena arena = { 0 };
    struct manifest named = { 0 };
    bool has_modules = strstr(text, " use ");

    FOR_EACH (file, plan->merged.files)
        if (file->size <= PIECE_SIZE
            && (has_modules || file->kind == FILE_LINK || strstr(text, path_base(file->path))))
            LIST_ADD(&arena, named, *file);

    int result = assemble((struct assembler){ plan, root }, named, err);

    arena_free(&arena);
    return result;
}

static const char *layer_folder(struct arena *arena, const char *folder, const struct layer *layer)
{
    return path_join(arena, folder, format_integer(arena, layer->input->job));
}

static int64_t count_files(struct manifest files)
{
    int64_t count = 0;

    FOR_EACH (file, files)
        count += file->kind == FILE_PLAIN || file->kind == FILE_LINK;
    return count;
}

/* Whether FOLDER has exactly the files of the plan's $BERTH_INPUTS, unchanged. */
static bool has_all(const struct plan *plan, const char *folder)
{
    struct arena listing = { 0 };
    struct manifest there = { 0 };
    bool has =
        folder_scan(&listing, folder, (struct texts){ 0 }, &there, &(struct error){ 0 }) == 0;
    int64_t others = count_files(there);

    arena_free(&listing);

    FOR_EACH (layer, plan->layers) {
        others -= layer->is_shown ? count_files(layer->files) : 0;
        for (size_t i = 0; has && layer->is_shown && i < layer->files.count; i++) {
            const struct file_entry *file = &layer->files.items[i];
            struct arena arena = { 0 };

            has =
                file->kind > FILE_LINK
                || is_as_built(path_join(&arena, layer_folder(&arena, folder, layer),
                                         path_from_start(&arena, layer->input->start, file->path)),
                               file);
            arena_free(&arena);
        }
    }
    return has && others == 0;
}

static int make_folders_read_only(struct arena *arena, const char *root, struct error *err)
{
    struct manifest all;

    if (folder_scan(arena, root, (struct texts){ 0 }, &all, err) < 0)
        return -1;
    FOR_EACH (file, all)
        if (file->kind == FILE_FOLDER && chmod(path_join(arena, root, file->path), 0500) < 0)
            return fail_errno(err, "cannot make %s/%s read-only", root, file->path);
    return 0;
}

static int assemble_layers(struct arena *arena, const struct plan *plan, const char *folder,
                           struct byte_counter *byte_counter, struct error *err)
{
    if (folder_make(arena, folder, 0700, err) < 0)
        return -1;
    FOR_EACH (layer, plan->layers)
        if (layer->is_shown
            && assemble((struct assembler){ plan, layer_folder(arena, folder, layer),
                                            .builder = { .start = layer->input->start,
                                                         .read_only = true,
                                                         .byte_counter = byte_counter } },
                        layer->files, err)
                   < 0)
            return -1;
    return make_folders_read_only(arena, folder, err);
}

/* If a job has changed the cached folder, that folder is left to the jobs that use it, and a new
 * one is built. */
int assemble_inputs(struct arena *arena, const struct plan *plan, struct byte_counter *byte_counter,
                    const char **folder, struct error *err)
{
    struct digest *key = digest_begin(arena);
    const char *draft;

    *folder = NULL;
    if (plan->inputs.links.count == 0)
        return 0;
    FOR_EACH (layer, plan->layers)
        if (layer->is_shown)
            digest_add(key, bytes_of(text_format(arena, "%" PRId64 " %s\n", layer->input->job,
                                                 tree_of(arena, layer->files).digest)));

    const char *digest = digest_end(arena, key);

    for (int copy = 0; !*folder || file_exists(*folder); copy++) {
        *folder =
            cache_path(arena, plan->agent, text_format(arena, "inputs-%.32s-%d", digest, copy));
        /* The chmod renews the ctime, by which the cache ages the folder. */
        if (has_all(plan, *folder))
            return chmod(*folder, 0500) < 0 ? fail_errno(err, "cannot use %s", *folder) : 0;
    }

    int result = cache_draft(arena, plan->agent, &draft, err) < 0
                     ? -1
                     : assemble_layers(arena, plan, draft, byte_counter, err);

    if (result == 0 && (rename(draft, *folder) < 0 || chmod(*folder, 0500) < 0))
        result = fail_errno(err, "cannot write %s", *folder);
    if (result < 0)
        folder_remove(draft, &(struct error){ 0 });
    return result;
}
