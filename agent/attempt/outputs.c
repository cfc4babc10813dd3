/* Every file that could go back becomes a candidate. The candidates are sorted by priority and
 * taken until a limit is reached, and the rest are described for the user. The server is not
 * trusted with paths: it gets files only from the folder that the job was given at staging. */
#include "attempt/outputs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/patterns.h"
#include "berth/batch/render.h"
#include "berth/files/build.h"
#include "berth/os/credential_archive.h"
#include "berth/os/file.h"
#include "berth/os/secret_mask.h"

#define MOST_SHOWN 20 /* left-out files to name; if there are more, they are summed by folder */
#define MOST_SMALL_FILES 1000
#define BOUNDS_FILE "bounds.json"

struct bounds {
    const char *link;
    struct texts patterns;
};

#define RECORD struct bounds
static const struct schema bounds_schema = SCHEMA(FIELD(link), FIELD(patterns));
#undef RECORD

int outputs_save_bounds(struct arena *arena, const char *folder, const char *link,
                        struct texts patterns, struct error *err)
{
    const char *json = record_write(arena, &bounds_schema, &(struct bounds){ link, patterns });

    return file_write(path_join(arena, folder, BOUNDS_FILE), bytes_of(json), 0600, err);
}

/* Refuses a fetch unless the job's folder is the one that bounds.json names or, without that file,
 * the seat's own `work`. With `signers`, the patterns for a user's own folder must also be the
 * saved ones. */
static int check_bounds(struct arena *arena, const struct agent *agent,
                        const struct fetch_order *order, const struct job_files *files,
                        struct error *err)
{
    const char *seat =
        batch_seat(arena, text_or(path_real(arena, files->folder), files->folder), order->seat);
    struct bounds bounds = { 0 };

    if (file_load(arena, path_join(arena, files->folder, BOUNDS_FILE), &bounds_schema, &bounds, err)
            < 0
        && err->kind != ERROR_NOT_FOUND)
        return -1;
    if (!text_equal(files->written.root, text_or(bounds.link, path_join(arena, seat, "work"))))
        return fail(err, ERROR_REFUSED,
                    "%s/work now leads to another folder than the job was given", seat);
    if (agent->profile.signers.count > 0 && !files->is_copy && order->patterns.count > 0
        && !record_equal(&bounds_schema, &bounds, &(struct bounds){ bounds.link, order->patterns }))
        return fail(err, ERROR_REFUSED,
                    "this agent runs only signed jobs, so from a folder of your own it sends only "
                    "what the job's own --fetch named");
    return 0;
}

/* Once the attempt's own FOLDER is gone, so are the bounds on what the server may ask for. So
 * nothing is sent, even if the job's files are still there. */
static int fail_without_folder(const struct fetch_order *order, const char *folder,
                               struct fetch_result *fetched, struct error *err)
{
    int is_there = order->folder ? file_check(order->folder, err) : 0;

    if (is_there < 0)
        return -1;
    fetched->purged = !is_there;
    if (!is_there)
        return fail(err, ERROR_NOT_FOUND, "%s is no longer on the cluster",
                    text_or(order->folder, folder));
    return fail(err, ERROR_NOT_FOUND,
                "they are still in %s, so copy them from there; the agent's own record of the job, "
                "%s, is gone or work_dir has changed",
                order->folder, folder);
}

int job_files_open(struct arena *arena, const struct agent *agent, const struct fetch_order *order,
                   struct job_files *files, struct fetch_result *fetched, struct error *err)
{
    const char *folder = batch_folder(arena, agent->profile.work_dir,
                                      format_integer(arena, order->job_id), order->attempt_id);
    struct written *written = &files->written;
    struct texts excluded = agent_private_folders(arena, agent);

