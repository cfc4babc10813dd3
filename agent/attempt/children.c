#include "attempt/children.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"

#define FILE_NAME "children"
#define LARGEST_FILE (2 * MIB)
#define MISSES_UNTIL_LOST 3

/* TORQUE lists a job that has run for some minutes after its end. A job that vanishes sooner than
 * this was dropped for a failed dependency. */
#define SURELY_KEPT_MS (120 * SECOND_MS)

static const char *const obstacle_names[] = { "none", "dependency", "request", NULL };

#define RECORD struct direct_job
static const struct schema job_schema =
    SCHEMA(FIELD(id), FIELD(name), FIELD(is_range), ENUM_FIELD(state, job_state_names),
           ENUM_FIELD(obstacle, obstacle_names), FIELD(may_be_dropped), MAYBE_FIELD(exit_code),
           FIELD(submitted_at), FIELD(started_at));
#undef RECORD

#define RECORD struct known_child
static const struct schema known_child_schema =
    SCHEMA(RECORD_FIELD(job, job_schema), FIELD(seat), FIELD(misses));
#undef RECORD

#define RECORD struct own_end
static const struct schema own_end_schema =
    SCHEMA(ENUM_FIELD(outcome, outcome_names), FIELD(reason), FIELD(cause), MAYBE_FIELD(exit_code));
#undef RECORD

#define RECORD struct known_children
static const struct schema known_children_schema =
    SCHEMA(LIST_FIELD(list, known_child_schema), FIELD(listed_at), FIELD(complete_at),
           RECORD_FIELD(own_end, own_end_schema));
#undef RECORD

/* Which jobs are children. */

static const char *real_or_same(struct arena *arena, const char *path)
{
    return text_or(path_real(arena, path), path);
}

struct child_filter children_filter(struct arena *arena, const struct order *order,
                                    const char *folder, const struct gate *gate)
{
    const struct gate_run *first = gate->runs.count > 0 ? gate->runs.items : NULL;
    struct child_filter filter = { .own_id = first ? first->scheduler_id : NULL };
    const char *real = real_or_same(arena, folder);

    for (int64_t seat = 0; seat < MIN(MAX(1, order->pack), LIMIT_PACK); seat++) {
        const char *named = path_join(arena, batch_seat(arena, folder, seat), "work");
        const char *copy = path_join(arena, batch_seat(arena, real, seat), "work");
        const char *target = text_or(path_real(arena, named), copy);

        /* A `work` that is a link may lead to a folder of the user's own, which is skipped. Or it
         * leads to an earlier run's copy, where jobs that were sent before this run and have ended
         * do not count. */
        if (!text_equal(target, copy)) {
            if (!order->pinned_folder || order->in_place)
                continue;
            filter.since = first ? first->started_ms / SECOND_MS * SECOND_MS : 0;
        }
        LIST_ADD(arena, filter.folders, { seat, target });
        if (!text_equal(named, target))
            LIST_ADD(arena, filter.folders, { seat, named });
    }
    return filter;
}

/* Whether two ids are equal up to the first character that is in STOPS. The rest is ignored, since
 * PBS may spell the server after a job's number in several ways. */
static bool starts_alike(const char *id, const char *other, const char *stops)
{
    size_t length = strcspn(id, stops);

    return length == strcspn(other, stops) && strncmp(id, other, length) == 0;
}

int64_t children_seat_of(const struct child_filter *filter, const struct direct_job *job)
{
    FOR_EACH (folder, filter->folders) {
        const char *rest = text_after(text_or(job->folder, ""), folder->path);

        if (rest && (!*rest || *rest == '/'))
            return filter->own_id && starts_alike(job->id, filter->own_id, ".") ? NONE
                                                                                : folder->seat;
    }
    return NONE;
}

/* What the listings have shown. */

const struct known_child *children_find(const struct known_children *children, const char *id)
{
    FOR_EACH (child, children->list)
        if (text_equal(child->job.id, id))
            return child;
    return NULL;
}

/* The unfinished range of array tasks, such as "14_[2-5]" or "33[].n060", that ID belongs to. */
static const struct known_child *find_range(const struct known_children *children, const char *id)
{
    FOR_EACH (child, children->list)
        if (child->job.is_range && !job_state_is_final(child->job.state)
            && starts_alike(child->job.id, id, "_[."))
            return child;
    return NULL;
}

/* Returns JOB, corrected by what earlier listings showed of it (KNOWN) or of its RANGE of tasks.
 * Once an array has ended, PBS Pro shows the array's status for tasks that had ended before. And
 * Slurm forgets why a cancelled job had not started. */
static struct direct_job update(const struct known_child *known, const struct known_child *range,
                                struct direct_job job)
{
    const struct known_child *before = known ? known : range;

    if (known && job_state_is_final(known->job.state) && known->misses == 0
        && job_state_is_final(job.state))
        return known->job;
    if (before && job.state == JOB_CANCELLED && !job.started_at && !job.obstacle)
        job.obstacle = before->job.obstacle;
    return job;
}

static void count_miss(struct known_child *child, const struct known_children *before,
                       const struct listing *listing)
{
    struct direct_job *job = &child->job;

    if (child->misses++ == 0 && job->may_be_dropped
        && listing->began_at - before->listed_at < SURELY_KEPT_MS)
        job->obstacle = OBSTACLE_DEPENDENCY;
    if (child->misses >= MISSES_UNTIL_LOST)
        job->state = job->obstacle ? JOB_CANCELLED : JOB_LOST;
}

