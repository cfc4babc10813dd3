#include "attempt/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/base/limits.h"
#include "berth/base/patterns.h"
#include "berth/batch/render.h"
#include "berth/os/credential_archive.h"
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
    bool named, unreadable;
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
    struct secret_mask *mask;
    struct stat copies[2]; /* of the log's two streams; zeros for none */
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

static bool is_copy_of_log(const struct harvester *self, const struct stat *status)
{
    for (size_t i = 0; i < COUNT(self->copies); i++)
        if (self->copies[i].st_ino == status->st_ino && self->copies[i].st_dev == status->st_dev)
            return true;
    return false;
}

static void add(struct harvester *self, const char *path, const struct stat *status,
                struct candidate candidate)
{
    if (self->candidates.count == LIMIT_SNAPSHOT_FILES) {
        self->unseen++;
        return;
    }
    candidate.member = (struct member){ text_copy(self->arena, path),
                                        S_ISLNK(status->st_mode) ? MEMBER_LINK : MEMBER_FILE,
                                        status->st_size, status->st_mode & S_IXUSR,
                                        .mask = is_copy_of_log(self, status) ? self->mask : NULL };
    LIST_ADD(self->arena, self->candidates, candidate);
}

/* What the job made unreadable is left, and named. Any other error could hide results. */
static int pass_over(struct harvester *self, const char *path, bool named)
{
    if (errno == EACCES)
        add(self, *path ? path : ".", &(struct stat){ .st_ino = 1 },
            (struct candidate){ .named = named, .unreadable = true });
    return errno == EACCES || errno == ENOENT ? 0 : -1;
}

static int walk(struct harvester *self, const char *relative, bool named, bool shown,
                struct error *err);

/* NAMED: a pattern matches its folder, and so all in it. SHOWN: its new files are wanted. */
static int visit(struct harvester *self, struct arena *scratch, const char *path, bool named,
                 bool shown, size_t crowd, struct error *err)
{
    const char *whole = path_join(scratch, self->root, path), *name = path_base(path);
    struct stat status;

    if (lstat(whole, &status) < 0) {
        error_set_errno(err, "cannot look at %s", whole);
        return pass_over(self, path, named);
    }
    named = named || patterns_match(self->patterns, self->parts, S_ISDIR(status.st_mode));
    shown = shown && *name != '.' && !text_equal(name, "__pycache__");
    if (S_ISDIR(status.st_mode) && (shown || self->patterns.count > 0))
        return walk(self, path, named, shown, err);
    if (S_ISREG(status.st_mode) ? named || (shown && is_new(self, &status))
                                : named && S_ISLNK(status.st_mode))
        add(self, path, &status,
            (struct candidate){ .named = named,
                                .crowd = crowd,
                                .unreadable =
                                    S_ISREG(status.st_mode)
                                    && !(status.st_mode & S_IRUSR && status.st_uid == geteuid())
                                    && access(whole, R_OK) < 0 });
    return 0;
}

static int walk(struct harvester *self, const char *relative, bool named, bool shown,
                struct error *err)
{
    struct arena scratch = { 0 };
    struct texts names = { 0 };
    const char *folder = *relative ? path_join(&scratch, self->root, relative) : self->root;
    int result = 0;

    if (!texts_have(self->fenced, folder) && folder_list(&scratch, folder, &names, err) < 0)
        result = pass_over(self, relative, named);
    for (size_t i = 0; result == 0 && i < names.count && self->entries++ < MOST_ENTRIES; i++) {
        LIST_ADD(self->arena, self->parts, names.items[i]);
        result = visit(self, &scratch, path_join(&scratch, relative, names.items[i]), named, shown,
                       names.count, err);
        self->parts.count--;
    }
    arena_free(&scratch);
    return result;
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

        if (file->kind == MEMBER_FILE && !candidate->unreadable && (candidate->named || is_small)
            && haul->bytes + file->size <= LIMIT_SNAPSHOT) {
            small_bytes += candidate->named ? 0 : file->size;
            small_files += !candidate->named;
            haul->bytes += file->size;
            haul->files++;
            LIST_ADD(arena, *members, *file);
        } else if (haul->left_out.count < MOST_SHOWN) {
            LIST_ADD(arena, haul->left_out,
                     text_format(arena, "%.200s (%s)", file->path,
                                 candidate->unreadable       ? "it cannot be read"
                                 : file->kind == MEMBER_LINK ? "a link; name what it leads to"
                                                             : format_bytes(arena, file->size)));
        } else {
            more++;
        }
    }
    if (more > 0)
        LIST_ADD(arena, haul->left_out,
                 text_format(arena, "and %s", text_counted(arena, more, "other file")));
    if (self->entries > MOST_ENTRIES)
        LIST_ADD(arena, haul->left_out,
                 text_format(arena, "and all that lies beyond its first %d files and folders",
                             MOST_ENTRIES));
}

