/* `berth-server backup`: writes the lab's keys, a dump of its database and its lasting objects to
 * one file. The server may be running meanwhile, so objects are pinned before the dump begins. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backup/backup_file.h"
#include "backup/pg_tool.h"
#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "commands/commands.h"
#include "commands/server.h"
#include "db/migrate.h"
#include "db/postgres.h"
#include "store/object_mark.h"
#include "store/objects.h"

struct backup {
    const struct server_location *location;
    struct backup_header header;
    struct object_store store;
    int fd;
    struct backup_file_writer *writer;
    int64_t lost; /* how many objects the object store has lost */
};

static int require_lab(struct arena *arena, const struct server_location *location,
                       struct error *err)
{
    if (!file_exists(path_join(arena, location->dir, "lock")))
        return fail(err, ERROR_NOT_FOUND, "%s is not a server's folder, or not yours to read",
                    location->dir);
    if (!location->database && !file_exists(path_join(arena, location->dir, "postgres")))
        return fail(err, ERROR_NOT_FOUND,
                    "%s has no private database; give --database, as its server does",
                    location->dir);
    return 0;
}

/* Starts the private database unless a server is running it. Freeing the arena stops it again. */
static int start_private_database(struct arena *arena, const struct server_location *location,
                                  struct error *err)
{
    struct postgres *postgres;

    if (location->database)
        return 0;
    if (server_lock(arena, location->dir, err) < 0)
        return err->kind == ERROR_CONFLICT ? 0 : -1;
    return postgres_open(arena, location->dir, &postgres, err) < 0 ? -1
                                                                   : postgres_ensure(postgres, err);
}

static int read_versions(struct tx *tx, void *context, struct error *err)
{
    struct backup_header *header = context;

    if (store_versions(tx, &header->migrations, err) < 0)
        return -1;
    return header->migrations.count > 0 ? 0
                                        : fail(err, ERROR_NOT_FOUND, "the database holds no lab");
}

static int read_keys(struct arena *arena, const char *dir, struct backup_header *header,
                     struct error *err)
{
    struct texts names;

    if (folder_list(arena, dir, &names, err) < 0)
        return -1;
    FOR_EACH (name, names) {
        struct key_file key = { *name };

        if (!backup_file_takes_key(*name))
            continue;
        if (file_read(arena, path_join(arena, dir, *name), MIB, &key.contents, err) < 0)
            return -1;
        LIST_ADD(arena, header->keys, key);
    }
    return 0;
}

static int check_target(struct arena *arena, const char *path, struct error *err)
{
    struct stat status;

    if (stat(path, &status) < 0 || (S_ISREG(status.st_mode) && status.st_size == 0))
        return 0;
    int fd = file_open(arena, path, O_RDONLY | O_NONBLOCK, 0, err);

    if (fd >= 0 && (!S_ISREG(status.st_mode) || !is_backup_file(arena, fd)))
        return fail(err, ERROR_CONFLICT, "%s is there and is not a backup; give another name",
                    path);
    return MIN(fd, 0);
}

/* Opens and locks the partial file. Its name is fixed, so that the file of a killed backup is
 * reused and not left behind. */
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

static int write_dump(struct arena *arena, struct backup *backup, struct error *err)
{
    const struct server_location *location = backup->location;
    struct error ignored; /* pg_dump's error would only be that its reader left */
    struct pg_tool dump;

    if (pg_tool_start_dump(arena, location->dir, location->database, &dump, err) < 0)
        return -1;
    if (backup_file_begin(arena, backup->fd, &backup->header, dump.pipe, &backup->writer, err)
        < 0) {
        pg_tool_finish(&dump, &ignored);
        return -1;
    }
    return pg_tool_finish(&dump, err);
}

/* An object that the store has lost is counted and skipped. Otherwise one lost object would make
 * every later backup fail. */
static int write_object(struct backup *backup, const char *key, struct error *err)
{
    struct arena scratch = { 0 };
    struct bytes data;
    int result = object_read(&backup->store, &scratch, key, &data, err);

    if (result == 0) {
        result = backup_file_add_object(backup->writer, key, data, err);
    } else if (err->kind == ERROR_NOT_FOUND) {
        backup->lost++;
        result = 0;
    }
    arena_free(&scratch);
    return result;
}

