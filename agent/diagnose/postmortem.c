#include "diagnose/postmortem.h"

#include <sys/stat.h>

#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "berth/os/secret_mask.h"
#include "diagnose/diagnosis.h"

#define HEAD_SIZE (64 * KIB)
#define TAIL_SIZE (256 * KIB)

/* After a requeue, the wrapper writes down how much of the log is from earlier runs. */
static int64_t start_of_run(struct arena *arena, const char *folder)
{
    struct error ignored;
    struct bytes line;
    int fd = file_open_plain(arena, path_join(arena, folder, "logged"), &ignored);
    int64_t offset;

    if (fd < 0 || file_read_at(arena, fd, 0, KIB, &line, &ignored) < 0)
        return 0;
    return read_integer(text_trim(arena, line.data), &offset) ? offset : 0;
}

static struct excerpt read_excerpt(struct arena *arena, const char *folder)
{
    struct excerpt log = { 0 };
    struct secret_mask mask = { 0 };
    struct error ignored;
    struct stat status;
    int fd = file_open_plain(arena, path_join(arena, folder, "log"), &ignored);

    if (fd < 0 || fstat(fd, &status) < 0 || secret_mask_load(arena, folder, &mask, &ignored) < 0)
        return log;
    int64_t start = start_of_run(arena, folder), tail = MAX(start, status.st_size - TAIL_SIZE);

    if (secret_mask_read(arena, &mask, fd, start, MIN(HEAD_SIZE, tail - start), false, &log.head,
                         &ignored)
            < 0
        || secret_mask_read(arena, &mask, fd, tail, TAIL_SIZE, false, &log.tail, &ignored) < 0)
        return (struct excerpt){ 0 };
    return log;
}

/* Looks for the job's own errors only if the outcome is OUTCOME_FAILED, there is no cause yet, and
 * OWN_LOG is set. Otherwise it looks only for a kill by the scheduler: without an exit status
 * nothing says that the job's errors ended it, and a pack's log has the errors of its first task
 * only. A job that succeeded is not diagnosed, since many patterns appear in such logs too. */
static void diagnose_run(struct arena *arena, const char *folder, enum outcome outcome,
                         bool own_log, const char **cause, const char **detail)
{
    if (outcome != OUTCOME_FAILED && outcome != OUTCOME_TIMEOUT && outcome != OUTCOME_LOST)
        return;
    struct excerpt log = read_excerpt(arena, folder);
    struct diagnosis found = !*cause && outcome == OUTCOME_FAILED && own_log
                                 ? diagnose(arena, log)
                                 : diagnose_kill(arena, *cause, log);

    *cause = found.cause;
    *detail = found.detail;
}

/* A job that failed through a child has neither an exit code nor a cause, and its own log does not
 * say why. */
void postmortem_of_attempt(struct arena *arena, const char *folder, struct report *report)
{
    bool through_child = report->children.count > 0 && report->exit_code == NONE && !report->cause;

    if (report->runs.count > 0 && !through_child)
        diagnose_run(arena, folder, report->outcome, report->seats.count == 0, &report->cause,
                     &report->detail);
}

void postmortem_of_seat(struct arena *arena, const char *seat_folder, struct seat_report *seat)
{
    if (seat->exit_code != NONE)
        diagnose_run(arena, seat_folder, seat->outcome, true, &seat->cause, &seat->detail);
}