    *files = (struct job_files){ folder, batch_seat(arena, folder, order->seat),
                                 .written.inherited_bytes = NONE };
    if (seat_root(arena, agent, files->seat, &written->root, &files->is_copy, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? fail_without_folder(order, folder, fetched, err) : -1;
    if (check_bounds(arena, agent, order, files, err) < 0)
        return -1;
    fetched->in_place = !files->is_copy;
    if (!files->is_copy)
        return order->patterns.count == 0 || texts_have(excluded, written->root)
                   ? 0
                   : folder_scan(arena, written->root, excluded, &written->all, err);
    if (written_find(arena, written->root, written, err) < 0)
        return -1;
    fetched->purged = written->purged;
    return 0;
}

struct candidate {
    struct file_entry file;
    const char *shown; /* its path from where the job started */
    bool named, hidden;
    const char *obstacle; /* why it cannot be sent, or NULL */
    size_t in_folder;     /* how many candidates its folder has */
    bool is_taken;
};

struct collector {
    struct arena *arena;
    const struct fetch_order *order;
    const struct job_files *files;
    struct secret_mask *mask;
    struct stat copies[2]; /* the files that get copies of stdout and stderr; zeros for none */
    struct {
        LIST_OF(struct candidate);
    } candidates;
};

static const char *obstacle_of(const struct collector *self, const struct file_entry *file)
{
    if (file->kind == FILE_LINK)
        return "a link; name what it leads to";
    if (file->kind == FILE_FOLDER
        || ((!(file->mode & S_IRUSR) || !self->files->is_copy)
            && access(path_join(self->arena, self->files->written.root, file->path), R_OK) < 0))
        return "it cannot be read";
    return NULL;
}

static int read_patterns(const struct collector *self, struct texts texts,
                         struct patterns *patterns, struct error *err)
{
    *patterns = (struct patterns){ 0 };
    FOR_EACH (text, texts) {
        const char *pattern = pattern_from_start(self->arena, self->order->start, *text);

        if (!pattern)
            return fail(err, ERROR_REFUSED,
                        "--fetch %.80s: only files inside the job's folder can come back", *text);
        patterns_add(self->arena, patterns, 0, pattern);
    }
    return 0;
}

/* Whether the job wrote FILE as a result. Python's caches do not count. */
static bool is_result(const struct collector *self, const struct file_entry *file)
{
    return self->order->kind == FETCH_RESULTS
           && manifest_find(self->files->written.files, file->path)
           && !strstr(file->path, "__pycache__/");
}

static void list_candidates(struct collector *self, struct patterns patterns)
{
    json_t *per_folder = json_keep(self->arena, json_object());

    FOR_EACH (file, self->files->written.all) {
        bool named = patterns_cover(patterns, file->path, file->kind == FILE_FOLDER);

        if (text_after(file->path, ".git/") /* it would overwrite the user's own .git */
            || (file->kind == FILE_FOLDER && file->mode != 0) || (!named && !is_result(self, file)))
            continue;

        const char *shown = path_from_start(self->arena, self->order->start, file->path);

        LIST_ADD(
            self->arena, self->candidates,
            { *file, shown, named, *shown == '.' || strstr(shown, "/."), obstacle_of(self, file) });
    }
    for (int counted = 0; counted < 2; counted++) {
        FOR_EACH (candidate, self->candidates) {
            struct arena scratch = { 0 };
            const char *folder = path_parent(&scratch, candidate->shown);

            candidate->in_folder = json_integer_value(json_object_get(per_folder, folder));
            if (!counted)
                json_object_set_new_nocheck(per_folder, folder,
                                            json_integer((json_int_t)candidate->in_folder + 1));
            arena_free(&scratch);
        }
    }
}

/* Named files first, then files in small folders: a folder of a thousand samples, or a tool's
 * hidden cache, must not use up the limit before the one file of metrics. */
static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *x = a, *y = b;
    size_t first = x->in_folder + x->hidden * MOST_SMALL_FILES / 2,
           second = y->in_folder + y->hidden * MOST_SMALL_FILES / 2;

    if (x->named != y->named)
        return y->named - x->named;
    return first != second ? (first > second) - (first < second) : strcmp(x->shown, y->shown);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct candidate *)a)->shown, ((const struct candidate *)b)->shown);
}

