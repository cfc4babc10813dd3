/* Files are first downloaded into a hidden spool folder inside the destination, and then renamed to
 * their final paths, so the user never sees half a file. A file that the user already has with
 * other contents is a conflict, and is left alone unless the destination says to overwrite. */
#include "files/deliver.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "berth/base/crypto.h"
#include "berth/files/build.h"
#include "berth/net/transfer.h"
#include "berth/os/credential_archive.h"
#include "berth/os/file.h"
#include "files/download.h"
#include "files/git.h"
#include "files/project_folder.h"
#include "files/saved_state.h"

struct delivery_context {
    struct arena *arena;
    struct session *session;
    const struct fetch_view *fetch;
    const struct destination *to;
    struct delivery *delivery;
    const char *folder, *spool; /* `folder` has no symbolic links in its path */
    const char *top;            /* the git work tree's top, if the job started in `folder` */
    const char *up;             /* the path from `folder` to `top`, such as "../../" */
    struct fetched_files fetched;
    bool are_credentials; /* whether the files now being moved are credentials */
};

/* Where one of the job's files goes on this machine. */
struct local_path {
    const char *base, *path; /* the file is base/path, and no part of `path` may be a link */
    const char *shown;
};

/* A job can write outside the subfolder that it started in. Such files go back to their own paths
 * only if the destination is the same subfolder of a git work tree or a project. If so, this sets
 * `top` to the top of that. */
static void find_top(struct delivery_context *self)
{
    struct texts parts = text_words(self->arena, text_or(self->fetch->result.start, ""), "/");
    struct buf up = { .arena = self->arena };
    const char *top = self->folder;

    for (size_t i = parts.count; i-- > 0; top = path_parent(self->arena, top)) {
        if (!text_equal(path_base(top), parts.items[i]))
            return;
        buf_printf(&up, "../");
    }
    struct texts tops = TEXTS(git_top(self->arena, self->folder),
                              project_folder_of(self->arena, self->folder).path);

    self->top = texts_have(tops, top) ? top : NULL;
    self->up = buf_text(&up);
}

static struct local_path local_path_of(const struct delivery_context *self, const char *path)
{
    const char *start = self->fetch->result.start,
               *shown = path_from_start(self->arena, start, path);

    if (self->top && !path_below(start, path))
        return (struct local_path){ self->top, path, path_join(self->arena, self->up, path) };
    return (struct local_path){ self->folder, shown, shown };
}

/* Sets PART to the shortest prefix of the path that is not a folder, or else to the whole path.
 * Returns 1 if PART exists, and 0 if not. A symbolic link on the way is a conflict like any other
 * file: nothing is written through it. */
static int find_obstacle(struct arena *arena, struct local_path local, const char **part,
                         struct stat *status, struct error *err)
{
    for (const char *end = local.path;; end++) {
        end += strcspn(end, "/");
        *part = arena_copy(arena, local.path, end - local.path);

        const char *whole = path_join(arena, local.base, *part);

        if (lstat(whole, status) < 0)
            return errno == ENOENT ? 0 : fail_errno(err, "cannot look at %s", whole);
        if (!*end || !S_ISDIR(status->st_mode))
            return 1;
    }
}

static bool is_same(struct arena *arena, struct local_path local, const struct stat *status,
                    const struct file_entry *file)
{
    struct file_entry there = file_entry_of(local.path, status);
    struct error ignored; /* a file that cannot be read counts as different */
    const char *digest;

    return there.kind == FILE_PLAIN && there.size == file->size
           && file_digest(arena, local.base, &there, &digest, &ignored) == 0
           && text_equal(digest, file->digest);
}

/* Returns 1 if the file is to be written. Otherwise adds the file to the delivery's `same` or
 * `conflicts`, and returns 0. */
