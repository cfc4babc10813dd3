#include "connect/programs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "berth/os/process.h"
#include "berth/os/user_folder.h"
#include "output/progress.h"

#define TARBALL "berth-" BERTH_VERSION "-linux-x86_64.tar.gz"

/* deploy/build-portable lists the tarball's files there. They may have been unpacked among others,
 * as in ~/.local. */
#define FILE_LIST "share/berth/portable-files"

#define SHORT_DIGEST 16
#define PACKING_MS (300 * SECOND_MS)

/* Calls TAKE with each part of the file FD. */
static int read_parts(int fd, int (*take)(void *, struct bytes, struct error *), void *context,
                      struct error *err)
{
    for (int64_t offset = 0;; offset += MIB) {
        struct arena scratch = { 0 };
        struct bytes part = { 0 };
        int result =
            file_read_at(&scratch, fd, offset, MIB, &part, err) < 0 ? -1 : take(context, part, err);

        arena_free(&scratch);
        if (result < 0 || part.size < MIB)
            return result;
    }
}

static int add_to_digest(void *digest, struct bytes part, struct error *err)
{
    digest_add(digest, part);
    return 0;
}

static int list_files(struct arena *arena, const struct programs *programs, struct texts *paths,
                      struct error *err)
{
    const char *list;

    if (!programs->is_unpacked) {
        LIST_ADD(arena, *paths, programs->path);
        return 0;
    }
    if (file_read_text(arena, path_join(arena, programs->path, FILE_LIST), MIB, &list, err) < 0)
        return -1;
    struct texts names = text_words(arena, list, "\n");

    FOR_EACH (name, names)
        LIST_ADD(arena, *paths, path_join(arena, programs->path, *name));
    return 0;
}

static int name_content(struct arena *arena, struct programs *programs, struct error *err)
{
    struct digest *digest = digest_begin(arena);
    struct texts paths = { 0 };

    if (list_files(arena, programs, &paths, err) < 0)
        return -1;
    FOR_EACH (path, paths) {
        struct arena scratch = { 0 };
        int fd = file_open(&scratch, *path, O_RDONLY, 0, err);
        int result = fd < 0 ? -1 : read_parts(fd, add_to_digest, digest, err);

        arena_free(&scratch);
        if (result < 0)
            return fail(err, err->kind, "%s; unpack or install Berth again", err->text);
    }
    programs->digest = text_format(arena, "%.*s", SHORT_DIGEST, digest_end(arena, digest));
    return 0;
}

/* The folder that has bin/berth, or "/". */
static const char *install_prefix(struct arena *arena, const char *called_as)
{
    const char *self =
        path_real(arena, strchr(called_as, '/') ? called_as : file_find_program(arena, called_as));

    return self ? path_parent(arena, path_parent(arena, self)) : "/";
}

int programs_find(struct arena *arena, const char *called_as, struct programs *programs,
                  struct error *err)
{
    const char *prefix = install_prefix(arena, called_as);
    const char *own_folder = text_or(share_folder(arena), "~/.local/share/berth");
    struct texts tarballs = TEXTS(path_join(arena, prefix, "lib/berth/" TARBALL),
                                  path_join(arena, own_folder, TARBALL));

    *programs = (struct programs){ prefix, file_exists(path_join(arena, prefix, FILE_LIST)) };
    if (programs->is_unpacked)
        return name_content(arena, programs, err);
    FOR_EACH (tarball, tarballs) {
        programs->path = *tarball;
        if (file_exists(*tarball))
            return name_content(arena, programs, err);
    }
    return fail(err, ERROR_NOT_FOUND,
                "this `berth` came without the portable programs that run on clusters. Put " TARBALL
                " into %s; your lab's admin has it, or deploy/build-portable makes it",
                own_folder);
}

/* Returns the descriptor of a tar.gz whose files are all in one top folder. */
static int open_tarball(struct arena *arena, const struct programs *programs, struct error *err)
{
    if (!programs->is_unpacked)
        return file_open(arena, programs->path, O_RDONLY, 0, err);
    struct process tar = { TEXTS("tar", "-czf", "-", "-T", FILE_LIST),
                           process_variables(arena, TEXTS("PATH")), programs->path,
                           .output_fd = file_open_temporary(arena, err) };
    struct process_result result;

    if (tar.output_fd < 0 || process_run(arena, &tar, PACKING_MS, &result, err) < 0)
        return -1;
    if (result.status != 0)
        return fail(err, ERROR_INTERNAL, "cannot pack %s in $TMPDIR: %s", programs->path,
                    text_trim(arena, result.errors));
    return tar.output_fd;
}

struct sending {
    int fd;
    int64_t done;
    struct progress progress;
};

static int send_part(void *context, struct bytes part, struct error *err)
{
    struct sending *sending = context;

    if (file_write_all(sending->fd, part, err) < 0)
        return fail(err, ERROR_UNAVAILABLE, "the connection has ended");
    sending->done += (int64_t)part.size;
    progress_update(&sending->progress, sending->done);
    return 0;
}

int programs_send(struct arena *arena, const struct programs *programs, int fd, struct error *err)
{
    int tarball = open_tarball(arena, programs, err);
    struct stat status;

    if (tarball < 0)
        return -1;
    if (fstat(tarball, &status) < 0)
        return fail_errno(err, "cannot read %s", programs->path);
    struct sending sending = { fd, .progress = { "Copying", status.st_size } };
    struct bytes size = bytes_of(text_format(arena, "%" PRId64 "\n", (int64_t)status.st_size));

    sending.done = -(int64_t)size.size;
    int result =
        send_part(&sending, size, err) < 0 ? -1 : read_parts(tarball, send_part, &sending, err);

    progress_end(&sending.progress);
    return result;
}
