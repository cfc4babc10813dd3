#include "core/placement/budget.h"

#include "support.h"

static struct budget limits[2];
static const struct budgets budgets = { .items = limits, .count = COUNT(limits) };

/* Ada has 40 GPU-hours left, of which her other jobs hold 30. */
static void begin(void)
{
    limits[0] =
        (struct budget){ "ada", NULL, PER_MONTH, 100 * MILLION, 60 * MILLION, 30 * MILLION };
    limits[1] = (struct budget){ NULL, "Speech", PER_TOTAL, 20 * MILLION };
}

static struct shape *shape_of(int64_t gpu_hours)
{
    return arena_copy(arena, &(struct shape){ .gpus = gpu_hours, .time_s = 3600 },
                      sizeof(struct shape));
}

static void test_a_job_is_refused_or_waits_and_is_told_by_which_budget(void **state)
{
    const struct {
        const char *user, *project;
        int64_t need;
        enum availability availability;
        const char *reason;
    } cases[] = {
        { "ada", NULL, 10, AVAILABILITY_NOW, "none" },
        { "ada", NULL, 11, AVAILABILITY_WAIT,
          "ada's budget of 100 GPU-hours a month, which other" },
        { "ada", NULL, 41, AVAILABILITY_NEVER, "it can take 41, and 40 are left" },
        { "bob", NULL, 999, AVAILABILITY_NOW, "none" },
        { "bob", "speech", 21, AVAILABILITY_NEVER, "project Speech's budget of 20 GPU-hours:" },
        { "ada", "speech", 21, AVAILABILITY_NEVER, "project Speech's" },
    };

    begin();
    for (EACH_CASE(c, cases)) {
        struct job_set jobs = { .user = c->user, .project = c->project };
        struct obstacle obstacle = budget_obstacle(arena, budgets, &jobs, shape_of(c->need));

        assert_int_equal(obstacle.availability, c->availability);
        assert_contains(text_or(obstacle.reason, "none"), c->reason);
    }
}

static void test_a_job_without_gpus_is_never_over_budget(void **state)
{
    begin();
    limits[0].used = 500 * MILLION;
    assert_null(
        budget_obstacle(arena, budgets, &(struct job_set){ .user = "ada" }, shape_of(0)).reason);
}

static void queue(struct job_set *jobs, int64_t gpu_hours)
{
    budget_take(budgets, jobs, shape_of(gpu_hours));
    LIST_ADD(arena, jobs->attempts, { .shape = *shape_of(gpu_hours) });
}

static void test_a_race_counts_once_as_its_largest_attempt(void **state)
{
    struct job_set jobs = { .user = "ada", .project = "speech" };

    begin();
    LIST_ADD(arena, jobs.jobs, { .id = 1 });
    queue(&jobs, 8);
    queue(&jobs, 10);
    assert_null(budget_obstacle(arena, budgets, &jobs, shape_of(10)).reason);
    queue(&jobs, 10);
    assert_int_equal(limits[0].held, 40 * MILLION);
    assert_int_equal(limits[1].held, 10 * MILLION);
    assert_int_equal(budget_obstacle(arena, budgets, &jobs, shape_of(11)).availability,
                     AVAILABILITY_WAIT);
}

static void test_a_group_holds_for_no_more_attempts_than_its_tasks_fill(void **state)
{
    struct job_set jobs = { .group_id = 1, .user = "bob", .project = "speech", .pack = 2 };

    begin();
    for (int id = 1; id <= 5; id++)
        LIST_ADD(arena, jobs.jobs, { id, 1, .pooled = true });
    for (int attempts = 1; attempts <= 6; attempts++) {
        queue(&jobs, 1);
        assert_int_equal(limits[1].held, MIN(attempts, 3) * MILLION);
    }
}

static void test_a_job_holds_the_gpus_that_it_is_expected_to_get(void **state)
{
    struct shape *shape = shape_of(1);

    begin();
    shape->expected = (struct allotment){ .gpus = 4, .cpus = 64 };
    budget_take(budgets, &(struct job_set){ .user = "ada" }, shape);
    assert_int_equal(limits[0].held, 34 * MILLION);
}