/* Which children to keep if there are too many; lower ranks first. The job's outcome needs one
 * child of each kind (seat, state, failed dependency), and then the unfinished children, to see how
 * they end. */
static int rank_of(const struct known_child *child, bool is_first_of_kind)
{
    if (is_first_of_kind)
        return 0;
    return !job_state_is_final(child->job.state) ? 1 : child->job.state != JOB_SUCCEEDED ? 2 : 3;
}

static void trim(struct arena *arena, struct known_children *children)
{
    enum {
        RANKS = 4
    };
    bool has_kind[LIMIT_PACK][JOB_LOST + 1][2] = { 0 };
    int *ranks = arena_alloc(arena, (children->list.count + 1) * sizeof *ranks);
    size_t room[RANKS] = { 0 }, left = LIMIT_PAGE, kept = 0;

    FOR_EACH (child, children->list) {
        bool *has =
            &has_kind[child->seat][child->job.state][child->job.obstacle == OBSTACLE_DEPENDENCY];
        int rank = ranks[child - children->list.items] = rank_of(child, !*has);

        room[rank]++;
        *has = true;
    }
    for (int rank = 0; rank < RANKS; rank++) {
        room[rank] = MIN(room[rank], left);
        left -= room[rank];
    }
    for (size_t i = 0; i < children->list.count; i++) {
        if (room[ranks[i]] > 0) {
            room[ranks[i]]--;
            children->list.items[kept++] = children->list.items[i];
        }
    }
    children->list.count = kept;
}

bool children_merge(struct arena *arena, struct known_children *children,
                    const struct child_filter *filter, const struct listing *listing)
{
    const struct known_children before = *children;
    struct known_children next = { .listed_at = listing->began_at,
                                   .complete_at = listing->began_at,
                                   .own_end = before.own_end },
                          added = { 0 };

    if (listing->began_at == before.listed_at)
        return false;
    struct known_child *old =
        arena_copy(arena, before.list.items, before.list.count * sizeof *before.list.items);
    bool *is_listed = arena_alloc(arena, before.list.count + 1);
    bool *is_replaced = arena_alloc(arena, before.list.count + 1);

    FOR_EACH (job, listing->direct.jobs) {
        int64_t seat = children_seat_of(filter, job);

        if (seat == NONE)
            continue;
        const struct known_child *known = children_find(&before, job->id);
        const struct known_child *range = find_range(&before, job->id);
        struct known_child child = { update(known, range, *job), seat };

        if (range)
            is_replaced[range - before.list.items] = true;
        if (known) {
            is_listed[known - before.list.items] = true;
            old[known - before.list.items] = child;
        } else if (!job_state_is_final(job->state) || job->submitted_at >= filter->since) {
            LIST_ADD(arena, added.list, child);
        }
    }
    for (size_t i = 0; i < before.list.count; i++) {
        if (!is_listed[i] && is_replaced[i])
            continue;
        if (!is_listed[i] && !job_state_is_final(old[i].job.state)) {
            next.complete_at = before.complete_at;
            if (!listing->is_partial)
                count_miss(&old[i], &before, listing);
        }
        LIST_ADD(arena, next.list, old[i]);
    }
    FOR_EACH (child, added.list)
        LIST_ADD(arena, next.list, *child);
    trim(arena, &next);
    *children = next;
    return next.list.count > 0;
}

/* The file. */

static bool is_text(const char *text, size_t limit)
{
    return !text || (strlen(text) <= limit && utf8_is_plain(text));
}

static bool is_exit_code(int64_t code)
{
    return code == NONE || (code >= 0 && code <= 255);
}

static bool is_valid(const struct known_children *children)
{
    const struct own_end *end = &children->own_end;

    FOR_EACH (child, children->list)
        if (!child->job.id || !is_text(child->job.id, LIMIT_JOB_NAME)
            || !is_text(child->job.name, LIMIT_JOB_NAME) || !is_exit_code(child->job.exit_code)
            || child->seat < 0 || child->seat >= LIMIT_PACK || child->misses < 0
            || child->misses > MISSES_UNTIL_LOST)
            return false;
    return children->list.count <= LIMIT_PAGE && children->listed_at >= 0
           && children->complete_at >= 0 && !outcome_never_ran(end->outcome)
           && is_text(end->reason, LIMIT_REASON) && is_text(end->cause, LIMIT_NAME)
           && is_exit_code(end->exit_code);
}

struct known_children children_parse(struct arena *arena, struct bytes text)
{
    struct known_children children;
    struct error ignored;

    return record_read(arena, &known_children_schema, text, &children, &ignored) == 0
                   && is_valid(&children)
               ? children
               : (struct known_children){ 0 };
}

int children_load(struct arena *arena, const char *folder, struct known_children *children,
                  struct error *err)
{
    const char *path = path_join(arena, folder, FILE_NAME);
    struct stat status;
    struct bytes text;

    *children = (struct known_children){ 0 };
    errno = 0;
    int fd = file_open_plain(arena, path, err);

    if (fd < 0)
        return errno == EIO || errno == ESTALE ? -1 : 0;
    if (fstat(fd, &status) < 0
        || file_read_at(arena, fd, 0, MIN(status.st_size, LARGEST_FILE), &text, err) < 0)
        return fail_errno(err, "cannot read %s", path);
    *children = children_parse(arena, text);
    return 0;
}

int children_save(struct arena *arena, const char *folder, const struct known_children *children,
                  struct error *err)
{
    const char *text = record_write(arena, &known_children_schema, children);

    return file_replace(arena, path_join(arena, folder, FILE_NAME), bytes_of(text), 0600, err);
}
