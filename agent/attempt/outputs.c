#include "attempt/outputs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "berth/base/limits.h"
#include "berth/base/patterns.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"

#define MOST_ENTRIES 1000000 /* that are looked at */
#define MOST_SHOWN 20        /* of those left out */
#define MOST_SMALL_FILES 1000

#define BOUNDS_FILE "bounds.json"

struct bounds {
    const char *link;
    struct texts patterns;
};

#define RECORD struct bounds
static const struct schema bounds_schema = SCHEMA(FIELD(link), FIELD(patterns));
#undef RECORD

struct candidate {
    struct member member;
    bool named;
    size_t crowd; /* the entries in its folder */
};

struct harvester {
    struct arena *arena;
    const char *root;
    struct patterns patterns;
    struct timespec staged_at; /* by the file system's own clock */
    struct texts parts;
    struct texts fenced; /* folders that are never entered */
    int64_t entries, unseen;
    struct {
        LIST_OF(struct candidate);
    } candidates;
};

/* Staged files are backdated, so the first test holds however coarse the clock is. The second is
 * for `mv` and `cp -p`, which keep an old date. */
static bool is_new(const struct harvester *self, const struct stat *status)
{
    struct timespec staged = self->staged_at, changed = status->st_ctim;

    return status->st_mtime >= staged.tv_sec - 1 || changed.tv_sec > staged.tv_sec
           || (changed.tv_sec == staged.tv_sec && changed.tv_nsec > staged.tv_nsec);
}

static void add(struct harvester *self, const char *path, const struct stat *status, bool named,
                size_t crowd)
{
    struct member member = { NULL, S_ISLNK(status->st_mode) ? MEMBER_LINK : MEMBER_FILE,
                             status->st_size, status->st_mode & S_IXUSR };

    if (self->candidates.count == LIMIT_SNAPSHOT_FILES) {
        self->unseen++;
        return;
    }
    member.path = text_copy(self->arena, path);
    LIST_ADD(self->arena, self->candidates, { member, named, crowd });
}

/* NAMED: a pattern matches the folder, and so all in it. SHOWN: its new files are wanted. */
static void walk(struct harvester *self, const char *relative, bool named, bool shown)
{
    struct arena scratch = { 0 };
    struct texts names = { 0 };
    struct error unheeded; /* what the job made unreadable stays where it is */
    const char *folder = *relative ? path_join(&scratch, self->root, relative) : self->root;

    if (!texts_have(self->fenced, folder))
        folder_list(&scratch, folder, &names, &unheeded);
    for (size_t i = 0; i < names.count && self->entries++ < MOST_ENTRIES; i++) {
        const char *name = names.items[i], *path = path_join(&scratch, relative, name);
        struct stat status;

        if (lstat(path_join(&scratch, self->root, path), &status) < 0)
            continue;
        LIST_ADD(self->arena, self->parts, name);
        bool is_named =
            named || patterns_match(self->patterns, self->parts, S_ISDIR(status.st_mode));
        bool is_shown = shown && *name != '.' && !text_equal(name, "__pycache__");

        if (S_ISDIR(status.st_mode) && (is_shown || self->patterns.count > 0))
            walk(self, path, is_named, is_shown);
        else if (S_ISREG(status.st_mode) ? is_named || (is_shown && is_new(self, &status))
                                         : is_named && S_ISLNK(status.st_mode))
            add(self, path, &status, is_named, names.count);
        self->parts.count--;
    }
    arena_free(&scratch);
}

/* A folder of a thousand samples must not crowd out the one file of metrics. */
static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *x = a, *y = b;

    if (x->named != y->named)
        return y->named - x->named;
    return x->crowd != y->crowd ? (x->crowd > y->crowd) - (x->crowd < y->crowd)
                                : strcmp(x->member.path, y->member.path);
}

static void choose(struct harvester *self, struct members *members, struct haul *haul)
{
    struct arena *arena = self->arena;
    int64_t small_bytes = 0, small_files = 0, more = self->unseen;

    if (self->candidates.count > 1)
        qsort(self->candidates.items, self->candidates.count, sizeof(struct candidate),
              compare_candidates);
    FOR_EACH (candidate, self->candidates) {
        const struct member *file = &candidate->member;
        bool is_small = file->size <= LIMIT_SMALL_FILE
                        && small_bytes + file->size <= LIMIT_SMALL_FILES
                        && small_files < MOST_SMALL_FILES;

        if (file->kind == MEMBER_FILE && (candidate->named || is_small)
            && haul->bytes + file->size <= LIMIT_SNAPSHOT) {
            small_bytes += candidate->named ? 0 : file->size;
            small_files += !candidate->named;
            haul->bytes += file->size;
            haul->files++;
            LIST_ADD(arena, *members, *file);
        } else if (haul->left_out.count < MOST_SHOWN) {
            LIST_ADD(arena, haul->left_out,
                     text_format(arena, "%.200s (%s)", file->path,
                                 file->kind == MEMBER_LINK ? "a link; name what it leads to"
                                                           : format_bytes(arena, file->size)));
        } else {
            more++;
        }
    }
    if (more > 0)
        LIST_ADD(arena, haul->left_out,
                 text_format(arena, "and %s", text_counted(arena, more, "other file")));
}

