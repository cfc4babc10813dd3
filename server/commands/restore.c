/* `berth-server restore`: makes a lab from a backup. It reads the file once to verify it and once
 * to load it, and then starts a new epoch (store/recovery.h). No server can start on a restore that
 * was cut off. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backup/backup_file.h"
#include "backup/pg_tool.h"
#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "commands/commands.h"
#include "commands/server.h"
#include "db/migrate.h"
#include "db/postgres.h"
#include "jobs/apply.h"
#include "store/access.h"
#include "store/audit.h"
#include "store/object_mark.h"
#include "store/objects.h"
#include "store/recovery.h"

struct restore {
    const struct server_location *location;
    int fd;
    struct backup_header header;
    struct object_store store;
    bool is_store_begun;
    struct texts other_ids; /* of the labs that the object store had before */
    const char *address;    /* the lab's address at the time of the backup */
    int64_t blocked_jobs, awaited_agents;
};

static int verify(struct arena *arena, const char *path, struct restore *restore, struct error *err)
{
    restore->fd = file_open(arena, path, O_RDONLY, 0, err);
    if (restore->fd < 0)
        return -1;
    if (lseek(restore->fd, 0, SEEK_SET) < 0)
        return fail(err, ERROR_INVALID, "%s is read twice, so it must be a file, not a pipe", path);
    if (backup_file_read(arena, restore->fd, &restore->header, NULL, -1, err) < 0
        || migrations_missing(restore->header.migrations, err) < 0)
        return fail_within(err, "cannot restore %s", path);
    return 0;
}

static bool is_backed_up(struct arena *arena, const struct restore *restore, const char *name)
{
    struct error ignored;
    struct bytes there;

    FOR_EACH (key, restore->header.keys)
        if (text_equal(key->name, name))
            return file_read(arena, path_join(arena, restore->location->dir, name), MIB, &there,
                             &ignored)
                       == 0
                   && there.size == key->contents.size
                   && memcmp(there.data, key->contents.data, there.size) == 0;
    return false;
}

static bool is_made_at_each_start(const char *name)
{
    return texts_have(TEXTS("server.key", "authority.crt"), name);
}

/* Refuses a folder that has a database, or another lab's keys. The backup's own keys may be there,
 * if only the database was lost or a restore was cut off. */
static int require_no_lab(struct arena *arena, const struct restore *restore, struct error *err)
{
    const char *dir = restore->location->dir;
    struct texts names;

    if (folder_list(arena, dir, &names, err) < 0)
        return -1;
    FOR_EACH (name, names)
        if (text_equal(*name, "postgres")
            || (backup_file_takes_key(*name) && !is_made_at_each_start(*name)
                && !is_backed_up(arena, restore, *name)))
            return fail(err, ERROR_CONFLICT,
                        "%s already holds a lab (it has %s), which is left as it is; move it "
                        "away, or give another --dir",
                        dir, *name);
    return 0;
}

/* Refuses another user's folder, since the server could not read the files that the restore puts
 * there. */
static int require_owner_of(const char *dir, struct error *err)
{
    struct stat folder;

    if (stat(dir, &folder) == 0 && folder.st_uid != geteuid())
        return fail(err, ERROR_FORBIDDEN,
                    "%s is another user's; restore as the user who runs the server", dir);
    return 0;
}

/* The restored lab gets a new id in the object store, so that the old server cannot erase or sweep
 * its objects. */
static int open_store(struct arena *arena, struct restore *restore, struct error *err)
{
    const struct server_location *location = restore->location;

    if (objects_open(arena, location->store, location->dir, &restore->store, err) < 0)
        return -1;
    restore->store.id = random_hex(arena, STORE_ID_LENGTH);
    return objects_other_ids(&restore->store, arena, &restore->other_ids, err);
}

static int begin_store(struct arena *arena, struct restore *restore, struct error *err)
{
    restore->is_store_begun = objects_mark_write(&restore->store, arena, 1, err) == 0;
    return restore->is_store_begun ? 0 : -1;
}

static int put_keys(struct arena *arena, const struct restore *restore, struct error *err)
{
    FOR_EACH (key, restore->header.keys)
        if (file_replace(arena, path_join(arena, restore->location->dir, key->name), key->contents,
                         0600, err)
            < 0)
            return -1;
    return 0;
}

static int begin(struct tx *tx, void *unused, struct error *err)
{
    return store_restoring_begin(tx, err);
}

static int load(struct arena *arena, const struct restore *restore,
                const struct server_location *into, struct error *err)
{
    struct error ignored; /* pg_restore's error would only be that its input ended */
    struct pg_tool tool;

    if (pg_tool_start_restore(arena, into->dir, into->database, &tool, err) < 0)
        return -1;
    int fed = backup_file_read(arena, restore->fd, &(struct backup_header){ 0 }, &restore->store,
                               tool.pipe, err);
    bool store_failed = fed < 0 && err->kind == ERROR_UNAVAILABLE;

    return pg_tool_finish(&tool, store_failed ? &ignored : err) < 0 ? -1 : fed;
}

