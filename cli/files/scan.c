/* A depth-first walk from the root, which gathers the rules of .gitignore and .berthignore on its
 * way down. choose() decides on each entry, from those rules and from git's lists of ignored and
 * tracked paths. No file of the job is read here. */
#include "files/scan.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/base/patterns.h"
#include "berth/files/build.h"
#include "berth/os/archive.h"
#include "berth/os/file.h"
#include "client/session.h"
#include "files/deliver.h"
#include "files/git.h"
#include "files/project_folder.h"

#define BIGGEST_SHOWN 5
#define FINE_TICK_MS 100
#define COARSE_TICK_MS 2000 /* on a file system whose times are whole seconds */

struct walker {
    struct arena *arena;
    struct scan *scan;
    struct patterns rules, own_rules; /* from both ignore files; from .berthignore alone */
    struct git_paths git;
    struct texts parts;   /* the components of the entry's path, from the repository's top */
    struct texts private; /* folders that hold the user's token */
    const char *only;     /* if set, the absolute path to which the walk is confined */
    int64_t began;
};

static int read_ignore_files(struct walker *walker, const char *folder, struct error *err)
{
    struct texts names = TEXTS(".gitignore", ".berthignore"); /* the second overrides the first */

    FOR_EACH (name, names) {
        const char *text;

        if (file_read_text(walker->arena, path_join(walker->arena, folder, *name), MIB, &text, err)
            < 0) {
            if (err->kind != ERROR_NOT_FOUND)
                return -1;
            continue;
        }
        patterns_add(walker->arena, &walker->rules, walker->parts.count, text);
        if (name == LIST_LAST(names))
            patterns_add(walker->arena, &walker->own_rules, walker->parts.count, text);
    }
    return 0;
}

/* If FOLDER is in a repository, reads the ignore files from the repository's top down to FOLDER's
 * parent, and returns 1. */
static int read_rules_above(struct walker *walker, const char *folder, struct error *err)
{
    const char *parent = path_parent(walker->arena, folder);

    if (file_exists(path_join(walker->arena, folder, ".git")))
        return 1;

    int inside = text_equal(parent, folder) ? 0 : read_rules_above(walker, parent, err);

    if (inside <= 0 || read_ignore_files(walker, parent, err) < 0)
        return inside <= 0 ? inside : -1;
    LIST_ADD(walker->arena, walker->parts, path_base(folder));
    return 1;
}

/* A file that changed within the last tick of the file system's clock could change again and keep
 * the same times. It gets no stamp, so it is read again at the next submission. */
static void add(struct walker *walker, const char *relative, const struct stat *status,
                const char *target)
{
    struct file_entry file = file_entry_of(relative, status);
    struct timespec changed = status->st_ctim;
    struct scan *scan = walker->scan;

    if (changed.tv_sec * SECOND_MS + changed.tv_nsec / 1000000
            + (changed.tv_nsec ? FINE_TICK_MS : COARSE_TICK_MS)
        >= walker->began)
        file.stamp = 0;
    file.target = target;
    LIST_ADD(walker->arena, scan->files, file);
    scan->bytes += file.size;
    scan->count += file.kind == FILE_PLAIN;
}

/* A symbolic link that leads into the root by an absolute path, or by way of a folder outside it,
 * gets a direct relative target instead. */
static int add_link(struct walker *walker, const char *path, const char *relative,
                    const struct stat *status, struct error *err)
{
    struct arena *arena = walker->arena;
    const char *from_start = path_below(walker->scan->start, relative);
    char target[PATH_MAX] = "";

    if (readlink(path, target, sizeof target - 1) < 0)
        return fail_errno(err, "cannot read %s", path);
    if (archive_link_stays_inside(relative, target)) {
        add(walker, relative, status, text_copy(arena, target));
        return 0;
    }

    const char *direct = link_relative_target(arena, walker->scan->root, relative,
                                              text_or(path_real(arena, path), ""));

    if (direct)
        add(walker, relative, status, direct);
    else if (from_start)
        LIST_ADD(arena, walker->scan->outside_links, from_start);
    return 0;
}