static void add_live(struct live_set *set, int64_t gpu_hours, bool has_jobs)
{
    LIST_ADD(arena, set->attempts, { *shape_of(gpu_hours), .has_jobs = has_jobs });
}

/* What the set's attempts add to the holds of Ada's budget. */
static int64_t held_by(struct live_set set)
{
    begin();
    set.user = "ada";
    budget_hold_live(arena, budgets, (struct live_sets){ .items = &set, .count = 1 });
    return limits[0].held - 30 * MILLION;
}

static void test_a_live_attempt_holds_its_expected_gpus_for_the_rest_of_its_time(void **state)
{
    const struct {
        int64_t expected_gpus, time_s, used_ms, gpu_hours;
    } cases[] = {
        { 0, 0, 0, 2 },           { 4, 0, 0, 4 },
        { 0, 7200, 0, 4 }, /* the scheduler's time limit */
        { 0, 0, HOUR_MS / 2, 1 }, { 0, 0, 2 * HOUR_MS, 0 },
    };

    for (EACH_CASE(c, cases)) {
        struct live_set set = { 0 };

        LIST_ADD(arena, set.attempts, { *shape_of(2), c->time_s, c->used_ms });
        if (c->expected_gpus)
            set.attempts.items->shape.expected = (struct allotment){ c->expected_gpus, 64 };
        assert_int_equal(held_by(set), c->gpu_hours * MILLION);
    }
}

static void test_a_live_single_job_holds_for_its_largest_attempt_until_it_ends(void **state)
{
    struct live_set set = { 0 };

    add_live(&set, 2, true);
    add_live(&set, 8, false);
    add_live(&set, 4, false);
    assert_int_equal(held_by(set), 8 * MILLION);
    set.has_ended = true;
    assert_int_equal(held_by(set), 0);
}

static void test_a_live_group_holds_for_its_holders_and_the_packs_of_its_free_tasks(void **state)
{
    const struct {
        int64_t free_tasks, gpu_hours;
    } cases[] = { { 0, 8 }, { 1, 8 + 4 }, { 2, 8 + 4 }, { 3, 8 + 4 + 2 }, { 8, 8 + 4 + 2 + 1 } };
    struct live_set set = { .pack = 2, .has_ended = true }; /* only its first task has ended */

    add_live(&set, 1, true);
    for (int64_t gpu_hours = 2; gpu_hours <= 8; gpu_hours *= 2)
        add_live(&set, gpu_hours, false);
    for (EACH_CASE(c, cases)) {
        set.free_tasks = c->free_tasks;
        assert_int_equal(held_by(set), c->gpu_hours * MILLION);
    }
}

static void test_live_sets_hold_from_the_budgets_of_their_owners_and_projects(void **state)
{
    struct live_set sets[] = { { "ada", "speech" }, { "bob", "SPEECH" }, { "bob" } };

    begin();
    limits[1].available = limits[1].gpu_hours;
    for (size_t i = 0; i < COUNT(sets); i++)
        add_live(&sets[i], INT64_C(1) << i, true);
    budget_hold_live(arena, budgets, (struct live_sets){ .items = sets, .count = COUNT(sets) });
    assert_int_equal(limits[0].held, (30 + 1) * MILLION);
    assert_int_equal(limits[1].held, (1 + 2) * MILLION);
    assert_int_equal(limits[1].available, (20 - 3) * MILLION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_job_is_refused_or_waits_and_is_told_by_which_budget),
        TEST(test_a_job_without_gpus_is_never_over_budget),
        TEST(test_a_race_counts_once_as_its_largest_attempt),
        TEST(test_a_group_holds_for_no_more_attempts_than_its_tasks_fill),
        TEST(test_a_job_holds_the_gpus_that_it_is_expected_to_get),
        TEST(test_a_live_attempt_holds_its_expected_gpus_for_the_rest_of_its_time),
        TEST(test_a_live_single_job_holds_for_its_largest_attempt_until_it_ends),
        TEST(test_a_live_group_holds_for_its_holders_and_the_packs_of_its_free_tasks),
        TEST(test_live_sets_hold_from_the_budgets_of_their_owners_and_projects),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
