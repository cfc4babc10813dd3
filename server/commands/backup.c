#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backup/bundle.h"
#include "backup/tool.h"
#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "commands/commands.h"
#include "commands/server.h"
#include "db/migrate.h"
#include "db/postgres.h"

static int require_lab(struct arena *arena, const struct premises *premises, struct error *err)
{
    if (!file_exists(path_join(arena, premises->dir, "lock")))
        return fail(err, ERROR_NOT_FOUND, "%s is not a server's folder, or not yours to read",
                    premises->dir);
    if (!premises->database && !file_exists(path_join(arena, premises->dir, "postgres")))
        return fail(err, ERROR_NOT_FOUND,
                    "%s has no private database; give --database, as its server does",
                    premises->dir);
    return 0;
}

/* If no server runs, the private database runs for as long as the arena lasts. */
static int wake_database(struct arena *arena, const struct premises *premises, struct error *err)
{
    struct postgres *postgres;

    if (premises->database)
        return 0;
    if (server_lock(arena, premises->dir, err) < 0)
        return err->kind == ERROR_CONFLICT ? 0 : -1;
    return postgres_open(arena, premises->dir, &postgres, err) < 0 ? -1
                                                                   : postgres_ensure(postgres, err);
}

static int read_versions(struct tx *tx, void *context, struct error *err)
{
    struct bundle *bundle = context;

    if (store_versions(tx, &bundle->migrations, err) < 0)
        return -1;
    return bundle->migrations.count > 0 ? 0
                                        : fail(err, ERROR_NOT_FOUND, "the database holds no lab");
}

static int read_keys(struct arena *arena, const char *dir, struct bundle *bundle, struct error *err)
{
    struct texts names;

    if (folder_list(arena, dir, &names, err) < 0)
        return -1;
    FOR_EACH (name, names) {
        struct key_file key = { *name };

        if (!bundle_takes(*name))
            continue;
        if (file_read(arena, path_join(arena, dir, *name), MIB, &key.contents, err) < 0)
            return -1;
        LIST_ADD(arena, bundle->keys, key);
    }
    return 0;
}

static int check_target(struct arena *arena, const char *path, struct error *err)
{
    struct stat status;

    if (stat(path, &status) < 0 || (S_ISREG(status.st_mode) && status.st_size == 0))
        return 0;
    int fd = file_open(arena, path, O_RDONLY | O_NONBLOCK, 0, err);

    if (fd >= 0 && (!S_ISREG(status.st_mode) || !bundle_is_one(arena, fd)))
        return fail(err, ERROR_CONFLICT, "%s is there and is not a backup; give another name",
                    path);
    return MIN(fd, 0);
}

/* It has a fixed name, so that what a killed backup left is used again. */
static int open_draft(struct arena *arena, const char *draft, struct error *err)
{
    int fd = file_open(arena, draft, O_WRONLY | O_CREAT | O_NOFOLLOW, 0600, err);
    struct stat status, named;

    if (fd < 0)
        return -1;
    if ((!file_try_lock(fd, 0) && file_lock_holder(fd, 0)) || fstat(fd, &status) < 0
        || lstat(draft, &named) < 0 || status.st_ino != named.st_ino)
        return fail(err, ERROR_CONFLICT, "another backup is writing %s", draft);
    if (status.st_uid != geteuid())
        return fail(err, ERROR_CONFLICT, "%s is someone else's; remove it", draft);
    return fchmod(fd, 0600) < 0 || ftruncate(fd, 0) < 0 ? fail_errno(err, "cannot write %s", draft)
                                                        : fd;
}

static int fill(struct arena *arena, const struct premises *premises, const struct bundle *bundle,
                int fd, struct error *err)
{
    struct bundle_writer *writer;
    struct error unheeded; /* it only lost its reader */
    struct tool dump;

    if (tool_start_dump(arena, premises->dir, premises->database, &dump, err) < 0)
        return -1;
    if (bundle_begin(arena, fd, bundle, dump.pipe, &writer, err) < 0) {
        tool_finish(&dump, &unheeded);
        return -1;
    }
    if (tool_finish(&dump, err) < 0 || bundle_finish(writer, err) < 0)
        return -1;
    return fsync(fd) < 0 ? fail_errno(err, "cannot write it") : 0;
}

static int write_whole(struct arena *arena, const struct premises *premises,
                       const struct bundle *bundle, const char *path, struct error *err)
{
    const char *draft = text_format(arena, "%s.partial", path);
    int fd = open_draft(arena, draft, err);

    if (fd < 0)
        return -1;
    int result = fill(arena, premises, bundle, fd, err);

    if (result == 0 && rename(draft, path) < 0)
        result = fail_errno(err, "cannot rename %s", draft);
    if (result < 0) {
        unlink(draft);
        return fail_within(err, "%s was not written", path);
    }
    folder_sync(path_parent(arena, path));
    log_line("Wrote %s (%s). It has the lab's keys, so keep it as private as they are.", path,
             format_bytes(arena, lseek(fd, 0, SEEK_END)));
    return 0;
}

static int backup(struct invocation *call, struct error *err)
{
    const struct premises *premises = call->settings;
    const char *path = call->args.items[0];
    struct arena *arena = call->arena;
    struct bundle bundle = { BERTH_VERSION, clock_now() };
    struct db *db;

    if (require_dir(premises->dir, err) < 0 || require_lab(arena, premises, err) < 0
        || check_target(arena, path, err) < 0 || wake_database(arena, premises, err) < 0
        || premises_open(arena, premises, &db, err) < 0
        || db_transaction(db, arena, read_versions, &bundle, err) < 0
        || read_keys(arena, premises->dir, &bundle, err) < 0)
        return -1;
    return write_whole(arena, premises, &bundle, path, err);
}

const struct command backup_command = {
    .name = "backup",
    .arguments = "FILE",
    .summary = "Write the lab's database and keys to one file",
    .details = "The server may be running. An earlier FILE is replaced only by a whole one.",
    .example = "berth-server backup /backups/berth.tar.zst --dir /var/lib/berth",
    .min_args = 1,
    .max_args = 1,
    .flags = premises_flags,
    .settings_size = sizeof(struct premises),
    .run = backup,
};