static int is_wanted(struct delivery_context *self, struct arena *scratch,
                     const struct file_entry *file, struct error *err)
{
    struct local_path local = local_path_of(self, file->path);
    struct delivery *delivery = self->delivery;
    struct stat status;
    const char *part;
    int exists = find_obstacle(scratch, local, &part, &status, err);

    if (exists <= 0)
        return exists < 0 ? -1 : 1;

    bool is_itself = text_equal(part, local.path);

    if (is_itself && is_same(scratch, local, &status, file)) {
        LIST_ADD(self->arena, delivery->same, local.shown);
        fetched_add(self->arena, &self->fetched, path_join(scratch, local.base, local.path),
                    file->digest);
        return 0;
    }
    if (is_itself && self->to->overwrite && !S_ISDIR(status.st_mode))
        return 1;

    const char *shown = arena_copy(self->arena, local.shown,
                                   strlen(local.shown) - strlen(local.path) + strlen(part));

    if (delivery->conflicts.count == 0 || !text_equal(*LIST_LAST(delivery->conflicts), shown))
        LIST_ADD(self->arena, delivery->conflicts, shown);
    return 0;
}

static int keep_wanted(struct delivery_context *self, struct manifest *files, bool is_first,
                       struct error *err)
{
    json_t *seen = is_first ? self->to->seen : NULL;
    size_t kept = 0;

    FOR_EACH (file, *files) {
        struct arena scratch = { 0 };
        int wanted = file->kind == FILE_PLAIN && !json_object_get(seen, file->path)
                             && !text_equal(text_until(&scratch, file->path, "/"), ".git")
                         ? is_wanted(self, &scratch, file, err)
                         : 0;

        arena_free(&scratch);
        if (wanted < 0)
            return -1;
        if (seen)
            json_object_set_new_nocheck(seen, file->path,
                                        json_pack("[s?s?]", self->to->group, file->digest));
        if (wanted)
            files->items[kept++] = *file;
    }
    files->count = kept;
    return 0;
}

static int move(struct delivery_context *self, const char *from, struct manifest files,
                struct error *err)
{
    const char *made = NULL;

    FOR_EACH (file, files) {
        struct local_path local = local_path_of(self, file->path);
        const char *to = path_join(self->arena, local.base, local.path),
                   *folder = path_parent(self->arena, to);

        if (!text_equal(folder, made) && folder_make(self->arena, made = folder, 0777, err) < 0)
            return -1;
        if (rename(path_join(self->arena, from, file->path), to) < 0)
            return fail_errno(err, "cannot write %s", to);
        LIST_ADD(self->arena, self->delivery->written, local.shown);
        fetched_add(self->arena, &self->fetched, to, file->digest);
        if (self->are_credentials)
            fetched_add_credential(self->arena, &self->fetched, to, file);
    }
    return 0;
}

/* Tasks that ran side by side may have written different contents to one path. All versions but the
 * first that is delivered get a suffix, so that none is lost. */
static void set_clashes_aside(struct delivery_context *self, struct manifest files)
{
    FOR_EACH (file, files) {
        const json_t *other = json_object_get(self->to->seen, file->path);

        if (self->to->group && file->kind == FILE_PLAIN
            && text_equal(json_string_value(json_array_get(other, 0)), self->to->group)
            && !text_equal(json_string_value(json_array_get(other, 1)), file->digest)) {
            LIST_ADD(self->arena, self->delivery->set_aside, file->path);
            file->path = text_format(self->arena, "%s%s", file->path, self->to->suffix);
        }
    }
}

/* Downloads only the files that are not here already. The user may write files during the download,
 * so the choice is made again afterwards. */
static int deliver_tree(struct delivery_context *self, struct error *err)
{
    const char *folder = path_join(self->arena, self->spool, "files");
    struct manifest files;

    if (download_manifest(self->session, self->arena, self->fetch->id, self->fetch->result.tree,
                          &files, err)
        < 0)
        return -1;
    set_clashes_aside(self, files);
    if (keep_wanted(self, &files, true, err) < 0
        || download_files(self->session, self->fetch->id, files, folder, err) < 0
        || keep_wanted(self, &files, false, err) < 0)
        return -1;
    return move(self, folder, files, err);
}

