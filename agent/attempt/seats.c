/* A seat is the folder of one job within an attempt: the attempt's folder itself, and seat.N in it
 * for each further task of a pack. The job runs in the seat's `work`, which is either a copy that
 * files/assemble.c builds, or a link to an existing folder. Seats are made in two steps, since the
 * check of the job's needs must come before sbatch, and the copying can wait for the permit. */
#include "attempt/seats.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "attempt/data_paths.h"
#include "attempt/environment.h"
#include "attempt/secrets.h"
#include "attempt/stage.h"
#include "berth/base/clock.h"
#include "berth/base/utf8.h"
#include "berth/batch/render.h"
#include "berth/net/transfer.h"
#include "berth/os/archive.h"
#include "berth/os/credential_archive.h"
#include "berth/os/file.h"
#include "files/assemble.h"
#include "files/written.h"
#include "preflight/job_env.h"

static bool has_folder(const struct seat_setup *self)
{
    return self->order->pinned_folder || self->spec->chdir;
}

static const char *start_of(const struct seat_setup *self, const char *work)
{
    return self->spec->start ? path_join(self->arena, work, self->spec->start) : work;
}

/* Makes `work` a link to the existing folder, so that other code need not tell it from a copy. */
static int link_folder(const struct seat_setup *self, const char *work, const char **link,
                       struct error *err)
{
    struct arena *arena = self->arena;
    const char *chdir = text_or(self->order->pinned_folder, self->spec->chdir);
    const char *in_home = text_or(text_after(chdir, "~/"), chdir);
    const char *path = *chdir == '/' ? chdir
                                     : path_join(arena, text_or(getenv("HOME"), "/"),
                                                 text_equal(chdir, "~") ? "" : in_home);
    const char *real = *link = path_real(arena, path);
    struct stat status;
    bool found = real && stat(real, &status) == 0;

    if (!found && (errno == EIO || errno == ESTALE))
        return fail_errno(err, "cannot look at %s", path);
    if (!found || !S_ISDIR(status.st_mode))
        return fail(err, ERROR_REFUSED, "there is no folder %s here", path);
    if (folder_remove(work, err) < 0)
        return -1;
    return symlink(real, work) < 0 ? fail_errno(err, "cannot make %s", work) : 0;
}

/* Makes FOLDER, or empties it. An existing folder is not replaced, since it may be the working
 * directory of a wrapper that waits for its permit. */
static int make_empty(struct arena *arena, const char *folder, struct error *err)
{
    struct texts names;

    if (folder_make(arena, folder, 0700, err) < 0 || folder_list(arena, folder, &names, err) < 0)
        return -1;
    FOR_EACH (name, names)
        if (folder_remove(path_join(arena, folder, *name), err) < 0)
            return -1;
    return 0;
}

/* Whether a file that find_missing() did not find may yet be there when the job runs. The folder
 * that is built for that check has no credential files, and lacks what links lead to. */
static bool may_come_later(const struct seat_setup *self, const char *phrase)
{
    const char *path = text_or(text_after(phrase, "the file "), text_after(phrase, "the folder "));
    struct texts parts = text_words(self->arena, path && !strchr("/~", *path) ? path : "", "/");

    FOR_EACH (credential, self->spec->credentials.paths)
        for (const char *part = *credential; !text_equal(part, ".");
             part = path_parent(self->arena, part))
            if (parts.count > 0 && text_equal(*LIST_LAST(parts), path_base(part)))
                return true;
    FOR_EACH (file, self->plan.merged.files)
        if (file->kind == FILE_LINK && texts_have(parts, path_base(file->path)))
            return true;
    return false;
}

/* Checks which of the job's needs this cluster lacks. The check needs only the files that the
 * script names, so only those are built for it. */
static int find_missing(const struct seat_setup *self, const char *work,
                        struct missing_items *missing, struct error *err)
{
    struct arena *arena = self->arena;
    const char *probe = job_env_probe(arena, self->agent, self->spec, self->script);
    bool needs_files = *probe && !has_folder(self);

    if (needs_files
        && (assemble_named(&self->plan, work, probe, err) < 0
            || folder_make(arena, start_of(self, work), 0777, err) < 0))
        return -1;

    struct missing_items lacking =
        job_env_missing(arena, self->agent, self->spec, self->script, start_of(self, work));

