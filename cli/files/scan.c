#include "files/scan.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/base/patterns.h"
#include "berth/os/file.h"
#include "client/session.h"
#include "files/deliver.h"
#include "files/git.h"

#define BIGGEST_SHOWN 5
#define FINE_TICK_MS 100
#define COARSE_TICK_MS 2000 /* of a file system that keeps whole seconds */

/* What one entry of the top folder comes to. */
struct share {
    const char *name;
    int64_t bytes, files;
};

struct walker {
    struct arena *arena;
    struct scan *scan;
    struct patterns rules;
    json_t *git_ignores;  /* a set of paths */
    struct texts parts;   /* of the path in hand, from the repository's top */
    struct texts private; /* folders that hold the user's token */
    struct {
        LIST_OF(struct share);
    } shares;
    struct digest *stamp;
    int64_t settled_at; /* from when any change would show in a file's times */
};

static int read_ignore_files(struct walker *walker, const char *folder, struct error *err)
{
    struct texts names = TEXTS(".gitignore", ".berthignore"); /* the second can undo the first */

    FOR_EACH (name, names) {
        const char *text;

        if (file_read_text(walker->arena, path_join(walker->arena, folder, *name), MIB, &text, err)
            == 0)
            patterns_add(walker->arena, &walker->rules, walker->parts.count, text);
        else if (err->kind != ERROR_NOT_FOUND)
            return -1;
    }
    return 0;
}

/* Returns 1 if FOLDER is in a repository, having read the rules from its top down to FOLDER's
 * parent. */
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

static void add(struct walker *walker, struct member member)
{
    struct scan *scan = walker->scan;

    const char *line = text_format(walker->arena, "%d %zu %s %s", (int)member.kind,
                                   strlen(member.path), member.path, text_or(member.target, ""));

    digest_add(walker->stamp, (struct bytes){ line, strlen(line) + 1 });
    LIST_ADD(walker->arena, scan->members, member);
    if (!strchr(member.path, '/'))
        LIST_ADD(walker->arena, walker->shares, { member.path, 0, 0 });
    LIST_LAST(walker->shares)->bytes += member.size;
    LIST_LAST(walker->shares)->files++;
    scan->bytes += member.size;
    scan->files += member.kind == MEMBER_FILE;
}

/* No program can set the time of a file's last change of status, as it can that of its contents. */
static void add_file(struct walker *walker, const char *relative, const struct stat *status)
{
    struct timespec changed = status->st_ctim;
    int64_t facts[] = { (int64_t)status->st_dev, (int64_t)status->st_ino, status->st_mode,
                        status->st_size,         status->st_mtim.tv_sec,  status->st_mtim.tv_nsec,
                        changed.tv_sec,          changed.tv_nsec };
    int64_t changed_at = changed.tv_sec * SECOND_MS + changed.tv_nsec / 1000000;

    add(walker,
        (struct member){ relative, MEMBER_FILE, status->st_size, status->st_mode & S_IXUSR });
    digest_add(walker->stamp, (struct bytes){ (const char *)facts, sizeof facts });
    walker->settled_at =
        MAX(walker->settled_at, changed_at + (changed.tv_nsec ? FINE_TICK_MS : COARSE_TICK_MS));
}

/* A link that ends up inside the folder by an absolute or a winding way is given a direct one. */
static int add_link(struct walker *walker, const char *path, const char *relative,
                    struct error *err)
{
    struct arena *arena = walker->arena;
    char *target = arena_alloc(arena, PATH_MAX);
    struct buf direct = { .arena = arena };

    if (readlink(path, target, PATH_MAX - 1) < 0)
        return fail_errno(err, "cannot read %s", path);
    if (archive_link_stays_inside(relative, target)) {
        add(walker, (struct member){ relative, MEMBER_LINK, .target = target });
        return 0;
    }
    const char *inside =
        text_after(text_or(path_real(arena, path), ""), path_join(arena, walker->scan->root, ""));

    for (const char *slash = relative; (slash = strchr(slash, '/')); slash++)
        buf_printf(&direct, "../");
    if (inside)
        add(walker, (struct member){ relative, MEMBER_LINK,
                                     .target = path_join(arena, buf_text(&direct), inside) });
    else
        LIST_ADD(arena, walker->scan->outside_links, relative);
    return 0;
}

/* As in git, a rule in the tree wins over .git/info/exclude and the user's own file of rules. */
static bool is_ignored(const struct walker *walker, const char *path, bool is_folder)
{
    const struct pattern *rule = patterns_find(walker->rules, walker->parts, is_folder);

    return rule ? !rule->negated : json_object_get(walker->git_ignores, path) != NULL;
}

