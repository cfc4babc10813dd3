#include "files/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/os/file.h"
#include "berth/os/log.h"

#define LONGEST_WRITE_S DAY_S
#define SETTLING_S 60 /* time for a job to link to a new entry */

const char *cache_path(struct arena *arena, const struct agent *agent, const char *name)
{
    return text_format(arena, "%s/cache/%s", agent->profile.work_dir, name);
}

int cache_draft(struct arena *arena, const struct agent *agent, const char **path,
                struct error *err)
{
    *path = cache_path(arena, agent, text_format(arena, "new-%s", random_hex(arena, 16)));
    return folder_make(arena, path_parent(arena, *path), 0700, err);
}

bool cache_has(const struct agent *agent, const char *digest)
{
    struct arena arena = { 0 };
    const char *path = cache_path(&arena, agent, digest);
    int64_t used_at = file_modified_at(path);

    if (used_at && clock_now() - used_at > HOUR_MS)
        utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW);
    arena_free(&arena);
    return used_at != 0;
}

/* No fsync is needed, since a piece is checked against its digest whenever it is read. */
int cache_put(const struct agent *agent, const struct plain_piece *piece, struct error *err)
{
    struct arena arena = { 0 };
    const char *path = cache_path(&arena, agent, piece->digest), *draft;
    int result = cache_draft(&arena, agent, &draft, err) < 0
                     ? -1
                     : file_write(draft, piece->data, 0600, err);

    if (result == 0 && rename(draft, path) < 0)
        result = fail_errno(err, "cannot write %s", path);
    if (result < 0)
        unlink(draft);
    arena_free(&arena);
    return result;
}

int cache_read(struct arena *arena, const struct agent *agent, const char *digest,
               struct file_part *piece, struct error *err)
{
    const char *path = cache_path(arena, agent, digest);
    struct stat status;

    *piece = (struct file_part){ .fd = file_open_plain(arena, path, err) };
    if (piece->fd < 0)
        return -1;
    if (fstat(piece->fd, &status) < 0)
        return fail_errno(err, "cannot read %s", path);
    if (file_read_at(arena, piece->fd, 0, MIN(status.st_size, PIECE_SIZE), &piece->data, err) < 0)
        return fail_within(err, "%s", path);
    if (text_equal(digest_of(arena, piece->data), digest))
        return 0;
    if (unlink(path) < 0 && errno != ENOENT)
        return fail_errno(err, "cannot remove the damaged %s", path);
    return fail(err, ERROR_NOT_FOUND, "%s was damaged", path);
}

int cache_piece_read(void *context, struct arena *arena, const char *digest, struct bytes *data,
                     struct error *err)
{
    struct arena open_file = { 0 };
    struct file_part piece;
    int result = cache_read(&open_file, context, digest, &piece, err);

    if (result == 0)
        *data =
            (struct bytes){ arena_copy(arena, piece.data.data, piece.data.size), piece.data.size };
    arena_free(&open_file);
    return result;
}

static bool is_due(struct arena *arena, const char *path, int64_t unused_s, struct texts in_use)
{
    const char *name = path_base(path);
    struct stat status;

    if (lstat(path, &status) < 0)
        return false;

    int64_t age_s = clock_now() / SECOND_MS - status.st_ctime;

    if (text_after(name, "new-"))
        return age_s >= LONGEST_WRITE_S;
    if (text_after(name, "shared-"))
        return status.st_nlink == 1 && age_s >= MIN(unused_s, SETTLING_S);
    if (text_after(name, "inputs-"))
        return !texts_have(in_use, path_real(arena, path)) && age_s >= SETTLING_S;
    return clock_now() / SECOND_MS - status.st_mtime >= unused_s;
}

void cache_tidy(const struct agent *agent, int64_t unused_s, struct texts in_use)
{
    struct arena arena = { 0 };
    struct texts names;
    struct error err;

    folder_list(&arena, cache_path(&arena, agent, ""), &names, &err); /* there may be none yet */
    FOR_EACH (name, names) {
        struct arena scratch = { 0 };
        const char *path = cache_path(&scratch, agent, *name);

        if (is_due(&scratch, path, unused_s, in_use) && folder_remove(path, &err) < 0)
            log_event(LOG_WARNING, NO_FIELDS, "%s", err.text);
        arena_free(&scratch);
    }
    arena_free(&arena);
}

int cache_size(struct arena *arena, const struct agent *agent, int64_t *bytes, struct error *err)
{
    struct manifest files;
    int result = folder_scan(arena, cache_path(arena, agent, ""), (struct texts){ 0 }, &files, err);

    *bytes = manifest_bytes(files);
    return result < 0 && err->kind != ERROR_NOT_FOUND ? -1 : 0;
}