static void choose(struct collector *self, struct fetch_result *fetched)
{
    int64_t small_bytes = 0, small_files = 0;

    if (self->candidates.count > 1)
        qsort(self->candidates.items, self->candidates.count, sizeof(struct candidate),
              compare_candidates);
    FOR_EACH (candidate, self->candidates) {
        int64_t size = candidate->file.size;
        bool is_small = size <= LIMIT_SMALL_FILE && small_bytes + size <= LIMIT_SMALL_FILES
                        && small_files < MOST_SMALL_FILES;

        if (candidate->named && !candidate->obstacle
            && (fetched->bytes + size > LIMIT_TREE_BYTES || fetched->files == LIMIT_TREE_FILES))
            candidate->obstacle = "past the limit of one `get`";
        candidate->is_taken = !candidate->obstacle && (candidate->named || is_small);
        if (!candidate->is_taken)
            continue;
        small_bytes += candidate->named ? 0 : size;
        small_files += !candidate->named;
        fetched->bytes += size;
        fetched->files++;
    }
}

/* Files that are not sent: either all of those under one top-level folder, or a single file, for
 * which `files` is 0. */
struct remainder {
    const char *name, *obstacle;
    int64_t files, bytes;
};

static int compare_remainders(const void *a, const void *b)
{
    const struct remainder *x = a, *y = b;

    return x->files != y->files   ? (x->files < y->files) - (x->files > y->files)
           : x->bytes != y->bytes ? (x->bytes < y->bytes) - (x->bytes > y->bytes)
                                  : strcmp(x->name, y->name);
}

static void describe_left_out(struct collector *self, struct fetch_result *fetched)
{
    struct arena *arena = self->arena;
    bool by_folder = (int64_t)self->candidates.count - fetched->files > MOST_SHOWN;
    struct remainder others = { 0 };
    struct {
        LIST_OF(struct remainder);
    } rest = { 0 };

    if (self->candidates.count > 1)
        qsort(self->candidates.items, self->candidates.count, sizeof(struct candidate),
              compare_paths);
    FOR_EACH (candidate, self->candidates) {
        const char *slash = by_folder ? strchr(candidate->shown, '/') : NULL;

        if (candidate->is_taken)
            continue;
        if (!slash || rest.count == 0 || LIST_LAST(rest)->files == 0
            || strncmp(LIST_LAST(rest)->name, candidate->shown, slash - candidate->shown + 1) != 0)
            LIST_ADD(arena, rest,
                     { slash ? arena_copy(arena, candidate->shown, slash - candidate->shown + 1)
                             : candidate->shown,
                       candidate->obstacle });
        LIST_LAST(rest)->files += slash != NULL;
        LIST_LAST(rest)->bytes += candidate->file.size;
    }
    if (by_folder && rest.count > 1)
        qsort(rest.items, rest.count, sizeof *rest.items, compare_remainders);
    FOR_EACH (each, rest) {
        const char *size = format_bytes(arena, each->bytes);

        if (fetched->left_out.count < 5 * MOST_SHOWN) {
            LIST_ADD(arena, fetched->left_out,
                     text_format(arena, "%.200s (%s)", each->name,
                                 each->files
                                     ? text_format(arena, "%s, %s",
                                                   text_counted(arena, each->files, "file"), size)
                                     : text_or(each->obstacle, size)));
            continue;
        }
        others.files += MAX(1, each->files);
        others.bytes += each->bytes;
    }
    if (others.files > 0)
        LIST_ADD(arena, fetched->left_out,
                 text_format(arena, "and %s (%s)", text_counted(arena, others.files, "other file"),
                             format_bytes(arena, others.bytes)));
}

/* Lists the patterns that did not bring all that they name. A link inside a named folder is listed
 * as left out, but does not make the pattern count as missing. */
