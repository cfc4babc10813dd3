#include "jobs/links.h"

#include <inttypes.h>

#include "berth/base/clock.h"
#include "berth/base/patterns.h"
#include "jobs/apply.h"

/* A singleton also takes the files of a job of its name that ended this recently. Singletons that
 * are submitted in a loop then continue each other, even if one ends before the next is
 * submitted. */
#define JUST_ENDED_MS (60 * SECOND_MS)

struct takes {
    LIST_OF(struct take);
};

static void add_each(struct arena *arena, struct job_links *links, struct texts ids,
                     struct job_link like)
{
    struct error ignored;

    FOR_EACH (id, ids) {
        parse_reference(arena, *id, &like.id, &ignored);
        LIST_ADD(arena, *links, like);
    }
}

void links_add(struct arena *arena, struct job_links *links, const struct policy *policy)
{
    if (policy->from)
        LIST_ADD(arena, *links, { { policy->from }, MUST_SUCCEED, true });
    if (policy->continues)
        LIST_ADD(arena, *links, { { policy->continues }, MUST_END, true });
    add_each(arena, links, policy->after, (struct job_link){ .condition = MUST_SUCCEED });
    add_each(arena, links, policy->after_any, (struct job_link){ .condition = MUST_END });
    add_each(arena, links, policy->after_fail, (struct job_link){ .condition = MUST_FAIL });
    add_each(arena, links, policy->files_of, (struct job_link){ .condition = MUST_END, true });
}

static struct takes takes_of(struct arena *arena, const struct policy *policy)
{
    struct takes takes = { 0 };
    struct error ignored;

    FOR_EACH (text, policy->takes)
        parse_take(arena, *text, list_append(arena, &takes, NULL, sizeof(struct take)), &ignored);
    return takes;
}

static bool is_same(struct reference a, struct reference b)
{
    return a.job == b.job && a.group == b.group;
}

const char *reference_name(struct arena *arena, struct reference id)
{
    return text_format(arena, "%s%s", id.group ? "" : "job ", reference_text(arena, id));
}

/* Returns whether --take allows any files of the job ID, and adds the PATTERNS that it names for
 * that job. */
static bool choose_files(struct arena *arena, const struct spec *spec, struct takes takes,
                         struct reference id, struct texts *patterns)
{
    FOR_EACH (take, takes) {
        if (!take->pattern && (is_same(take->of, id) || is_same(take->of, (struct reference){ 0 })))
            return false;
        if (is_same(take->of, id))
            LIST_ADD(arena, *patterns, pattern_from_start(arena, spec->start, take->pattern));
    }
    return true;
}

static int check_takes(struct arena *arena, struct takes takes, struct job_links links,
                       struct error *err)
{
    FOR_EACH (take, takes) {
        bool is_named = !take->pattern;

        FOR_EACH (link, links)
            is_named |= is_same(link->id, take->of);
        if (!is_named)
            return fail(err, ERROR_REFUSED,
                        "--take names %s, which it does not come after; add that to --after",
                        reference_name(arena, take->of));
    }
    return 0;
}

struct link_context {
    struct tx *tx;
    int64_t user_id, own;
    struct spec *spec;
    struct takes takes;
};

/* Fills FOUND with the jobs that the link refers to. Returns 1 if the new job takes their files. */
static int find(const struct link_context *context, const struct job_link *link, bool each_task,
                struct predecessors *found, struct error *err)
{
    struct arena *arena = context->tx->arena;
    const struct policy *policy = &context->spec->policy;
    struct texts patterns = { 0 };
    bool takes_files = choose_files(arena, context->spec, context->takes, link->id, &patterns)
                       || (policy->from && link->id.job == policy->from);

    if (store_predecessors(context->tx, link->id, each_task, found, err) < 0)
        return err->kind == ERROR_NOT_FOUND
                   ? fail(err, ERROR_REFUSED, "%s: %s", link->is_for_files ? "--from" : "--after",
                          err->text)
                   : -1;
    const struct predecessor *first = found->items;

    if (context->own && first->lead_id >= context->own)
        return fail(err, ERROR_REFUSED, "a job can only come after older ones, and %s is not",
                    reference_name(arena, link->id));
    if (takes_files && first->user_id != context->user_id
        && (link->is_for_files || patterns.count > 0))
        return fail(err, ERROR_FORBIDDEN,
                    "%s is %s's, and files follow only your own jobs; bring them here with "
                    "`berth get`, and leave it out with --take none",
                    reference_name(arena, link->id), first->user);
    if (!takes_files || first->user_id != context->user_id)
        return 0;
    FOR_EACH (each, *found) {
        each->patterns = patterns;
        each->continues = link->id.job && link->id.job == policy->continues;
    }
    context->spec->private |= first->private;
    return 1;
}