    *missing = (struct missing_items){ 0 };
    FOR_EACH (lack, lacking)
        if (!needs_files || !may_come_later(self, lack->phrase))
            LIST_ADD(arena, *missing, *lack);
    return needs_files ? make_empty(arena, work, err) : 0;
}

/* The text of env.sh. The data sets come first, so that an environment's lines can use them. */
static int env_lines(const struct seat_setup *self, const char **lines, struct error *err)
{
    const struct needs *needs = &self->spec->needs;
    struct data_lines data;

    if (data_paths_lines(self->arena, self->agent, self->order->attempt_id, needs, &data, err) < 0
        || job_env_lines(self->arena, &self->agent->profile, needs, lines, err) < 0)
        return -1;
    *lines = text_format(self->arena, "%s%s", data.variables, *lines);
    return 0;
}

/* Refuses a job that needs something which this cluster lacks. A job that names a single cluster
 * only gets a warning, since its owner knows that cluster better than our check does. If the script
 * can go on without the thing, the refusal only makes the server try other clusters first. */
static int check_job_env(struct seat_setup *self, const char *work, struct buf *notes,
                         struct error *err)
{
    struct arena *arena = self->arena;
    struct texts unset = job_env_unset_variables(arena, self->agent, self->script), missing = { 0 };
    struct missing_items lacks;
    bool is_fatal = false;
    const char *lines;

    if (env_lines(self, &lines, err) < 0 || find_missing(self, work, &lacks, err) < 0)
        return -1;
    FOR_EACH (lack, lacks) {
        texts_add_once(arena, &missing, lack->phrase);
        is_fatal |= lack->is_fatal;
    }
    if (missing.count > 0 && self->spec->clusters.count != 1 && !self->order->pinned_folder
        && (is_fatal || !self->order->shape->site_options.runs_anyway)) {
        self->is_only_lacking = !is_fatal;
        return fail(err, ERROR_REFUSED, "it needs %s (see `aliases` in the agent's profile; %s)",
                    texts_join(arena, missing, ", "),
                    is_fatal ? "with a single --cluster it runs all the same"
                             : "it runs here all the same if no other cluster can take it");
    }
    if (self->order->tries > 0)
        buf_printf(notes, "berth: try %" PRId64 ", on %s\n", self->order->tries + 1,
                   self->agent->identity.cluster);
    if (missing.count > 0)
        buf_printf(notes, "berth: warning: this cluster seems to lack %s\n",
                   texts_join(arena, missing, ", "));
    if (unset.count > 0)
        buf_printf(notes, "berth: warning: only Slurm sets %s\n", texts_join(arena, unset, ", "));
    return 0;
}

static const char *listed(struct arena *arena, const struct path_sample *paths)
{
    const char *named = utf8_printable(arena, texts_join(arena, paths->first, ", "));
    int64_t more = paths->count - (int64_t)paths->first.count;

    return more ? text_format(arena, "%s and %" PRId64 " more", named, more) : named;
}

static void note_conflicts(const struct seat_setup *self, struct buf *notes)
{
    const struct merged *merged = &self->plan.merged;

    if (merged->conflicts.count > 0)
        buf_printf(notes,
                   "berth: absent, since earlier jobs wrote different contents there: %s. Each "
                   "job's own is in $BERTH_INPUTS/ID/\n",
                   listed(self->arena, &merged->conflicts));
    if (merged->overruled.count > 0)
        buf_printf(
            notes,
            "berth: yours, and not what an earlier job wrote, since you have changed it: %s\n",
            listed(self->arena, &merged->overruled));
    if (self->spec->chdir && self->plan.layers.count > 0)
        buf_printf(
            notes,
            "berth: it runs in place, so the files of earlier jobs are in $BERTH_INPUTS/ID/\n");
}

/* The log is made here, before the submission. If the job had to make it at its start, a quota on
 * the number of files could fail the job. */
int seats_prepare(struct seat_setup *self, const char **link, struct error *err)
{
    const char *work = path_join(self->arena, self->folder, "work");
    struct buf notes = { .arena = self->arena };

    *link = NULL;
    if ((has_folder(self)               ? link_folder(self, work, link, err)
         : folder_remove(work, err) < 0 ? -1
                                        : make_empty(self->arena, work, err))
            < 0
        || check_job_env(self, work, &notes, err) < 0)
        return -1;
    note_conflicts(self, &notes);
    return file_write(path_join(self->arena, self->folder, "log"), buf_bytes(&notes), 0666, err);
}

