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

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_job_is_refused_or_waits_and_is_told_by_which_budget),
        TEST(test_a_job_without_gpus_is_never_over_budget),
        TEST(test_a_race_counts_once_as_its_largest_attempt),
        TEST(test_a_group_holds_for_no_more_attempts_than_its_tasks_fill),
        TEST(test_a_job_holds_the_gpus_that_it_is_expected_to_get),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
