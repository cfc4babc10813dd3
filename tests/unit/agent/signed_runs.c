#include "signed/signed_runs.h"

#include "support.h"

/* The watch loop tries five times a second for as long as a full work_dir takes no permit. */
static void test_a_run_that_is_counted_again_adds_nothing(void **state)
{
    struct agent agent = { .dir = temporary_folder() };
    struct verified_order first = { "aaaa", .nonce = "nonce", .runs = 1 }, second = first;
    struct indices tasks = { (int64_t[]){ 3, 4 }, 2 };

    second.id = "bbbb";
    assert_ok(signed_runs_add(arena, &agent, &first, tasks, "/jobs/1", err));
    const char *runs = get_file(agent.dir, "signed/nonce");

    assert_ok(signed_runs_add(arena, &agent, &first, tasks, "/jobs/1", err));
    assert_text(get_file(agent.dir, "signed/nonce"), runs);
    assert_ok(signed_runs_check(arena, &agent, &first, tasks, err));
    assert_fails(signed_runs_check(arena, &agent, &second, tasks, err), ERROR_REFUSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_run_that_is_counted_again_adds_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
