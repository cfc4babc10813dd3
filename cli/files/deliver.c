#include "files/deliver.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/net/transfer.h"
#include "berth/os/credential_archive.h"
#include "berth/os/file.h"
#include "output/progress.h"

struct mover {
    struct arena *arena;
    const char *from, *to;
    bool overwrite;
    struct delivery *delivery;
};

static bool same_contents(const char *a, const char *b)
{
    FILE *files[] = { fopen(a, "rb"), fopen(b, "rb") };
    bool same = files[0] && files[1];

    for (size_t size = 1; same && size > 0;) {
        char blocks[2][16 * KIB];

        size = fread(blocks[0], 1, sizeof blocks[0], files[0]);
        same = fread(blocks[1], 1, sizeof blocks[1], files[1]) == size
               && memcmp(blocks[0], blocks[1], size) == 0;
    }
    for (size_t i = 0; i < COUNT(files); i++) {
        if (files[i]) {
            same &= !ferror(files[i]);
            fclose(files[i]);
        }
    }
    return same;
}

/* A link in the way is a conflict, like any other file: nothing is written through it. */
static int move(struct mover *mover, const char *relative, struct error *err)
{
    struct arena *arena = mover->arena;
    const char *from = path_join(arena, mover->from, relative),
               *to = path_join(arena, mover->to, relative);
    struct stat new, old = { 0 };
    bool exists = lstat(to, &old) == 0;
    struct texts names;

    if (!exists && errno != ENOENT)
        return fail_errno(err, "cannot look at %s", to);
    if (lstat(from, &new) < 0)
        return fail_errno(err, "cannot read %s", from);
    if (S_ISDIR(new.st_mode) && (!exists || S_ISDIR(old.st_mode))) {
        if (folder_make(arena, to, 0777, err) < 0 || folder_list(arena, from, &names, err) < 0)
            return -1;
        FOR_EACH (name, names)
            if (move(mover, path_join(arena, relative, *name), err) < 0)
                return -1;
    } else if (exists && S_ISREG(old.st_mode) && S_ISREG(new.st_mode) && same_contents(from, to)) {
        LIST_ADD(arena, mover->delivery->same, relative);
    } else if (exists && (!mover->overwrite || S_ISDIR(old.st_mode) || S_ISDIR(new.st_mode))) {
        LIST_ADD(arena, mover->delivery->conflicts, relative);
    } else {
        LIST_ADD(arena, mover->delivery->written, relative);
        return rename(from, to) < 0 ? fail_errno(err, "cannot write %s", to) : 0;
    }
    return 0;
}

/* PART is "archive" or "credentials", in the route and in the SPOOL. Returns its descriptor. */
static int download(struct arena *arena, struct session *session, const struct fetch_view *fetch,
                    const char *spool, const char *part, const char *digest, struct error *err)
{
    struct progress progress = { "receiving", fetch->result.archive_size };
    struct transfer transfer = {
        .client = session->client,
        .path = text_format(arena, "/v1/fetches/%" PRId64 "/%s?", fetch->id, part),
        .fd =
            file_open(arena, path_join(arena, spool, part), O_RDWR | O_CREAT | O_APPEND, 0600, err),
        .progress = digest == fetch->result.digest ? progress_update : NULL,
        .context = &progress,
    };

    if (transfer.fd < 0)
        return -1;
    if (!file_try_lock(transfer.fd, 0) && file_lock_holder(transfer.fd, 0))
        return fail(err, ERROR_CONFLICT, "another `berth get` is bringing these files here");
    int result = transfer_download(&transfer, digest, err);

    progress_end(&progress);
    return result < 0 ? -1 : transfer.fd;
}

static int receive(struct arena *arena, struct session *session, const struct fetch_view *fetch,
                   const char *spool, const char *files, struct error *err)
{
    const struct haul *haul = &fetch->result;
    int plain = 0, sealed = 0;

    if (folder_make(arena, spool, 0777, err) < 0
        || (haul->digest
            && (plain = download(arena, session, fetch, spool, "archive", haul->digest, err)) < 0)
        || (haul->credentials.archive
            && (sealed = download(arena, session, fetch, spool, "credentials",
                                  haul->credentials.archive, err))
                   < 0)
        || folder_remove(files, err) < 0 || folder_make(arena, files, 0777, err) < 0
        || (sealed && credential_archive_unpack(arena, sealed, &haul->credentials, files, err) < 0))
        return -1;
    return plain ? archive_unpack(arena, plain, files, err) : 0;
}

int deliver(struct session *session, const struct fetch_view *fetch, const char *folder,
            bool overwrite, struct delivery *delivery, struct error *err)
{
    const struct haul *haul = &fetch->result;
    const char *digest = text_or(haul->digest, haul->credentials.archive);
    struct arena *arena = session->arena;

    *delivery = (struct delivery){ 0 };
    if (!digest)
        return 0;
    if (!is_hex(digest, DIGEST_LENGTH) || credential_files_check(&haul->credentials, err) < 0)
        return fail(err, ERROR_INTERNAL,
                    "the server named an archive by something other than its digest");
    const char *spool = text_format(arena, "%s/" SPOOL_PREFIX "%.16s", folder, digest);
    struct mover mover = { arena, path_join(arena, spool, "files"), folder, overwrite, delivery };

    struct arena open_files = { 0 }; /* NFS cannot remove a folder while a file in it is open */
    bool failed = receive(&open_files, session, fetch, spool, mover.from, err) < 0
                  || move(&mover, "", err) < 0;

    arena_free(&open_files);
    if (failed && err->kind == ERROR_FORBIDDEN)
        folder_remove(spool, &(struct error){ 0 });
    return failed ? -1 : folder_remove(spool, err);
}