/* What to do with an entry. For a folder, the choice also says which of its contents are taken. */
enum choice {
    TAKE,
    TAKE_NAMED,        /* only what git tracks, or a "!" rule of .berthignore includes */
    TAKE_BROUGHT_BACK, /* only what a "!" rule of .berthignore includes */
    LEAVE,
};

/* As in git, a rule in the tree wins over .git/info/exclude and the user's global rules. OUTER is
 * the choice that was made for the entry's folder. */
static enum choice choose(const struct walker *walker, const char *path, const char *relative,
                          bool is_folder, enum choice outer)
{
    const struct pattern *own = patterns_find(walker->own_rules, walker->parts, is_folder);
    const struct pattern *rule = patterns_find(walker->rules, walker->parts, is_folder);
    bool is_ignored =
        outer != TAKE
        || (rule ? !rule->negated : json_object_get(walker->git.ignored, path) != NULL);
    bool is_tracked = json_object_get(walker->git.tracked, path),
         is_berthignored = own ? !own->negated : outer == TAKE_BROUGHT_BACK;

    if (text_equal(relative, walker->scan->start))
        return TAKE;
    if (is_folder && walker->scan->start && path_below(relative, walker->scan->start))
        return is_ignored ? TAKE_NAMED : TAKE;
    if (!is_berthignored && (!is_ignored || (own && own->negated)))
        return TAKE;
    if (is_tracked && !is_berthignored)
        return is_folder ? TAKE_NAMED : TAKE;
    if (!is_folder || !patterns_bring_back_inside(walker->own_rules, walker->parts))
        return LEAVE;
    return is_berthignored ? TAKE_BROUGHT_BACK : TAKE_NAMED;
}

static int walk(struct walker *walker, const char *relative, enum choice outer, struct error *err);

static int scan_entry(struct walker *walker, const char *relative, enum choice outer,
                      struct error *err)
{
    const char *path = path_join(walker->arena, walker->scan->root, relative),
               *name = path_base(relative);
    const char *from_start = path_below(walker->scan->start, relative);
    struct stat status;

    if (text_equal(name, ".git") || text_after(name, SPOOL_PREFIX)
        || texts_have(walker->private, path))
        return 0;
    if (walker->only && !path_is_within(path, walker->only) && !path_is_within(walker->only, path))
        return 0;
    if (lstat(path, &status) < 0)
        return fail_errno(err, "cannot read %s", path);

    enum choice choice = choose(walker, path, relative, S_ISDIR(status.st_mode), outer);

