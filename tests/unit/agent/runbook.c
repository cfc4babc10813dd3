#include "signed/signed_runs.h"

#include "support.h"

/* The watcher tries five times a second for as long as a full work_dir takes no permit. */
static void test_a_run_that_is_counted_again_adds_nothing(void **state)
{
    struct agent agent = { .dir = temporary_folder() };
    struct verified_order first = { "aaaa", .nonce = "nonce", .runs = 1 }, second = first;
    struct indices tasks = { (int64_t[]){ 3, 4 }, 2 };

    second.id = "bbbb";
    assert_ok(runbook_add(arena, &agent, &first, tasks, "/jobs/1", err));
    const char *book = get_file(agent.dir, "signed/nonce");

    assert_ok(runbook_add(arena, &agent, &first, tasks, "/jobs/1", err));
    assert_text(get_file(agent.dir, "signed/nonce"), book);
    assert_ok(runbook_check(arena, &agent, &first, tasks, err));
    assert_fails(runbook_check(arena, &agent, &second, tasks, err), ERROR_REFUSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_run_that_is_counted_again_adds_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
