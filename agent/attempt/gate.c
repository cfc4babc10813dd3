#include "attempt/gate.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "berth/os/file.h"

#define CLOSED "closed"
#define MARK "made"
#define LATEST_MS (200 * 365 * DAY_MS)

static const char *numbered(struct arena *arena, const char *folder, const char *name,
                            size_t number)
{
    return text_format(arena, "%s/%s.%zu", folder, name, number);
}

/* Opening a folder makes an NFS client forget that a file was not there. */
static bool refresh(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    return fd >= 0 && close(fd) == 0;
}

/* A record is a line of words, of which the first is a time. Without its line feed it is still
 * being written. Returns no words for a missing or incomplete record, and sets errno to EIO if the
 * disk has failed. */
static struct texts read_record(struct arena *arena, const char *path, int64_t *time_ms)
{
    struct texts none = { 0 };
    struct error ignored;
    struct bytes line;
    struct arena scratch = { 0 };
    int fd = file_open_plain(&scratch, path, &ignored);
    bool is_read = fd >= 0 && file_read_at(arena, fd, 0, KIB, &line, &ignored) == 0;
    bool disk_failed = !is_read && (errno == EIO || errno == ESTALE);
    int64_t at;

    arena_free(&scratch);
    errno = disk_failed ? EIO : 0;
    if (!is_read || line.size == 0 || line.data[line.size - 1] != '\n')
        return none;
    struct texts words = text_words(arena, line.data, BLANKS);

    if (words.count == 0 || !read_integer(words.items[0], &at) || at == 0 || at > LATEST_MS)
        return none;
    *time_ms = at;
    return words;
}

/* FIELDS are "MIB PERCENT SIBLINGS" of an exit record: the job's peak memory, how busy its CPUs
 * were, and which other tasks of its group it cancelled. */
static struct run_summary read_summary(const char **fields)
{
    struct run_summary summary = { 0 };
    int cancels = SIBLINGS_NONE;

    if (!read_integer(fields[0], &summary.peak_mem_mib)
        || !read_integer(fields[1], &summary.cpu_percent))
        summary.peak_mem_mib = 0;
    enum_from_name(siblings_names, fields[2], &cancels, &(struct error){ 0 });
    summary.cancels = cancels;
    return summary;
}

/* An exit record is "TIME STATUS SENT MIB PERCENT SIBLINGS END". The wrapper of an earlier release
 * writes only "TIME STATUS END". */
static void read_exit(struct arena *arena, const char *path, struct gate_run *gate_run)
{
    struct texts exit = read_record(arena, path, &gate_run->alive_ms);
    int64_t code;

    gate_run->unreadable = exit.count == 0 && errno == EIO;
    if ((exit.count == 3 || exit.count == 7) && read_integer(exit.items[1], &code)) {
        gate_run->exit_code = code & 0xff;
        gate_run->sent = text_equal(exit.items[2], "none")   ? SENT_NONE
                         : text_equal(exit.items[2], "some") ? SENT_SOME
                                                             : SENT_UNKNOWN;
        gate_run->end = read_integer(*LIST_LAST(exit), &code) && code <= END_CANCELLED
                            ? (enum run_end)code
                            : END_SIGNALLED;
        if (exit.count == 7)
            gate_run->summary = read_summary(exit.items + 3);
    }
}

static void read_records(struct arena *arena, const char *folder, size_t number,
                         struct gate_run *gate_run)
{
    struct texts start =
        read_record(arena, numbered(arena, folder, "start", number), &gate_run->started_ms);

    if (start.count > 1)
        gate_run->node = utf8_cut(arena, utf8_printable(arena, start.items[1]), LIMIT_NAME);
    read_exit(arena, numbered(arena, folder, "exit", number), gate_run);
    if (gate_run->exit_code == NONE)
        read_record(arena, numbered(arena, folder, "beat", number), &gate_run->alive_ms);
    gate_run->alive_ms = MAX(gate_run->alive_ms, gate_run->started_ms);
}

struct gate_run gate_read_seat(struct arena *arena, const char *seat_folder)
{
    struct gate_run gate_run = { .exit_code = NONE };

