/* A job's writes are found by comparing its folder with a manifest. While the folder is whole, that
 * manifest is `built`. Once the job has ended, its unchanged files are *pruned*, and `outputs`
 * takes the place of `built`. During the pruning `built` is renamed to `pruning`, so that an agent
 * which is killed midway can finish the work, and does not take the removed files for the job's
 * deletions. */
#include "files/written.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/units.h"
#include "berth/os/file.h"
#include "files/merge.h"

#define BUILT "built"
#define LISTED "listed"
#define OUTPUTS "outputs"
#define PRUNING "pruning" /* the name of `built` while the unchanged files are removed */

static const char *beside(struct arena *arena, const char *root, const char *name)
{
    return path_join(arena, path_parent(arena, root), name);
}

/* Loads the manifest NAME from beside ROOT. Returns 1, or 0 if there is no such file. */
static int load(struct arena *arena, const char *root, const char *name, struct manifest *manifest,
                struct error *err)
{
    return manifest_load(arena, beside(arena, root, name), manifest, err) == 0 ? 1
           : err->kind == ERROR_NOT_FOUND                                      ? 0
                                                                               : -1;
}

int seat_root(struct arena *arena, const struct agent *agent, const char *seat, const char **root,
              bool *is_copy, struct error *err)
{
    const char *jobs = path_real(arena, path_join(arena, agent->profile.work_dir, "jobs"));

    *root = jobs ? path_real(arena, path_join(arena, seat, "work")) : NULL;
    if (!*root)
        return fail_errno(err, "cannot find %s/work", seat);
    *is_copy =
        text_after(*root, path_join(arena, jobs, "")) && text_equal(path_base(*root), "work");
    return 0;
}

int written_begin(struct arena *arena, const char *root, struct manifest planned, struct error *err)
{
    struct manifest built;

    if (folder_scan(arena, root, (struct texts){ 0 }, &built, err) < 0)
        return -1;

    struct manifest there = built;
    int64_t oldest_ns = INT64_MAX;

    FOR_EACH (file, built) {
        const struct file_entry *plan = manifest_find(planned, file->path);

        file->base = plan ? plan->base : NULL;
        oldest_ns = file->kind == FILE_PLAIN ? MIN(oldest_ns, file->time_ns) : oldest_ns;
        if (plan && plan->kind == file->kind) {
            file->mark = plan->mark;
            file->digest = plan->size == file->size ? plan->digest : NULL;
        }
        if (!(file->mode & S_IWUSR)) /* a shared file, whose stamp changes with each new link */
            file->stamp = 0;
    }
    FOR_EACH (plan, planned)
        if (plan->kind == FILE_DELETED && !manifest_find(there, plan->path))
            LIST_ADD(arena, built, *plan);
    manifest_sort(&built);
    if (manifest_save(arena, beside(arena, root, BUILT), built, err) < 0)
        return -1;

    /* The record gets the time of the oldest file. A purge by age then removes the record with the
     * first file, so purged files are never taken for the job's deletions. */
    const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { oldest_ns / SECOND_NS } };

    if (oldest_ns < INT64_MAX && utimensat(AT_FDCWD, beside(arena, root, BUILT), times, 0) < 0)
        return fail_errno(err, "cannot set the time of %s", beside(arena, root, BUILT));
    return 0;
}

/* If only the stamp (from the ctime and inode) differs, the file may just have been linked to or
 * backed up, so its digest decides. */
static bool is_unchanged(const char *root, const struct file_entry *file,
                         const struct file_entry *built)
{
    if (!built || built->kind != file->kind || built->mark == MARK_OWN
        || !text_equal(built->target, file->target) || built->size != file->size
        || built->time_ns != file->time_ns || built->mode != file->mode)
        return false;
    if (!built->stamp || built->stamp == file->stamp)
        return true;

    struct arena arena = { 0 };
    struct error ignored; /* the file then counts as changed, and is kept */
    const char *digest;
    bool same = built->digest && file_digest(&arena, root, file, &digest, &ignored) == 0
                && text_equal(digest, built->digest);

    arena_free(&arena);
    return same;
}

/* Whether PATH lies in a folder that cannot be read. Such a path is not known to be deleted. */
static bool is_in_unreadable_folder(struct arena *arena, struct manifest all, const char *path)
{
    for (path = path_parent(arena, path); !text_equal(path, "."); path = path_parent(arena, path)) {
        const struct file_entry *folder = manifest_find(all, path);

        if (folder)
            return folder->kind == FILE_FOLDER && folder->mode == 0;
    }
    return false;
}

