#include "core/placement/budget.h"

#include <stdlib.h>
#include <strings.h>

#include "berth/base/clock.h"
#include "core/credits/pricing.h"

/* Whose budgets a job counts against. */
struct spender {
    const char *user, *project; /* the project may be NULL */
};

static bool covers(const struct budget *budget, struct spender spender)
{
    if (budget->user)
        return text_equal(budget->user, spender.user);
    return spender.project && strcasecmp(budget->project, spender.project) == 0;
}

static void hold(struct budgets budgets, struct spender spender, int64_t gpu_hours)
{
    FOR_EACH (budget, budgets) {
        if (covers(budget, spender)) {
            budget->held += gpu_hours;
            budget->available -= gpu_hours;
        }
    }
}

/* The GPU-hours that an attempt of that shape can still use, after USED_MS of its time limit. */
static int64_t gpu_hours_of(const struct shape *shape, int64_t time_s, int64_t used_ms)
{
    return price_of_time(shape_allotment(shape).gpus * MILLION,
                         MAX(0, time_s * SECOND_MS - used_ms));
}

static int largest_first(const void *a, const void *b)
{
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;

    return (x < y) - (x > y);
}

static int64_t held_by(struct arena *arena, const struct live_set *set)
{
    int64_t *needs = arena_alloc(arena, set->attempts.count * sizeof *needs), held = 0;
    int64_t useful = set->pack ? DIVIDE_UP(set->free_tasks, set->pack) : !set->has_ended;

    FOR_EACH (attempt, set->attempts) {
        int64_t time_s = attempt->time_s ? attempt->time_s : attempt->shape.time_s;

        needs[attempt - set->attempts.items] =
            gpu_hours_of(&attempt->shape, time_s, attempt->used_ms);
        useful += set->pack && attempt->has_jobs;
    }
    qsort(needs, set->attempts.count, sizeof *needs, largest_first);
    for (int64_t i = 0; i < MIN(useful, (int64_t)set->attempts.count); i++)
        held += needs[i];
    return held;
}

void budget_hold_live(struct arena *arena, struct budgets budgets, struct live_sets sets)
{
    FOR_EACH (set, sets)
        hold(budgets, (struct spender){ set->user, set->project }, held_by(arena, set));
}

/* If the set's attempts can already seat all its jobs, a new attempt merely races the others. It
 * then needs only the GPU-hours by which it exceeds the largest of them. Returns that largest
 * attempt's GPU-hours; or 0 if some jobs have no attempt yet. */
static int64_t held_already(const struct job_set *set)
{
    int64_t unplaced = 0, largest = 0;

    FOR_EACH (job, set->jobs)
        unplaced += job_is_free(set, job);
    FOR_EACH (attempt, set->attempts) {
        if (attempt->stage == STAGE_ENDED)
            continue;
        unplaced -= attempt->seats.count == 0 ? MAX(1, set->pack) : 0;
        largest = MAX(largest, gpu_hours_of(&attempt->shape, attempt_time_s(attempt), 0));
    }
    return unplaced > 0 || set->has_more ? 0 : largest;
}

static const char *describe(struct arena *arena, const struct budget *budget)
{
    return text_format(arena, "%s%s's budget of %s GPU-hours%s", budget->user ? "" : "project ",
                       text_or(budget->user, budget->project),
                       format_rounded(arena, budget->gpu_hours),
                       budget->per == PER_MONTH ? " a month" : "");
}

struct obstacle budget_obstacle(struct arena *arena, struct budgets budgets,
                                const struct job_set *set, const struct shape *shape)
{
    struct spender spender = { set->user, set->project };
    int64_t need = gpu_hours_of(shape, shape->time_s, 0),
            held = budgets.count > 0 ? held_already(set) : 0;
    struct obstacle obstacle = { 0 };

    FOR_EACH (budget, budgets) {
        int64_t left = budget->gpu_hours - budget->used;

        if (need <= held || !covers(budget, spender))
            continue;
        if (need > left)
            return (struct obstacle){
                text_format(arena,
                            "over %s: it can take %s, and %s are left; ask for less --time, or ask "
                            "an admin to raise the budget",
                            describe(arena, budget), format_rounded(arena, need),
                            format_rounded(arena, MAX(0, left))),
                AVAILABILITY_NEVER
            };
        if (need - held > left - budget->held)
            obstacle = (struct obstacle){ text_format(
                                              arena, "needs %s of %s, which other jobs hold",
                                              format_rounded(arena, need), describe(arena, budget)),
                                          AVAILABILITY_WAIT };
    }
    return obstacle;
}

void budget_take(struct budgets budgets, const struct job_set *set, const struct shape *shape)
{
    hold(budgets, (struct spender){ set->user, set->project },
         MAX(0, gpu_hours_of(shape, shape->time_s, 0) - held_already(set)));
}