static int write_script(const struct seat_setup *self, const char *seat, struct error *err)
{
    struct arena *arena = self->arena;
    const struct spec *spec = self->spec;

    if (!spec->script.data)
        return 0;

    const char *path = spec->chdir ? batch_script_path(arena, spec, seat)
                                   : text_format(arena, "%s/work/%s", seat, spec->script_path);
    int kept = self->order->pinned_folder && !spec->chdir ? file_check(path, err) : 0;

    if (kept != 0) /* a resumed job keeps the script of its earlier run */
        return MIN(kept, 0);
    if (folder_make(arena, path_parent(arena, path), 0777, err) < 0
        || file_write(path, bytes_of(self->script), 0755, err) < 0)
        return -1;
    archive_backdate(path);
    return 0;
}

/* The files of earlier jobs may contain those jobs' secrets, so their masks apply here too. The
 * tasks of a group share one mask. */
static int load_earlier_masks(const struct seat_setup *self, struct secret_mask *mask,
                              struct error *err)
{
    int64_t lead = 0;

    FOR_EACH (layer, self->plan.layers) {
        const struct job_input *input = layer->input;

        if ((input->mask && secret_mask_parse(self->arena, bytes_of(input->mask), mask, err) < 0)
            || (layer->root && input->lead != lead
                && secret_mask_load(self->arena, path_parent(self->arena, layer->root), mask, err)
                       < 0))
            return -1;
        lead = layer->root ? input->lead : lead;
    }
    return 0;
}

static int write_env_and_secrets(const struct seat_setup *self, const char *seat, struct error *err)
{
    struct arena *arena = self->arena;
    struct secret_mask earlier = { 0 };
    const char *lines;

    if (load_earlier_masks(self, &earlier, err) < 0 || env_lines(self, &lines, err) < 0
        || environment_add_lines(self, seat, &lines, err) < 0
        || (*lines && file_write(path_join(arena, seat, "env.sh"), bytes_of(lines), 0600, err) < 0))
        return -1;
    return secrets_stage(arena, seat, self->sent, self->secrets, &earlier, err);
}

/* What all seats are filled from. */
struct fill_state {
    int credentials; /* the descriptor of the archive of credential files, or 0 */
    struct byte_counter byte_counter;

    const char *mark;
    int64_t marked_at;
};

/* Writes the progress into `unfinished`; the wrapper keeps waiting while that count grows. The file
 * is overwritten in place, since the permit would be written if it were missing. */
static void mark_progress(void *context, int64_t done)
{
    struct fill_state *fill = context;

    if (clock_steady() - fill->marked_at < SECOND_MS)
        return;

    int fd = open(fill->mark, O_WRONLY | O_CLOEXEC);

    fill->marked_at = clock_steady();
    if (fd >= 0) {
        dprintf(fd, "%" PRId64 "\n", done);
        close(fd);
    }
}

/* Credential files are in no tree, so merge_layers() has not seen them; they are already unpacked
 * in WORK. If an earlier job changed such a file and the user has not, that job's version replaces
 * it, as for other files. TO_BUILD gets the files that are still to be built, and ALL gets
 * everything that WORK will have. */
static int merge_credentials(struct arena *arena, const struct plan *plan, const char *work,
                             struct manifest *to_build, struct manifest *all, struct error *err)
{
    struct manifest own;

    *to_build = *all = (struct manifest){ 0 };
    if (folder_scan(arena, work, (struct texts){ 0 }, &own, err) < 0
        || manifest_fill(arena, work, own, (struct manifest){ 0 }, NULL, err) < 0)
        return -1;
    FOR_EACH (file, plan->merged.files) {
        struct file_entry *there = manifest_find(own, file->path);
        const struct file_entry *write =
            there && there->kind == FILE_PLAIN && file->source
                ? manifest_find(plan->layers.items[file->source - 1].files, file->path)
                : NULL;

        if (write && text_equal(write->base, there->digest)) {
            there->kind = FILE_DELETED;
            if (folder_remove(path_join(arena, work, file->path), err) < 0)
                return -1;
        } else if (there && (there->kind != FILE_FOLDER || file->kind != FILE_FOLDER)) {
            continue;
        }
        LIST_ADD(arena, *to_build, *file);
        LIST_ADD(arena, *all, *file);
        LIST_LAST(*all)->base = write ? write->base : file->base;
    }
    FOR_EACH (file, own) {
        file->base = file->digest;
        if (file->kind == FILE_PLAIN)
            LIST_ADD(arena, *all, *file);
    }
    manifest_sort(all);
    return 0;
}