/* Returns 1 if the file has one of the job's secrets anywhere. */
static int has_secret(const struct harvester *self, const struct member *file, struct error *err)
{
    struct arena arena = { 0 };
    int fd = file_open_inside(&arena, self->root, file->path, err);
    int found = fd < 0 ? -1 : secret_mask_finds(self->mask, fd, file->size, err);

    arena_free(&arena);
    return found;
}

/* A result is never changed, since a mask would spoil a checkpoint. It goes to its owner alone. */
static int set_credentials_apart(const struct harvester *self, struct members chosen,
                                 struct crop *crop, struct error *err)
{
    FOR_EACH (file, chosen) {
        int found = member_is_credential(self->root, file, err);

        if (found == 0 && !file->mask && self->mask->fingerprints.count > 0)
            found = has_secret(self, file, err);
        if (found < 0)
            return -1;
        struct members *list = found ? &crop->credentials : &crop->members;

        LIST_ADD(self->arena, *list, *file);
    }
    return 0;
}

static int load_mask(struct harvester *self, const char *seat, struct error *err)
{
    static const char *const links[] = { "copy.o", "copy.e" };

    self->mask = arena_alloc(self->arena, sizeof *self->mask);
    for (size_t i = 0; i < COUNT(links); i++)
        if (stat(path_join(self->arena, seat, links[i]), &self->copies[i]) < 0)
            self->copies[i] = (struct stat){ 0 }; /* it is then judged as any other file */
    return secret_mask_load(self->arena, seat, self->mask, err);
}

/* The wrapper is the last file of an attempt's folder to be staged. Returns 0 if a purge has taken
 * it; the purge goes by age, so all that it has left is new. */
static int find_staging(struct harvester *self, const char *folder, bool resumed, struct error *err)
{
    struct arena *arena = self->arena;
    const char *seat = path_parent(arena, self->root);
    struct texts places =
        resumed ? TEXTS(seat, path_join(arena, seat, ".."), folder) : TEXTS(folder);
    struct stat wrapper;

    FOR_EACH (place, places) {
        if (stat(path_join(arena, *place, "wrapper.sh"), &wrapper) == 0) {
            self->staged_at = wrapper.st_mtim;
            return 1;
        }
        if (errno != ENOENT && errno != EACCES)
            return fail_errno(err, "cannot look at %s", *place);
    }
    return 0;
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

/* Without the attempt's own FOLDER, nothing bounds what the server may ask for. */
static int fail_without_folder(const struct fetch_order *order, const char *folder,
                               struct haul *haul, struct error *err)
{
    int is_there = order->folder ? file_check(order->folder, err) : 0;

    if (is_there < 0)
        return -1;
    haul->purged = !is_there;
    if (!is_there)
        return fail(err, ERROR_NOT_FOUND, "%s is no longer on the cluster",
                    text_or(order->folder, folder));
    return fail(err, ERROR_NOT_FOUND,
                "they are still in %s, so copy them from there; the agent's own record of the job, "
                "%s, is gone or work_dir has changed",
                order->folder, folder);
}

int harvest(struct arena *arena, const struct agent *agent, const struct fetch_order *order,
            struct crop *crop, struct haul *haul, struct error *err)
{
    const char *folder = batch_folder(arena, agent->profile.work_dir,
                                      format_integer(arena, order->job_id), order->token);
    const char *seat = batch_seat(arena, folder, order->seat);
    const char *jobs = path_real(arena, path_parent(arena, folder));
    const char *root = jobs ? path_real(arena, path_join(arena, seat, "work")) : NULL;
    struct harvester self = { arena, root };
    struct members chosen = { 0 };

    *crop = (struct crop){ root };
    if (!root && errno != ENOENT)
        return fail_errno(err, "cannot find %s/work", seat);
    if (!root)
        return fail_without_folder(order, folder, haul, err);
    bool is_ours = text_after(root, path_join(arena, jobs, ""));
    int staged = find_staging(&self, folder, order->resumed, err);

    haul->purged = staged == 0 && is_ours;
    if (staged < 0 || check_bounds(&self, agent, folder, order, is_ours, err) < 0
        || load_mask(&self, seat, err) < 0)
        return -1;
    fence_off(&self, agent);
    FOR_EACH (pattern, order->patterns)
        patterns_add(arena, &self.patterns, 0,
                     text_after(*pattern, "./") ? *pattern + 1 : *pattern);
    if (walk(&self, "", false, order->with_small && is_ours, err) < 0)
        return -1;
    choose(&self, &chosen, haul);
    return set_credentials_apart(&self, chosen, crop, err);
}