/* The wrapper is the last file of an attempt's folder to be staged. */
static bool find_staging(struct arena *arena, const char *folder, const char *work, bool resumed,
                         struct stat *wrapper)
{
    const char *seat = path_parent(arena, work);

    return (resumed && stat(path_join(arena, seat, "wrapper.sh"), wrapper) == 0)
           || (resumed && stat(path_join(arena, seat, "../wrapper.sh"), wrapper) == 0)
           || stat(path_join(arena, folder, "wrapper.sh"), wrapper) == 0;
}

int harvest_from_now(struct arena *arena, const char *folder, struct error *err)
{
    const char *path = path_join(arena, folder, "wrapper.sh");

    return utimensat(AT_FDCWD, path, NULL, 0) < 0 ? fail_errno(err, "cannot touch %s", path) : 0;
}

int harvest_prepare(struct arena *arena, const char *folder, const char *link,
                    struct texts patterns, struct error *err)
{
    const char *json = record_write(arena, &bounds_schema, &(struct bounds){ link, patterns });

    return file_write(path_join(arena, folder, BOUNDS_FILE), bytes_of(json), 0600, err);
}

/* If a purge has taken the bounds, they are the narrowest: the attempt's own folder. */
static int check_bounds(struct harvester *self, const struct agent *agent, const char *folder,
                        const struct fetch_order *order, bool is_ours, struct error *err)
{
    struct arena *arena = self->arena;
    const char *seat = batch_seat(arena, text_or(path_real(arena, folder), folder), order->seat);
    struct bounds bounds = { 0 };

    if (file_load(arena, path_join(arena, folder, BOUNDS_FILE), &bounds_schema, &bounds, err) < 0
        && err->kind != ERROR_NOT_FOUND)
        return -1;
    if (!text_equal(self->root, text_or(bounds.link, path_join(arena, seat, "work"))))
        return fail(err, ERROR_REFUSED,
                    "%s/work now leads to another folder than the job was given", seat);
    if (agent->profile.signers.count > 0 && !is_ours && order->patterns.count > 0
        && !record_equal(&bounds_schema, &bounds, &(struct bounds){ bounds.link, order->patterns }))
        return fail(err, ERROR_REFUSED,
                    "this agent runs only signed jobs, so from a folder of your own it sends only "
                    "what the job's own --fetch named");
    return 0;
}

/* A job that runs in the home folder has these within its own. */
static void fence_off(struct harvester *self, const struct agent *agent)
{
    struct arena *arena = self->arena;
    const char *home = text_or(getenv("HOME"), "/");
    const char *config = text_or(getenv("XDG_CONFIG_HOME"), "/");
    struct texts folders =
        TEXTS(agent->dir, path_join(arena, agent->profile.work_dir, "jobs"),
              path_join(arena, home, ".berth-agent"), path_join(arena, home, ".config/berth"),
              path_join(arena, config, "berth"), path_join(arena, home, ".ssh"));

    FOR_EACH (folder, folders)
        LIST_ADD(arena, self->fenced, path_real(arena, *folder));
}

int harvest(struct arena *arena, const struct agent *agent, const struct fetch_order *order,
            struct crop *crop, struct haul *haul, struct error *err)
{
    const char *folder = batch_folder(arena, agent->profile.work_dir,
                                      format_integer(arena, order->job_id), order->token);
    const char *root =
        path_real(arena, path_join(arena, batch_seat(arena, folder, order->seat), "work"));
    const char *jobs = path_real(arena, path_parent(arena, folder));
    struct harvester self = { arena, root };
    struct stat wrapper;

    *crop = (struct crop){ root };
    if (!root || !jobs || !find_staging(arena, folder, root, order->resumed, &wrapper))
        return fail(err, ERROR_NOT_FOUND, "%s is no longer on the cluster", folder);
    bool is_ours = text_after(root, path_join(arena, jobs, ""));

    if (check_bounds(&self, agent, folder, order, is_ours, err) < 0)
        return -1;
    self.staged_at = wrapper.st_mtim;
    fence_off(&self, agent);
    FOR_EACH (pattern, order->patterns)
        patterns_add(arena, &self.patterns, 0,
                     text_after(*pattern, "./") ? *pattern + 1 : *pattern);
    walk(&self, "", false, order->with_small && is_ours);
    choose(&self, &crop->members, haul);
    return 0;
}
