#include "db/postgres.h"

#include <fcntl.h>
#include <glob.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/process.h"
#include "db/pool.h"

/* PostgreSQL gets its folder as an open descriptor, and knows it by this path. That keeps the
 * socket's path within 107 bytes, and lets an unprivileged PostgreSQL work below a folder such as
 * /root that it could not walk through. */
#define DATA "/proc/self/fd/3"
_Static_assert(PROCESS_KEPT_FD == 3, "DATA names the kept descriptor");

#define PORT "5432" /* only a part of the socket's name; stated so that PGPORT cannot change it */
#define ACCOUNT " port=" PORT " user=berth dbname=postgres"
#define ANY_VERSION "[1-9][0-9]" /* a glob; the newest match is taken */
#define PID_FILE "postmaster.pid"
#define SHUTDOWN_MS (15 * SECOND_MS)
#define TIMEOUT_MS (120 * SECOND_MS)
#define POLL_MS 10

struct postgres {
    const char *data, *url;
    struct process process;
    pid_t child; /* 0 unless this process started PostgreSQL */
};

static int url_of(struct arena *arena, const char *data, int *fd, const char **url,
                  struct error *err)
{
    *fd = file_open(arena, data, O_RDONLY | O_DIRECTORY, 0, err);
    *url = text_format(arena, "host=/proc/self/fd/%d" ACCOUNT, *fd);
    return MIN(*fd, 0);
}

int postgres_url(struct arena *arena, const char *dir, const char **url, struct error *err)
{
    int fd;

    return url_of(arena, path_join(arena, dir, "postgres"), &fd, url, err);
}

/* The program prints "postgres (PostgreSQL) 15.4". */
static bool has_version(struct arena *arena, const char *program, const char *version)
{
    struct process ask = { TEXTS(program, "--version"), .folder = "/" };
    struct process_result result;
    struct error ignored;

    return process_run(arena, &ask, TIMEOUT_MS, &result, &ignored) == 0
           && strstr(result.out, text_format(arena, "(PostgreSQL) %s.", version));
}

/* Distributions keep these programs off the PATH, in a folder for each major version. */
static int find_program(struct arena *arena, const char *version, const char *name,
                        const char **path, struct error *err)
{
    struct texts patterns = TEXTS("/usr/lib/postgresql/", "/usr/pgsql-");

    *path = NULL;
    FOR_EACH (prefix, patterns) {
        glob_t found = { 0 };

        if (!*path
            && glob(text_format(arena, "%s%s/bin/%s", *prefix, version, name), 0, NULL, &found)
                   == 0)
            *path = text_copy(arena, found.gl_pathv[found.gl_pathc - 1]);
        globfree(&found);
    }
    if (*path)
        return 0;
    *path = file_find_program(arena, name);
    if (!text_equal(version, ANY_VERSION) && !(*path && has_version(arena, *path, version)))
        return fail(
            err, ERROR_NOT_FOUND,
            "the lab's data is of PostgreSQL %s, which no other version can read, and its %s is "
            "not installed; install that version (Debian: apt install postgresql-%s, from "
            "apt.postgresql.org if your release lacks it). To move to a newer one, then run "
            "`berth-server backup`, and `berth-server restore` into an empty folder",
            version, name, version);
    if (!*path)
        return fail(
            err, ERROR_NOT_FOUND,
            "cannot find PostgreSQL's %s; install PostgreSQL 13 or later (Debian: apt install "
            "postgresql)%s",
            name, text_after(name, "pg_") ? "" : ", or give --database");
    return 0;
}

/* PostgreSQL refuses to run as root. */
static int choose_owner(const char *draft, struct process *process, struct error *err)
{
    const struct passwd *user = getpwnam("postgres");

    if (geteuid() != 0)
        return 0;
    user = user ? user : getpwnam("nobody");
    if (!user)
        return fail(err, ERROR_NOT_FOUND,
                    "there is no user postgres or nobody to run PostgreSQL as");
    process->uid = user->pw_uid;
    process->gid = user->pw_gid;
    return chown(draft, user->pw_uid, user->pw_gid) < 0
               ? fail_errno(err, "cannot hand over %s", draft)
               : 0;
}

/* Runs initdb in DATA.new and then renames that folder, so that a half-made database is never taken
 * for a complete one. */
static int create(struct arena *arena, const char *data, struct error *err)
{
    const char *draft = text_format(arena, "%s.new", data);
    struct process initdb = {
        .argv = TEXTS("initdb", "-D", DATA, "-U", "berth", "-A", "trust", "-E", "UTF8",
                      "--locale=C.UTF-8"),
        .environment = TEXTS("PATH=/usr/bin:/bin"),
        .folder = "/",
        .dies_with_parent = true,
    };
    struct process_result result;

    if (find_program(arena, ANY_VERSION, "initdb", &initdb.argv.items[0], err) < 0
        || folder_remove(draft, err) < 0 || folder_make(arena, draft, 0700, err) < 0
        || choose_owner(draft, &initdb, err) < 0)
        return -1;
    initdb.kept_fd = file_open(arena, draft, O_RDONLY | O_DIRECTORY, 0, err);
    if (initdb.kept_fd < 0 || process_run(arena, &initdb, TIMEOUT_MS, &result, err) < 0)
        return -1;
    if (result.status != 0)
        return fail(err, ERROR_INTERNAL, "cannot make the database in %s: %s", draft,
                    result.errors);
    return rename(draft, data) < 0 ? fail_errno(err, "cannot rename %s", draft) : 0;
}