static int walk(struct walker *walker, const char *relative, struct error *err);

static int visit(struct walker *walker, const char *relative, struct error *err)
{
    const char *path = path_join(walker->arena, walker->scan->root, relative);
    struct stat status;

    if (lstat(path, &status) < 0)
        return fail_errno(err, "cannot read %s", path);
    if (text_equal(path_base(relative), ".git") || text_after(path_base(relative), SPOOL_PREFIX)
        || texts_have(walker->private, path) || is_ignored(walker, path, S_ISDIR(status.st_mode)))
        return 0;
    if (S_ISLNK(status.st_mode))
        return add_link(walker, path, relative, err);
    if (S_ISREG(status.st_mode))
        add_file(walker, relative, &status);
    if (!S_ISDIR(status.st_mode))
        return 0;
    add(walker, (struct member){ relative, MEMBER_FOLDER, .executable = true });
    return walk(walker, relative, err);
}

static int walk(struct walker *walker, const char *relative, struct error *err)
{
    const char *folder = path_join(walker->arena, walker->scan->root, relative);
    size_t outer_rules = walker->rules.count;
    struct texts names;

    if (folder_list(walker->arena, folder, &names, err) < 0
        || read_ignore_files(walker, folder, err) < 0
        || (*relative && texts_have(names, ".git")
            && git_add_ignored(walker->arena, folder, walker->git_ignores, err) < 0))
        return -1;
    for (size_t i = 0; i < names.count && walker->scan->members.count <= LIMIT_SNAPSHOT_FILES;
         i++) {
        LIST_ADD(walker->arena, walker->parts, names.items[i]);
        if (visit(walker, path_join(walker->arena, relative, names.items[i]), err) < 0)
            return -1;
        walker->parts.count--;
    }
    walker->rules.count = outer_rules;
    return 0;
}

/* By how much of either limit they take. */
static int compare_shares(const void *a, const void *b)
{
    const struct share *x = a, *y = b;
    const int64_t bytes_per_file = LIMIT_SNAPSHOT / LIMIT_SNAPSHOT_FILES;
    int64_t first = MAX(x->bytes, x->files * bytes_per_file),
            second = MAX(y->bytes, y->files * bytes_per_file);

    return (first < second) - (first > second);
}

static int refuse_size(struct walker *walker, struct error *err)
{
    struct arena *arena = walker->arena;
    struct buf biggest = { .arena = arena };

    if (walker->shares.count > 1)
        qsort(walker->shares.items, walker->shares.count, sizeof(struct share), compare_shares);
    walker->shares.count = MIN(walker->shares.count, BIGGEST_SHOWN);
    FOR_EACH (share, walker->shares)
        buf_printf(&biggest, "\n  %7s  %s (%s)", format_bytes(arena, share->bytes), share->name,
                   text_counted(arena, share->files, "file"));
    return fail(
        err, ERROR_TOO_LARGE,
        "this folder is too large to send with a job (the limit is %s and %d files). Name what "
        "the job does not need in .berthignore. The biggest entries:%s",
        format_bytes(arena, LIMIT_SNAPSHOT), LIMIT_SNAPSHOT_FILES, buf_text(&biggest));
}

int scan_current_folder(struct arena *arena, struct scan *scan, struct error *err)
{
    struct walker walker = { arena, scan, .git_ignores = json_keep(arena, json_object()),
                             .stamp = digest_begin(arena) };
    int64_t began = clock_now();

    *scan = (struct scan){ path_real(arena, ".") };
    if (!scan->root)
        return fail_errno(err, "cannot find the current folder");
    if (text_equal(scan->root, path_real(arena, getenv("HOME"))) || text_equal(scan->root, "/"))
        return fail(
            err, ERROR_REFUSED,
            "a job gets a copy of the current folder, and %s holds far more than a job should "
            "have; change into the project's folder",
            scan->root);
    walker.private =
        TEXTS(path_real(arena, config_folder(arena)), path_real(arena, state_folder(arena)));
    const char *top = git_top(arena, scan->root);

    if (top && git_add_ignored(arena, top, walker.git_ignores, err) < 0)
        return -1;
    if (read_rules_above(&walker, scan->root, err) < 0 || walk(&walker, "", err) < 0)
        return fail(err, err->kind, "%s (.berthignore can leave it out of the job's files)",
                    err->text);
    if (scan->bytes > LIMIT_SNAPSHOT || scan->members.count > LIMIT_SNAPSHOT_FILES)
        return refuse_size(&walker, err);
    scan->stamp = walker.settled_at < began ? digest_end(arena, walker.stamp) : NULL;
    return 0;
}