static int build_copy(const struct seat_setup *self, struct fill_state *fill, const char *seat,
                      struct error *err)
{
    struct arena arena = { 0 };
    const char *work = path_join(&arena, seat, "work");
    struct plan plan = self->plan;
    struct manifest all = plan.merged.files;
    bool failed =
        make_empty(&arena, work, err) < 0
        || (fill->credentials
            && (credential_archive_unpack(&arena, fill->credentials, &self->spec->credentials, work,
                                          err)
                    < 0
                || merge_credentials(&arena, &self->plan, work, &plan.merged.files, &all, err) < 0))
        || assemble_folder(&plan, work, self->order->group, &fill->byte_counter, err) < 0
        || folder_make(&arena, start_of(self, work), 0777, err) < 0
        || write_script(self, seat, err) < 0 || written_begin(&arena, work, all, err) < 0;

    arena_free(&arena);
    return failed ? -1 : 0;
}

static int fill_seat(const struct seat_setup *self, struct fill_state *fill, int64_t number,
                     struct error *err)
{
    struct arena *arena = self->arena;
    const char *seat = batch_seat(arena, self->folder, number), *link;
    struct buf notes = { .arena = arena };

    note_conflicts(self, &notes);
    if (number > 0
        && (folder_make(arena, seat, 0700, err) < 0
            || file_write(path_join(arena, seat, "log"), buf_bytes(&notes), 0666, err) < 0
            || (has_folder(self)
                && link_folder(self, path_join(arena, seat, "work"), &link, err) < 0)))
        return -1;
    if ((has_folder(self) ? write_script(self, seat, err) : build_copy(self, fill, seat, err)) < 0)
        return -1;
    return write_env_and_secrets(self, seat, err);
}

static int download_credentials(const struct seat_setup *self, int *fd, struct error *err)
{
    struct transfer transfer = { self->client,
                                 text_format(self->arena, "/v1/agent/attempts/%s/credentials?",
                                             self->order->attempt_id) };

    *fd = transfer.fd = file_open_temporary(self->arena, err);
    return transfer.fd < 0 ? -1
                           : transfer_download(&transfer, self->spec->credentials.archive, err);
}

/* Links each seat to its $BERTH_INPUTS. This is the last step, since the cache keeps a folder of
 * inputs only while a seat links to it. */
static int link_inputs(const struct seat_setup *self, struct fill_state *fill, int64_t seats,
                       struct error *err)
{
    const char *inputs;

    if (assemble_inputs(self->arena, &self->plan, &fill->byte_counter, &inputs, err) < 0)
        return -1;
    for (int64_t seat = 0; inputs && seat < seats; seat++) {
        const char *link =
            path_join(self->arena, batch_seat(self->arena, self->folder, seat), "inputs");

        unlink(link);
        if (symlink(inputs, link) < 0)
            return fail_errno(err, "cannot make %s", link);
    }
    return 0;
}

/* A pooled attempt that runs in an existing folder is filled before it knows how many tasks it
 * gets, so all its seats are filled. */
int seats_fill(const struct seat_setup *self, struct error *err)
{
    const struct order *order = self->order;
    struct fill_state fill = { .byte_counter = { mark_progress, &fill },
                               path_join(self->arena, self->folder, UNFINISHED_FILE),
                               clock_steady() };
    int64_t seats =
        MAX(1, has_folder(self) ? order->pack : MIN(order->pack, (int64_t)order->seats.count));

    if (self->spec->credentials.archive && !has_folder(self)
        && download_credentials(self, &fill.credentials, err) < 0)
        return -1;
    for (int64_t seat = 0; seat < seats; seat++)
        if (fill_seat(self, &fill, seat, err) < 0)
            return -1;
    return link_inputs(self, &fill, seats, err);
}