/* Sends PostgreSQL the signal; with ONLY_IF_STOPPING, only if it is shutting down. Returns whether
 * it did. Unless PostgreSQL answers, its pid file is stale and the pid may be another process's. */
static bool send_signal(const struct postgres *postgres, int signal, bool only_if_stopping)
{
    struct arena arena = { 0 };
    const char *path = path_join(&arena, postgres->data, PID_FILE);
    struct error ignored;
    struct bytes lines;
    int64_t pid;
    bool is_sent = db_ping(postgres->url) != DB_SILENT
                   && file_read(&arena, path, KIB, &lines, &ignored) == 0
                   && (!only_if_stopping || strstr(lines.data, "\nstopping"))
                   && read_integer(text_until(&arena, lines.data, "\n"), &pid) && pid > 1
                   && kill((pid_t)pid, signal) == 0;

    arena_free(&arena);
    return is_sent;
}

/* PostgreSQL 15 can hang for ever if it is told to stop while it recovers from a crash. SIGQUIT
 * ends it at once, and loses no commit. BEGAN is when the wait for it began. */
static void end_if_stuck(const struct postgres *postgres, int64_t began)
{
    if (clock_steady() - began > SHUTDOWN_MS)
        send_signal(postgres, SIGQUIT, true);
}

static void stop(void *object)
{
    struct postgres *postgres = object;
    struct arena arena = { 0 };
    const char *path = path_join(&arena, postgres->data, PID_FILE);
    int64_t began = clock_steady();

    if (send_signal(postgres, SIGINT, false))
        for (; file_exists(path) && clock_steady() < began + TIMEOUT_MS; clock_sleep(POLL_MS))
            end_if_stuck(postgres, began);
    arena_free(&arena);
}

static int read_version(struct arena *arena, const char *data, const char **version,
                        struct error *err)
{
    if (file_read_text(arena, path_join(arena, data, "PG_VERSION"), KIB, version, err) < 0)
        return -1;
    *version = text_trim(arena, *version);
    return 0;
}

int postgres_client(struct arena *arena, const char *dir, const char *url, const char *name,
                    struct process *client, struct error *err)
{
    const char *version = ANY_VERSION, *program;

    *client = (struct process){ .dies_with_parent = true };
    if (url) {
        client->environment = process_environment(arena); /* as for libpq in this process */
    } else {
        url = "host=/proc/self/cwd" ACCOUNT;
        client->folder = path_join(arena, dir, "postgres");
        if (read_version(arena, client->folder, &version, err) < 0)
            return -1;
    }
    if (find_program(arena, version, name, &program, err) < 0)
        return -1;
    texts_add_all(arena, &client->argv, TEXTS(program, "--no-password", "--dbname", url));
    return 0;
}

int postgres_require_whole(struct arena *arena, const char *dir, struct error *err)
{
    if (file_check(path_join(arena, dir, POSTGRES_DRAFT), err) != 0
        && !file_exists(path_join(arena, dir, "postgres")))
        return fail(
            err, ERROR_CONFLICT,
            "a restore into %s was cut off; run it again, or for a new lab empty that folder", dir);
    return 0;
}

int postgres_open(struct arena *arena, const char *dir, struct postgres **opened, struct error *err)
{
    struct postgres *postgres = *opened = arena_alloc(arena, sizeof *postgres);
    struct process *process = &postgres->process;
    const char *version, *program;
    struct stat folder;

    postgres->data = path_join(arena, dir, "postgres");
    if ((file_check(postgres->data, err) == 0 && create(arena, postgres->data, err) < 0)
        || read_version(arena, postgres->data, &version, err) < 0
        || find_program(arena, version, "postgres", &program, err) < 0
        || url_of(arena, postgres->data, &process->kept_fd, &postgres->url, err) < 0)
        return -1;
    if (geteuid() == 0 && fstat(process->kept_fd, &folder) == 0) {
        process->uid = folder.st_uid;
        process->gid = folder.st_gid;
    }
    texts_add_all(arena, &process->argv,
                  TEXTS(program, "-D", DATA, "-k", DATA, "-p", PORT, "-c",
                        "listen_addresses=", "-c", "jit=off"));
    process->folder = "/";
    process->log = path_join(arena, dir, "postgres.log");
    arena_defer(arena, stop, postgres);
    return 0;
}

static void reap(struct postgres *postgres)
{
    int status;

    if (postgres->child && process_ended(postgres->child, &status))
        postgres->child = 0;
}

/* After a crash PostgreSQL's workers take a little while to exit, and until then a new PostgreSQL
 * refuses to start. */
#define MOST_STARTS 5

int postgres_ensure(struct postgres *postgres, struct error *err)
{
    int64_t began = clock_steady(), deadline = began + TIMEOUT_MS;
    int starts = 0;

    log_rotate(postgres->process.log);

    for (enum ping_result ping; (ping = db_ping(postgres->url)) != DB_READY; clock_sleep(POLL_MS)) {
        end_if_stuck(postgres, began);
        reap(postgres);
        bool is_down = ping == DB_SILENT && !postgres->child;

        if (clock_steady() > deadline || (is_down && starts == MOST_STARTS))
            return fail(err, ERROR_UNAVAILABLE, "PostgreSQL does not start; see %s",
                        postgres->process.log);
        if (is_down) {
            struct arena arena = { 0 };

            clock_sleep(starts++ * SECOND_MS / 2);
            pid_t pid = process_start(&arena, &postgres->process, err);

            arena_free(&arena);
            if (pid < 0)
                return -1;
            postgres->child = pid;
        }
    }
    return 0;
}