static int write_objects(struct tx *tx, struct backup *backup, struct pinned_objects *pinned,
                         struct error *err)
{
    struct texts keys;
    int result;

    do {
        struct arena scratch = { 0 };
        struct tx page = tx_in_arena(tx, &scratch);

        keys = (struct texts){ 0 };
        result = store_objects_pinned(&page, pinned, &keys, err);
        for (size_t i = 0; i < keys.count && result >= 0; i++)
            result = write_object(backup, keys.items[i], err);
        if (keys.count > 0)
            pinned->after = text_copy(tx->arena, keys.items[keys.count - 1]);
        arena_free(&scratch);
    } while (result >= 0 && keys.count > 0);
    return result;
}

static int find_store(struct tx *tx, struct backup *backup, struct error *err)
{
    int exist = store_objects_exist(tx, err);

    return exist <= 0 ? exist : store_mark_check(tx, &backup->store, err);
}

/* The object store is checked before the dump, so that a wrong store is refused early. A lab
 * without a store is checked again afterwards, since a server may have given it one meanwhile. */
static int write_backup(struct tx *tx, void *context, struct error *err)
{
    struct backup *backup = context;
    struct pinned_objects pinned;

    if (store_objects_pin(tx, &pinned, err) < 0)
        return -1;
    int has_store = find_store(tx, backup, err);

    if (has_store < 0 || write_dump(tx->arena, backup, err) < 0)
        return -1;
    has_store = has_store ? has_store : find_store(tx, backup, err);
    if (has_store < 0 || (has_store && write_objects(tx, backup, &pinned, err) < 0)
        || backup_file_finish(backup->writer, err) < 0)
        return -1;
    return fsync(backup->fd) < 0 ? fail_errno(err, "cannot write it") : 0;
}

static int write_atomically(struct arena *arena, struct db *db, struct backup *backup,
                            const char *path, struct error *err)
{
    const char *draft = text_format(arena, "%s.partial", path);
    int fd = backup->fd = open_draft(arena, draft, err);

    if (fd < 0)
        return -1;
    int result = db_transaction(db, arena, write_backup, backup, err);

    if (result == 0 && rename(draft, path) < 0)
        result = fail_errno(err, "cannot rename %s", draft);
    if (result < 0) {
        unlink(draft);
        return fail_within(err, "%s was not written", path);
    }
    folder_sync(path_parent(arena, path));
    log_line("Wrote %s (%s). It has the lab's keys, so keep it as private as they are.", path,
             format_bytes(arena, lseek(fd, 0, SEEK_END)));
    if (backup->lost > 0)
        return fail(err, ERROR_INTERNAL,
                    "it can be restored, but lacks %s that the store at %s has lost; keep the "
                    "earlier backups",
                    text_counted(arena, backup->lost, "object"), backup->store.location);
    return 0;
}

static int backup(struct invocation *call, struct error *err)
{
    const struct server_location *location = call->settings;
    const char *path = call->args.items[0];
    struct arena *arena = call->arena;
    struct backup backup = { location, { BERTH_VERSION, clock_now() } };
    struct db *db;

    if (require_dir(location->dir, err) < 0 || require_lab(arena, location, err) < 0
        || objects_open(arena, location->store, location->dir, &backup.store, err) < 0
        || check_target(arena, path, err) < 0 || start_private_database(arena, location, err) < 0
        || location_open(arena, location, &db, err) < 0
        || db_transaction(db, arena, read_versions, &backup.header, err) < 0
        || read_keys(arena, location->dir, &backup.header, err) < 0)
        return -1;
    return write_atomically(arena, db, &backup, path, err);
}

const struct command backup_command = {
    .name = "backup",
    .arguments = "FILE",
    .summary = "Write the lab's database, store and keys to one file",
    .details = "The server may be running. An earlier FILE is replaced only by a whole one.",
    .example = "berth-server backup /backups/berth.tar.zst --dir /var/lib/berth",
    .min_args = 1,
    .max_args = 1,
    .flags = location_and_store_flags,
    .settings_size = sizeof(struct server_location),
    .run = backup,
};