    if (choice == LEAVE && from_start && !text_equal(name, "__pycache__"))
        LIST_ADD(walker->arena, walker->scan->left_out,
                 S_ISDIR(status.st_mode) ? path_join(walker->arena, from_start, "") : from_start);
    if (choice == LEAVE
        || !(S_ISLNK(status.st_mode) || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return 0;
    if (S_ISLNK(status.st_mode))
        return add_link(walker, path, relative, &status, err);
    add(walker, relative, &status, NULL);
    return S_ISDIR(status.st_mode) ? walk(walker, relative, choice, err) : 0;
}

static int walk(struct walker *walker, const char *relative, enum choice outer, struct error *err)
{
    const char *folder = path_join(walker->arena, walker->scan->root, relative);
    size_t outer_rules = walker->rules.count, outer_own_rules = walker->own_rules.count;
    struct texts names;

    if (folder_list(walker->arena, folder, &names, err) < 0
        || read_ignore_files(walker, folder, err) < 0
        || (*relative && texts_have(names, ".git")
            && git_add_paths(walker->arena, folder, &walker->git, err) < 0))
        return -1;
    for (size_t i = 0; i < names.count && walker->scan->files.count <= LIMIT_TREE_FILES; i++) {
        LIST_ADD(walker->arena, walker->parts, names.items[i]);
        if (scan_entry(walker, path_join(walker->arena, relative, names.items[i]), outer, err) < 0)
            return -1;
        walker->parts.count--;
    }
    walker->rules.count = outer_rules;
    walker->own_rules.count = outer_own_rules;
    return 0;
}

/* The total size of one top-level entry. */
struct entry_size {
    const char *name;
    int64_t bytes, files;
};

static int compare_sizes(const void *a, const void *b)
{
    const struct entry_size *x = a, *y = b;
    const int64_t bytes_per_file = 16 * KIB;
    int64_t first = MAX(x->bytes, x->files * bytes_per_file),
            second = MAX(y->bytes, y->files * bytes_per_file);

    return (first < second) - (first > second);
}

const char *biggest_entries(struct arena *arena, const char *start, struct manifest files)
{
    struct buf lines = { .arena = arena };
    struct {
        LIST_OF(struct entry_size);
    } sizes = { 0 };

    FOR_EACH (file, files) {
        const char *below = path_below(start, file->path);
        const char *name = below ? text_until(arena, below, "/")
                                 : text_format(arena, "%s, in the repository's top",
                                               text_until(arena, file->path, "/"));

        if (file->kind == FILE_FOLDER)
            continue;
        if (sizes.count == 0 || !text_equal(LIST_LAST(sizes)->name, name))
            LIST_ADD(arena, sizes, { name });
        LIST_LAST(sizes)->bytes += file->size;
        LIST_LAST(sizes)->files++;
    }
    if (sizes.count > 1)
        qsort(sizes.items, sizes.count, sizeof(struct entry_size), compare_sizes);
    sizes.count = MIN(sizes.count, BIGGEST_SHOWN);
    FOR_EACH (entry, sizes)
        buf_printf(&lines, "\n  %7s  %s (%s)", format_bytes(arena, entry->bytes), entry->name,
                   text_counted(arena, entry->files, "file"));
    return buf_text(&lines);
}

static int choose_root(struct walker *walker, bool alone, struct error *err)
{
    struct arena *arena = walker->arena;
    struct scan *scan = walker->scan;
    const char *here = path_real(arena, ".");

    if (!here)
        return fail_errno(err, "cannot find the current folder");
    if (is_home_or_root(arena, here))
        return fail(err, ERROR_REFUSED,
                    "a job gets a copy of the current folder, and %s holds far more than a job "
                    "should have; change into the project's folder",
                    here);

    const char *top = git_top(arena, here);
    int has_git = top ? git_add_paths(arena, top, &walker->git, err) : 0;

    scan->is_work_tree =
        has_git > 0 && !is_home_or_root(arena, top) && (!alone || text_equal(top, here));
    scan->root = scan->is_work_tree ? top
                 : alone            ? here
                                    : text_or(project_folder_of(arena, here).path, here);
    scan->start = text_after(here, path_join(arena, scan->root, ""));
    return MIN(has_git, 0);
}

static int scan_files(struct arena *arena, bool alone, const char *only, struct scan *scan,
                      struct error *err)
{
    struct walker walker = {
        arena, scan, .git = { json_keep(arena, json_object()), json_keep(arena, json_object()) },
        .only = only, .began = clock_now()
    };

    *scan = (struct scan){ 0 };
    walker.private =
        TEXTS(path_real(arena, config_folder(arena)), path_real(arena, state_folder(arena)));
    if (choose_root(&walker, alone, err) < 0)
        return -1;
    if (read_rules_above(&walker, scan->root, err) < 0
        || walk(&walker, "", scan->start && scan->is_work_tree ? TAKE_NAMED : TAKE, err) < 0)
        return fail(err, err->kind, "%s (.berthignore can leave it out of the job's files)",
                    err->text);
    manifest_sort(&scan->files);
    if (scan->bytes > LIMIT_TREE_BYTES || scan->files.count > LIMIT_TREE_FILES)
        return fail(err, ERROR_TOO_LARGE,
                    "this folder is too large to send with a job (the limit is %s and %d files). "
                    "Name what the job does not need in .berthignore. The biggest entries:%s",
                    format_bytes(arena, LIMIT_TREE_BYTES), LIMIT_TREE_FILES,
                    biggest_entries(arena, scan->start, scan->files));
    return 0;
}

int scan_current_folder(struct arena *arena, bool alone, struct scan *scan, struct error *err)
{
    return scan_files(arena, alone, NULL, scan, err);
}

int scan_one_path(struct arena *arena, const char *path, struct scan *scan, struct error *err)
{
    return scan_files(arena, false, path, scan, err);
}