/* RECORD is what the folder had when it was built; or if IS_PRUNED, the job's outputs. */
static void compare(struct arena *arena, struct manifest record, bool is_pruned,
                    struct written *written)
{
    FOR_EACH (file, written->all) {
        const struct file_entry *before = manifest_find(record, file->path);

        if (!is_pruned && is_unchanged(written->root, file, before)) {
            LIST_ADD(arena, written->unchanged, *file);
            written->inherited_bytes += before->mark == MARK_INHERITED ? file->size : 0;
        } else if (before || !is_pruned || file->kind != FILE_FOLDER) {
            LIST_ADD(arena, written->files, *file);
            LIST_LAST(written->files)->base = before ? before->base : NULL;
        }
    }
    FOR_EACH (before, record) {
        bool was_absent = before->kind == FILE_DELETED;

        if (manifest_find(written->all, before->path)
            || (was_absent && !is_pruned && before->mark != MARK_OWN)
            || is_in_unreadable_folder(arena, written->all, before->path))
            continue;
        LIST_ADD(
            arena, written->files,
            { before->path,
              is_pruned && !was_absent && before->kind != FILE_FOLDER ? FILE_LOST : FILE_DELETED,
              .base = before->base });
    }
    manifest_sort(&written->files);
}

/* For a folder without a `built` record. Staged files were backdated, so the test of mtime works
 * however coarse the clock is. The test of ctime is for `mv` and `cp -p`, which keep an old
 * mtime. */
static void compare_times(struct arena *arena, struct timespec staged, struct written *written)
{
    FOR_EACH (file, written->all) {
        struct stat status;

        if (lstat(path_join(arena, written->root, file->path), &status) < 0
            || status.st_mtime >= staged.tv_sec - 1 || status.st_ctime > staged.tv_sec
            || (status.st_ctime == staged.tv_sec && status.st_ctim.tv_nsec > staged.tv_nsec)) {
            LIST_ADD(arena, written->files, *file);
            LIST_LAST(written->files)->base = UNKNOWN_BASE;
        }
    }
}

/* Gives the time of staging, from wrapper.sh. If that file is gone the folder counts as purged: a
 * purge goes by age, so it removes wrapper.sh before anything that the job wrote. */
static int find_wrapper(struct arena *arena, struct written *written, struct timespec *staged,
                        struct error *err)
{
    const char *seat = path_parent(arena, written->root);
    const char *path =
        path_join(arena, text_after(path_base(seat), "seat.") ? path_parent(arena, seat) : seat,
                  "wrapper.sh");
    struct stat status = { 0 };

    written->purged = stat(path, &status) < 0;
    *staged = status.st_mtim;
    return written->purged && errno != ENOENT ? fail_errno(err, "cannot look at %s", path) : 0;
}

/* Removes the unchanged files, in reverse so that a folder comes after its contents. A folder that
 * still has files stays. */
static int prune(struct arena *arena, const char *root, struct manifest unchanged,
                 struct error *err)
{
    for (size_t i = unchanged.count; i-- > 0;) {
        struct arena scratch = { 0 };

        remove(path_join(&scratch, root, unchanged.items[i].path));
        arena_free(&scratch);
    }
    unlink(beside(arena, root, LISTED));
    return folder_remove(beside(arena, root, PRUNING), err);
}

/* Finishes a pruning that was cut off. */
static int resume_pruning(struct arena *arena, struct written *written, struct error *err)
{
    struct written earlier = { written->root, written->all };
    struct manifest built;
    int found = load(arena, written->root, PRUNING, &built, err);

    if (found <= 0)
        return found;
    compare(arena, built, false, &earlier);
    if (prune(arena, written->root, earlier.unchanged, err) < 0)
        return -1;
    return folder_scan(arena, written->root, (struct texts){ 0 }, &written->all, err);
}

int written_find(struct arena *arena, const char *root, struct written *written, struct error *err)
{
    struct manifest record;
    struct timespec staged;

    *written = (struct written){ root };
    if (find_wrapper(arena, written, &staged, err) < 0
        || folder_scan(arena, root, (struct texts){ 0 }, &written->all, err) < 0
        || resume_pruning(arena, written, err) < 0)
        return -1;

    int is_built = load(arena, root, BUILT, &record, err);
    int is_pruned = is_built == 0 ? load(arena, root, OUTPUTS, &record, err) : 0;

    if (is_built < 0 || is_pruned < 0)
        return -1;
    if (is_built || is_pruned)
        compare(arena, record, is_pruned, written);
    else
        compare_times(arena, staged, written);
    if (!is_built)
        written->inherited_bytes = NONE;
    return 0;
}

