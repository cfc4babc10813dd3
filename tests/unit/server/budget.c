#include "core/budget.h"

#include "support.h"

static struct budget set[2];
static const struct budgets budgets = { .items = set, .count = COUNT(set) };

static void begin(void)
{
    set[0] = (struct budget){ "ada", NULL, PER_MONTH, 100 * MILLION, 60 * MILLION, 30 * MILLION };
    set[1] = (struct budget){ NULL, "Speech", PER_TOTAL, 20 * MILLION };
}

static void test_a_job_is_refused_or_waits_and_is_told_by_which_budget(void **state)
{
    const struct {
        struct spender spender;
        int64_t need, held;
        enum standing standing;
        const char *reason;
    } cases[] = {
        { { "ada" }, 10, 0, STANDING_NOW, "none" },
        { { "ada" }, 11, 0, STANDING_WAIT, "ada's budget of 100 GPU-hours a month, which other" },
        { { "ada" }, 41, 0, STANDING_NEVER, "it can take 41, and 40 are left" },
        { { "bob" }, 999, 0, STANDING_NOW, "none" },
        { { "bob", "speech" }, 21, 0, STANDING_NEVER, "project Speech's budget of 20 GPU-hours:" },
        { { "ada", "speech" }, 21, 0, STANDING_NEVER, "project Speech's" },
        { { "ada" }, 30, 30, STANDING_NOW, "none" }, /* a rival of the job that holds the 30 */
        { { "ada" }, 40, 30, STANDING_NOW, "none" },
    };

    begin();
    for (EACH_CASE(c, cases)) {
        struct obstacle obstacle =
            budget_obstacle(arena, budgets, c->spender, c->need * MILLION, c->held * MILLION);

        assert_int_equal(obstacle.standing, c->standing);
        assert_contains(text_or(obstacle.reason, "none"), c->reason);
    }
}

static void test_a_job_without_gpus_is_never_over_budget(void **state)
{
    int64_t need = budget_need(&(struct shape){ .nodes = 1, .time_s = 3600 });

    begin();
    set[0].used = 500 * MILLION;
    assert_null(budget_obstacle(arena, budgets, (struct spender){ "ada" }, need, 0).reason);
}

static void test_a_hold_counts_against_both_the_person_and_the_project(void **state)
{
    begin();
    budget_hold(budgets, (struct spender){ "ada", "speech" },
                budget_need(&(struct shape){ .gpus = 4, .time_s = 1800 }));
    budget_hold(budgets, (struct spender){ "bob" }, MILLION);
    assert_int_equal(set[0].held, 32 * MILLION);
    assert_int_equal(set[1].held, 2 * MILLION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_job_is_refused_or_waits_and_is_told_by_which_budget),
        TEST(test_a_job_without_gpus_is_never_over_budget),
        TEST(test_a_hold_counts_against_both_the_person_and_the_project),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