/* PART is "archive" or "credentials". It names both the route and the file in the spool. */
static int deliver_archive(struct delivery_context *self, struct arena *open_files,
                           const char *part, const char *digest, struct error *err)
{
    struct arena *arena = self->arena;
    const struct credential_files *credentials = &self->fetch->result.credentials;
    const char *folder = path_join(arena, self->spool, "unpacked");
    struct transfer transfer = { self->session->client,
                                 text_format(arena, "/v1/fetches/%" PRId64 "/%s?", self->fetch->id,
                                             part),
                                 file_open(open_files, path_join(arena, self->spool, part),
                                           O_RDWR | O_CREAT | O_APPEND, 0600, err) };
    struct manifest files;

    if (transfer.fd < 0 || transfer_download(&transfer, digest, err) < 0
        || folder_remove(folder, err) < 0 || folder_make(arena, folder, 0777, err) < 0
        || (self->are_credentials
                ? credential_archive_unpack(open_files, transfer.fd, credentials, folder, err)
                : archive_unpack(open_files, transfer.fd, folder, err))
               < 0
        || folder_scan(arena, folder, (struct texts){ 0 }, &files, err) < 0
        || manifest_fill(arena, folder, files, (struct manifest){ 0 }, NULL, err) < 0
        || keep_wanted(self, &files, true, err) < 0)
        return -1;
    return move(self, folder, files, err);
}

/* A result's ordinary files are a tree, or a tar archive if an older version of Berth stored them.
 * Credentials always come in an archive of their own. */
static int deliver_all(struct delivery_context *self, struct arena *open_files, struct error *err)
{
    const struct fetch_result *fetched = &self->fetch->result;
    int lock = folder_make(self->arena, self->spool, 0777, err) < 0
                   ? -1
                   : file_open(open_files, path_join(self->arena, self->spool, "lock"),
                               O_RDWR | O_CREAT, 0600, err);

    if (lock < 0)
        return -1;
    if (!file_try_lock(lock, 0) && file_lock_holder(lock, 0))
        return fail(err, ERROR_CONFLICT, "another `berth get` is bringing these files here");
    if ((fetched->tree     ? deliver_tree(self, err)
         : fetched->digest ? deliver_archive(self, open_files, "archive", fetched->digest, err)
                           : 0)
        < 0)
        return -1;
    self->are_credentials = true;
    return fetched->credentials.archive
               ? deliver_archive(self, open_files, "credentials", fetched->credentials.archive, err)
               : 0;
}

int deliver(struct session *session, const struct fetch_view *fetch, const struct destination *to,
            struct delivery *delivery, struct error *err)
{
    const struct fetch_result *fetched = &fetch->result;
    const char *digest =
        text_or(fetched->tree, text_or(fetched->digest, fetched->credentials.archive));
    struct arena *arena = session->arena;
    struct arena open_files = { 0 }; /* freed first: NFS cannot remove a folder with open files */
    struct delivery_context self = { arena, session, fetch, to, delivery };

    *delivery = (struct delivery){ 0 };
    if (!digest)
        return 0;
    if (!is_hex(digest, DIGEST_LENGTH) || credential_files_check(&fetched->credentials, err) < 0)
        return fail(err, ERROR_INTERNAL,
                    "the server named files by something other than their digest");
    if (folder_make(arena, to->folder, 0777, err) < 0)
        return -1;
    self.folder = text_or(path_real(arena, to->folder), to->folder);
    self.spool = text_format(arena, "%s/" SPOOL_PREFIX "%.16s", self.folder, digest);
    find_top(&self);

    int result = deliver_all(&self, &open_files, err);

    arena_free(&open_files);
    fetched_save(arena, self.fetched);
    texts_sort(&delivery->written);
    if (result < 0 && (err->kind == ERROR_FORBIDDEN || err->kind == ERROR_REFUSED))
        folder_remove(self.spool, &(struct error){ 0 });
    return result < 0 ? -1 : folder_remove(self.spool, err);
}