/* Whether later jobs take PATH. Each job has its own .git, and Python's caches would only
 * conflict. */
static bool is_passed_on(const char *path)
{
    const char *cache = strstr(path, "__pycache__");

    return !text_equal(path, ".git") && !text_after(path, ".git/")
           && !(cache && (cache == path || cache[-1] == '/'));
}

/* The files that later jobs take. A file that has not changed since EARLIER keeps its digest. */
static struct manifest outputs_of(struct arena *arena, const struct written *written,
                                  struct manifest earlier)
{
    struct manifest outputs = { 0 };

    FOR_EACH (each, written->files) {
        const struct file_entry *before = manifest_find(earlier, each->path);
        struct file_entry file = *each;

        if (!is_passed_on(file.path))
            continue;
        if (file.kind <= FILE_FOLDER && !(file.mode & S_IRUSR)) {
            file = (struct file_entry){ file.path, FILE_LOST, .base = file.base };
        } else if (file.kind == FILE_LINK) {
            /* An absolute link into this job's folder must lead into the next job's folder. */
            file.target = text_or(
                link_relative_target(arena, written->root, file.path, file.target), file.target);
        } else if (file_is_as_before(&file, before)) {
            file.digest = before->digest;
            file.pieces = before->pieces;
            file.offset = before->offset;
        }
        LIST_ADD(arena, outputs, file);
    }
    return outputs;
}

int written_prune(struct arena *arena, const struct written *written, struct error *err)
{
    const char *root = written->root, *built = beside(arena, root, BUILT);
    struct manifest listed;

    if (written->inherited_bytes == NONE || written->purged)
        return 0;
    if (load(arena, root, LISTED, &listed, err) < 0
        || manifest_save(arena, beside(arena, root, OUTPUTS), outputs_of(arena, written, listed),
                         err)
               < 0)
        return -1;
    if (rename(built, beside(arena, root, PRUNING)) < 0)
        return fail_errno(err, "cannot rename %s", built);
    return prune(arena, root, written->unchanged, err);
}

/* Loads `outputs` and returns 1 if the unchanged files have been removed. Otherwise loads
 * `listed`. */
static int load_latest(struct arena *arena, const char *root, struct manifest *outputs,
                       struct error *err)
{
    int is_built = file_check(beside(arena, root, BUILT), err);
    int is_pruned = is_built == 0 ? load(arena, root, OUTPUTS, outputs, err) : MIN(is_built, 0);

    return is_pruned != 0 ? is_pruned : MIN(load(arena, root, LISTED, outputs, err), 0);
}

int written_list(struct arena *arena, const struct written *written, struct manifest *outputs,
                 struct error *err)
{
    struct manifest earlier;
    int is_pruned = load_latest(arena, written->root, &earlier, err);

    if (is_pruned < 0)
        return -1;
    *outputs = outputs_of(arena, written, earlier);
    if (outputs->count > LIMIT_TREE_FILES || manifest_bytes(*outputs) > LIMIT_TREE_BYTES)
        return fail(err, ERROR_TOO_LARGE, "it wrote more than the limit of %s and %d files",
                    format_bytes(arena, LIMIT_TREE_BYTES), LIMIT_TREE_FILES);
    if (manifest_fill(arena, written->root, *outputs, earlier, NULL, err) < 0)
        return -1;
    return manifest_save(arena, beside(arena, written->root, is_pruned ? OUTPUTS : LISTED),
                         *outputs, err);
}

int written_load(struct arena *arena, const char *root, struct manifest *outputs, struct error *err)
{
    if (load_latest(arena, root, outputs, err) < 0)
        return -1;
    FOR_EACH (file, *outputs)
        if (file->kind == FILE_PLAIN && !file->digest)
            return fail(err, ERROR_CONFLICT, "%s/%s has changed since it was listed", root,
                        file->path);
    return outputs->count > 0
               ? 0
               : fail(err, ERROR_CONFLICT, "the list of the files in %s is gone", root);
}

int written_remove(struct arena *arena, const char *seat, struct error *err)
{
    struct texts names = TEXTS("work", BUILT, LISTED, OUTPUTS, PRUNING, "inputs");

    FOR_EACH (name, names)
        if (folder_remove(path_join(arena, seat, *name), err) < 0)
            return -1;
    return 0;
}