static void add_all(struct arena *arena, struct predecessors *all, struct predecessors more)
{
    FOR_EACH (each, more)
        LIST_ADD(arena, *all, *each);
}

int links_plan(struct tx *tx, int64_t user_id, int64_t own, struct spec *spec,
               struct link_plan *plan, struct error *err)
{
    struct arena *arena = tx->arena;
    struct link_context context = { tx, user_id, own, spec, takes_of(arena, &spec->policy) };
    struct job_links links = { 0 }, by_index = { 0 };

    *plan = (struct link_plan){ 0 };
    links_add(arena, &links, &spec->policy);
    add_each(arena, &by_index, spec->policy.after_each,
             (struct job_link){ .condition = MUST_SUCCEED });
    if (by_index.count > 0 && !tasks_make_group(&spec->tasks))
        return fail(err, ERROR_INVALID,
                    "only the tasks of an array can each come after a task; use afterok");

    /* Without the lock, a job of the same name that is being submitted right now could be
     * missed. */
    if (spec->policy.singleton
        && (db_lock(tx, err) < 0
            || store_same_name_jobs(tx, user_id, spec->name, own ? own : INT64_MAX, JUST_ENDED_MS,
                                    &plan->same_name_jobs, err)
                   < 0))
        return -1;
    FOR_EACH (id, plan->same_name_jobs)
        LIST_ADD(arena, links, { *id, MUST_END });
    FOR_EACH (link, links) {
        struct predecessors found;
        int takes_files = find(&context, link, false, &found, err);

        if (takes_files < 0)
            return -1;
        if (takes_files)
            add_all(arena, &plan->predecessors, found);
    }
    FOR_EACH (link, by_index) {
        struct counterpart other = { link->id };
        int takes_files = find(&context, link, false, &other.whole, err);

        if (takes_files < 0 || find(&context, link, true, &other.tasks, err) < 0)
            return -1;
        other.gives_files = takes_files;
        LIST_ADD(arena, plan->counterparts, other);
        LIST_ADD(arena, links, *link);
    }
    return check_takes(arena, context.takes, links, err);
}

/* The task with that label, or NULL. Both groups usually list their tasks in the same order, so the
 * search begins at START, the new task's own position. */
static struct predecessor *with_label(struct predecessors tasks, size_t start, const char *label)
{
    for (size_t i = 0; i < tasks.count; i++)
        if (text_equal(tasks.items[(start + i) % tasks.count].label, label))
            return &tasks.items[(start + i) % tasks.count];
    return NULL;
}

/* Stores the links of one task. BEFORE is the task that it continues in a chain, or 0. BEFORE has
 * already taken the files of the whole group's predecessors, so this task does not take them
 * again. */
static int link_task(struct tx *tx, const struct link_plan *plan, int64_t id, size_t position,
                     const char *label, int64_t before, struct error *err)
{
    struct arena *arena = tx->arena;
    struct policy own = { .continues = before };
    struct predecessors predecessors = { 0 };
    int64_t awaits = before;

    if (before)
        LIST_ADD(arena, predecessors, { before, before, .continues = true });
    else
        add_all(arena, &predecessors, plan->predecessors);
    FOR_EACH (other, plan->counterparts) {
        struct predecessor *task = with_label(other->tasks, position, label);

        if (!task) /* a sweep's label is the index and then its values */
            task = with_label(other->tasks, 0, text_until(arena, label, " "));

        LIST_ADD(arena, own.after,
                 reference_text(arena, task ? (struct reference){ task->task_id } : other->id));
        if (other->gives_files)
            add_all(arena, &predecessors, task ? (struct predecessors){ task, 1 } : other->whole);
        awaits = awaits || !task ? awaits : task->task_id;
    }
    return apply_task_links(tx, id, &own, awaits, err) < 0
               ? -1
               : store_follows_add(tx, id, predecessors, err);
}

/* With --sweep, each combination of values has its own chain of tasks. */
int links_store(struct tx *tx, const struct spec *spec, const struct link_plan *plan,
                const struct created_jobs *made, struct error *err)
{
    struct series series;

    if (!made->group_id || (!spec->tasks.chain && plan->counterparts.count == 0))
        return store_follows_add(tx, made->ids.items[0], plan->predecessors, err);
    if (series_read(tx->arena, spec, &series, err) < 0)
        return -1;
    int64_t chains = series.count / (int64_t)MAX(1, series.array.count);
    int64_t *last = arena_alloc(tx->arena, chains * sizeof *last);

    for (size_t i = 0; i < series.task_indices.count; i++) {
        int64_t index = series.task_indices.items[i], *before = &last[index % chains];

        if (link_task(tx, plan, made->ids.items[i], i, series_label(tx->arena, &series, index),
                      *before, err)
            < 0)
            return -1;
        *before = spec->tasks.chain ? made->ids.items[i] : 0;
    }
    return 0;
}
