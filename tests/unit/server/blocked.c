/* The event for a job set that a restore, its owner or its --begin keeps from placement. */
#include "core/state/blocked.h"

#include "support.h"

#define BEGIN_AT INT64_C(1800000000000)

static void assert_event(const struct job_set *set, enum event_kind kind, const char *reason)
{
    struct event event;

    assert_true(blocked_event(arena, set, &event));
    assert_int_equal(event.kind, kind);
    assert_contains(event.reason, reason);
}

static void test_a_set_that_only_waits_for_other_jobs_gets_no_event(void **state)
{
    struct job_set set = { .blocked = true, .policy.begin_at = BEGIN_AT };
    struct event event = { EVENT_REVIEW };

    assert_false(blocked_event(arena, &set, &event));
    assert_int_equal(event.kind, EVENT_REVIEW);
}

static void test_a_restore_is_named_before_a_hold_and_a_hold_before_a_begin_time(void **state)
{
    struct job_set set = { .too_early = true, .policy.begin_at = BEGIN_AT };

    assert_event(&set, EVENT_WAIT, "it begins at 2027-01-15T08:00:00Z");
    set.held = true;
    assert_event(&set, EVENT_WAIT, "held, until `berth release`");
    set.restore.awaited_clusters = words("rtu yen");
    assert_event(&set, EVENT_WAIT, "since a restore, until the agent on rtu and yen has said");
}

static void test_a_job_is_lost_after_a_restore_only_once_no_agent_is_awaited(void **state)
{
    struct job_set set = { .held = true,
                           .restore = { .given_up_by = "ada", .given_up_cluster = "rtu" } };

    assert_event(&set, EVENT_MARK_LOST, "given up by ada after a restore: it may have run on rtu");
    set.restore.spec_is_lost = true;
    assert_event(&set, EVENT_MARK_LOST, "its script was lost");
    set.restore.awaited_clusters = words("yen");
    assert_event(&set, EVENT_WAIT, "the agent on yen");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_set_that_only_waits_for_other_jobs_gets_no_event),
        TEST(test_a_restore_is_named_before_a_hold_and_a_hold_before_a_begin_time),
        TEST(test_a_job_is_lost_after_a_restore_only_once_no_agent_is_awaited),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