static int list_missing(const struct collector *self, struct fetch_result *fetched,
                        struct error *err)
{
    FOR_EACH (text, self->order->patterns) {
        bool has_some = **text == '!', lacks_some = false;
        struct patterns pattern;

        if (read_patterns(self, (struct texts){ text, 1 }, &pattern, err) < 0)
            return -1;
        FOR_EACH (candidate, self->candidates) {
            bool matters = candidate->named
                           && (candidate->is_taken ? !has_some : candidate->file.kind != FILE_LINK);

            if (matters
                && patterns_cover(pattern, candidate->file.path,
                                  candidate->file.kind == FILE_FOLDER))
                *(candidate->is_taken ? &has_some : &lacks_some) = true;
        }
        if (!has_some || lacks_some)
            LIST_ADD(self->arena, fetched->missing, *text);
    }
    return 0;
}

static bool is_copy_of_log(const struct collector *self, struct arena *arena,
                           const struct file_entry *file)
{
    struct stat status;

    for (size_t i = 0; i < COUNT(self->copies); i++)
        if (self->copies[i].st_ino
            && lstat(path_join(arena, self->files->written.root, file->path), &status) == 0
            && self->copies[i].st_ino == status.st_ino && self->copies[i].st_dev == status.st_dev)
            return true;
    return false;
}

/* Only copies of the log are masked, since masking would corrupt a file such as a checkpoint. Any
 * other file that has a credential, or a secret of the job, goes to the job's owner alone. */
static int take(const struct collector *self, struct file_entry file, struct output_files *outputs,
                struct error *err)
{
    const char *root = self->files->written.root;
    struct arena scratch = { 0 };
    bool is_log = is_copy_of_log(self, &scratch, &file);

    file.mask = is_log ? self->mask : NULL;

    struct archive_member member = { file.path, MEMBER_FILE, file.size, file.mode & S_IXUSR,
                                     .mask = file.mask };
    int found = member_is_credential(root, &member, err);

    if (found == 0 && !is_log && self->mask->fingerprints.count > 0) {
        int fd = file_open_inside(&scratch, root, file.path, err);

        found = fd < 0 ? -1 : secret_mask_finds(self->mask, fd, file.size, err);
    }
    arena_free(&scratch);
    if (found > 0)
        LIST_ADD(self->arena, outputs->credentials, member);
    else
        LIST_ADD(self->arena, outputs->files, file);
    return MIN(found, 0);
}

static int load_mask(struct collector *self, struct error *err)
{
    static const char *const links[] = { "copy.o", "copy.e" };

    self->mask = arena_alloc(self->arena, sizeof *self->mask);
    for (size_t i = 0; i < COUNT(links); i++)
        if (stat(path_join(self->arena, self->files->seat, links[i]), &self->copies[i]) < 0)
            self->copies[i] = (struct stat){ 0 }; /* its copy counts as any other file */
    return secret_mask_load(self->arena, self->files->seat, self->mask, err);
}

int outputs_collect(struct arena *arena, const struct agent *agent, const struct fetch_order *order,
                    const struct job_files *files, struct output_files *outputs,
                    struct fetch_result *fetched, struct error *err)
{
    struct collector self = { arena, order, files };
    struct patterns patterns;

    *outputs = (struct output_files){ 0 };
    if (agent->profile.keeps_outputs && order->kind == FETCH_NAMED)
        return fail(err, ERROR_REFUSED, "its profile has `export: no`, so they stay in %s",
                    files->written.root);
    if (load_mask(&self, err) < 0 || read_patterns(&self, order->patterns, &patterns, err) < 0)
        return -1;
    list_candidates(&self, patterns);
    FOR_EACH (candidate, self.candidates)
        candidate->obstacle = agent->profile.keeps_outputs ? "the site's profile has `export: no`"
                                                           : candidate->obstacle;
    choose(&self, fetched);
    FOR_EACH (candidate, self.candidates)
        if (candidate->is_taken && take(&self, candidate->file, outputs, err) < 0)
            return -1;
    manifest_sort(&outputs->files);
    describe_left_out(&self, fetched);
    return list_missing(&self, fetched, err);
}