    refresh(seat_folder);
    read_exit(arena, path_join(arena, seat_folder, "end"), &gate_run);
    return gate_run;
}

/* TARGET is "run:ID:NONCE:RESTARTS:RANDOM". */
static struct gate_run read_link(struct arena *arena, const char *link, const char *target)
{
    struct texts parts = text_split(arena, target, ':');
    struct gate_run gate_run = { .exit_code = NONE };
    struct stat status;

    if (parts.count > 3 && read_integer(parts.items[3], &gate_run.restarts))
        gate_run.scheduler_id = utf8_printable(arena, parts.items[1]);
    /* The link's time stands for the run's start until the start record is there. On a full disk
     * that record may never come. */
    gate_run.started_ms =
        lstat(link, &status) == 0
            ? MAX(1, status.st_mtim.tv_sec * SECOND_MS + status.st_mtim.tv_nsec / 1000000)
            : clock_now();
    return gate_run;
}

static int read_links(struct arena *arena, const char *path, const char *folder, struct gate *gate,
                      struct error *err)
{
    for (size_t number = 0; !gate->closed; number++) {
        const char *link = numbered(arena, path, "gate", number);
        char target[200] = "";

        if (readlink(link, target, sizeof target - 1) < 0)
            return errno == ENOENT ? 0 : fail_errno(err, "cannot read %s", link);
        gate->closed = text_equal(target, CLOSED);
        if (!gate->closed) {
            LIST_ADD(arena, gate->runs, read_link(arena, link, target));
            read_records(arena, folder, number, LIST_LAST(gate->runs));
        }
    }
    return 0;
}

int gate_make(struct arena *arena, const char *path, struct error *err)
{
    if (folder_make(arena, path, 0700, err) < 0)
        return -1;
    return MIN(file_open(arena, path_join(arena, path, MARK), O_WRONLY | O_CREAT, 0600, err), 0);
}

bool gate_exists(struct arena *arena, const char *path)
{
    struct error ignored; /* a gate that cannot be checked counts as existing */

    return file_check(path_join(arena, path, MARK), &ignored) != 0
           || file_check(numbered(arena, path, "gate", 0), &ignored) != 0;
}

int gate_read(struct arena *arena, const char *path, const char *folder, struct gate *gate,
              struct error *err)
{
    *gate = (struct gate){ 0 };
    if (!refresh(path)) {
        gate->purged = errno == ENOENT;
        return gate->purged ? 0 : fail_errno(err, "cannot read %s", path);
    }
    refresh(folder);
    gate->unstaged = file_check(path_join(arena, folder, "wrapper.sh"), err) == 0;
    if (read_record(arena, path_join(arena, folder, "arrived"), &gate->arrived_ms).count > 0)
        read_record(arena, path_join(arena, folder, "left"), &gate->left_ms);
    if (read_links(arena, path, folder, gate, err) < 0)
        return -1;
    /* Check for the file `made` last, and even for a closed gate: a purge may have just removed
     * gate.0. */
    int marked = gate->runs.count > 0 ? 1 : file_check(path_join(arena, path, MARK), err);

    gate->purged = marked == 0;
    return MIN(marked, 0);
}

int gate_close(struct arena *arena, const char *path, const struct gate *gate, struct error *err)
{
    const char *link = numbered(arena, path, "gate", gate->runs.count);

    if (symlink(CLOSED, link) < 0 && errno != EEXIST)
        return fail_errno(err, "cannot make %s", link);
    return 0;
}

int64_t gate_closed_at(struct arena *arena, const char *path)
{
    struct error ignored;
    struct stat status;
    struct gate gate;

    return gate_read(arena, path, path, &gate, &ignored) == 0 && gate.closed
                   && lstat(numbered(arena, path, "gate", gate.runs.count), &status) == 0
               ? MAX(1, status.st_mtime * SECOND_MS)
               : 0;
}

int gate_mark_stop(struct arena *arena, const char *path, struct error *err)
{
    return MIN(file_open(arena, path_join(arena, path, "stop"), O_WRONLY | O_CREAT, 0600, err), 0);
}

bool gate_has_stop(struct arena *arena, const char *path)
{
    return file_exists(path_join(arena, path, "stop"));
}