static int finish(struct tx *tx, void *context, struct error *err)
{
    struct restore *restore = context;
    struct audit_entry entry = { .via = "server",
                                 .action = "restore",
                                 .target = clock_format(tx->arena, restore->header.made_ms) };
    struct recovery_view view;

    if (store_restoring_end(tx, err) < 0 || store_migrate(tx, err) < 0
        || store_mark_restart(tx, err) < 0 || store_objects_forget_temporary(tx, err) < 0
        || store_analyze(tx, err) < 0 || apply_restore(tx, restore->header.made_ms, err) < 0
        || store_setting_get(tx, SETTING_ADDRESS, &restore->address, err) < 0
        || store_audit_add(tx, &entry, err) < 0 || store_recovery_view(tx, &view, err) < 0)
        return -1;
    restore->blocked_jobs = view.held;
    restore->awaited_agents = (int64_t)view.agents.count;
    return 0;
}

/* The keys are written before the data. Otherwise a server that is started too early would make
 * keys of its own. */
static int restore_into(struct arena *arena, struct restore *restore,
                        const struct server_location *into, struct error *err)
{
    struct db *db;

    if (location_open(arena, into, &db, err) < 0 || db_transaction(db, arena, begin, NULL, err) < 0
        || put_keys(arena, restore, err) < 0 || begin_store(arena, restore, err) < 0
        || load(arena, restore, into, err) < 0)
        return -1;
    db_set_objects(db, &restore->store);
    return db_transaction(db, arena, finish, restore, err);
}

/* Restores into a new private database in the folder DRAFT. PostgreSQL has stopped when this
 * returns. */
static int make_private(struct arena *arena, struct restore *restore, const char *draft,
                        struct error *err)
{
    struct arena running = { 0 };
    struct postgres *postgres;
    bool failed = folder_make(arena, draft, 0700, err) < 0
                  || postgres_open(&running, draft, &postgres, err) < 0
                  || postgres_ensure(postgres, err) < 0
                  || restore_into(&running, restore, &(struct server_location){ draft }, err) < 0;

    restore->address = text_copy(arena, restore->address);
    arena_free(&running);
    return failed ? -1 : 0;
}

/* Removes the draft of a restore that was killed, and first stops any PostgreSQL that still runs on
 * it. */
static int discard(struct arena *arena, const char *draft, struct error *err)
{
    struct arena stopping = { 0 };
    struct postgres *postgres;

    if (file_exists(path_join(arena, draft, "postgres")))
        postgres_open(&stopping, draft, &postgres, err);
    arena_free(&stopping);
    return folder_remove(draft, err);
}

static int restore_privately(struct arena *arena, struct restore *restore, struct error *err)
{
    const char *dir = restore->location->dir, *draft = path_join(arena, dir, POSTGRES_DRAFT);
    struct error ignored;
    int result = discard(arena, draft, err) < 0 ? -1 : make_private(arena, restore, draft, err);

    if (result == 0
        && rename(path_join(arena, draft, "postgres"), path_join(arena, dir, "postgres")) < 0)
        result = fail_errno(err, "cannot move the database out of %s", draft);
    folder_sync(dir);
    folder_remove(draft, &ignored);
    if (result < 0) /* an empty draft keeps a server from making a new lab with these keys */
        folder_make(arena, draft, 0700, &ignored);
    return result;
}

static void print_next_steps(struct arena *arena, const struct restore *restore)
{
    log_line("Restored the lab as it was at %s, when its address was https://%s.",
             clock_format(arena, restore->header.made_ms), restore->address);
    log_line("See that the old server stays stopped, and start this one.");
    if (restore->awaited_agents > 0)
        log_line("It blocks %s, and waits to hear from %s; see `berth recovery`.",
                 text_counted(arena, restore->blocked_jobs, "job"),
                 text_counted(arena, restore->awaited_agents, "agent"));
    log_line(
        "Members and agents that were shut out since then can get in again: shut them out anew.");
    if (restore->other_ids.count > 0)
        log_line("Its objects are in %s. That store also has %s, which this lab does not use and "
                 "no purge erases; remove what no other lab needs.",
                 path_join(arena, restore->store.location, restore->store.id),
                 texts_join(arena, restore->other_ids, ", "));
}

static int report_failure(struct arena *arena, const struct restore *restore, struct error *err)
{
    if (restore->is_store_begun)
        log_line("What it wrote to %s is of no use, and can be removed.",
                 path_join(arena, restore->store.location, restore->store.id));
    return fail_within(err, "the lab is not restored");
}

static int restore(struct invocation *call, struct error *err)
{
    const struct server_location *location = call->settings;
    struct restore restore = { location };
    struct arena *arena = call->arena;

    if (require_dir(location->dir, err) < 0 || verify(arena, call->args.items[0], &restore, err) < 0
        || require_owner_of(location->dir, err) < 0 || open_store(arena, &restore, err) < 0
        || server_lock(arena, location->dir, err) < 0 || require_no_lab(arena, &restore, err) < 0)
        return -1;
    if ((location->database ? restore_into(arena, &restore, location, err)
                            : restore_privately(arena, &restore, err))
        < 0)
        return report_failure(arena, &restore, err);
    print_next_steps(arena, &restore);
    return 0;
}

const struct command restore_command = {
    .name = "restore",
    .arguments = "FILE",
    .summary = "Make a lab from a backup, in a folder that holds none",
    .details = "Unfinished jobs are then blocked until the agents have said what became of them.",
    .example = "berth-server restore /backups/berth.tar.zst --dir /var/lib/berth",
    .min_args = 1,
    .max_args = 1,
    .flags = location_and_store_flags,
    .settings_size = sizeof(struct server_location),
    .run = restore,
};
