#include "core/text/notify_text.h"

#include "support.h"

#define NOW (20000 * DAY_MS) /* 2024-10-04 */

static struct job_event ended(enum job_state state, const char *wanted)
{
    struct job_event event = {
        .kind = JOB_EVENT_END,
        .wanted = words(wanted),
        .server = "lab",
        .job = { .id = 12,
                 .name = "train",
                 .user = "ada",
                 .state = state,
                 .cluster = "yen",
                 .gpus = 2,
                 .gpu_model = "a30",
                 .exit_code = 1,
                 .reason = "gpu_oom",
                 .detail = "out of\nmemory",
                 .advice = "try more",
                 .started_at = NOW - HOUR_MS - 5000,
                 .ended_at = NOW,
                 .gpu_hours = 2 * MILLION },
    };

    LIST_ADD(arena, event.counts, { state, 1 });
    return event;
}

static void test_an_end_is_notified_only_if_the_spec_asks_for_that_outcome(void **state)
{
    const struct {
        enum job_state state;
        const char *wanted;
        bool told;
    } cases[] = {
        { JOB_SUCCEEDED, "end", true },   { JOB_SUCCEEDED, "start fail timeout", false },
        { JOB_LOST, "fail", true },       { JOB_TIMEOUT, "fail", true },
        { JOB_TIMEOUT, "timeout", true }, { JOB_FAILED, "start timeout", false },
    };

    for (EACH_CASE(c, cases)) {
        struct job_event event = ended(c->state, c->wanted);

        assert_int_equal(job_event_is_wanted(&event), c->told);
    }
}

static void test_a_failure_says_why_and_what_to_do(void **state)
{
    struct job_event event = ended(JOB_FAILED, "end");
    struct message message = notify_text_job_event(arena, &event, NOW);

    assert_text(message.headline, "Job 12 failed");
    assert_text(message.name, "train");
    assert_text(message.body, "user      ada\n"
                              "cluster   yen\n"
                              "GPUs      2 a30\n"
                              "ran for   1h\n"
                              "exit      1\n"
                              "reason    it ran out of GPU memory (gpu_oom)\n"
                              "line      out of memory\n"
                              "advice    try more\n"
                              "GPU-hours 2\n"
                              "next      berth show 12\n"
                              "page      https://lab/#/jobs/12");
}

static void test_a_private_groups_message_has_nothing_that_its_owner_wrote(void **state)
{
    struct job_event event = ended(JOB_FAILED, "end");

    event.private = true;
    event.group_id = 3;
    event.task = event.job.reason = event.job.detail = event.job.advice = "hush";
    LIST_ADD(arena, event.counts, { JOB_SUCCEEDED, 9 });
    struct message message = notify_text_job_event(arena, &event, NOW);

    assert_text(message.headline, "Group g3 ended, and 9 of 10 tasks succeeded");
    assert_null(message.name);
    assert_null(strstr(message.body, "hush"));
    event.private = false;
    assert_contains(notify_text_job_event(arena, &event, NOW).body, " (task hush)\n");
}

/* Of 1,000 credits. */
static struct allocation allocation_with(int64_t spent, int64_t per_day, int64_t days_left)
{
    return (struct allocation){ .id = 1,
                                .cluster = "yen",
                                .unit = "su",
                                .granted = 1000 * MILLION,
                                .spent = spent * MILLION,
                                .held = (1000 - spent) * MILLION,
                                .expires = days_left ? NOW + days_left * DAY_MS : 0,
                                .recent = per_day * MILLION,
                                .recent_since = NOW - DAY_MS };
}

static void test_an_alert_is_sent_when_credits_are_low_spent_or_about_to_expire_unused(void **state)
{
    const struct {
        int64_t spent, per_day, days_left;
        const char *headline;
    } cases[] = {
        { 899, 0, 0, NULL },
        { 900, 0, 0, "Credits are low" },
        { 300, 99, 0, NULL },
        { 300, 100, 0, "Credits are low" },
        { 1001, 0, 0, "Credits have run out" },
        { 300, 0, 15, NULL },
        { 300, 0, 14, "Credits expire soon" },
        { 300, 45, 14, NULL }, /* it will be nearly used by then */
        { 300, 100, 3, "Credits expire soon" },
        { 1000, 0, -1, NULL },
    };

    for (EACH_CASE(c, cases)) {
        struct allocation allocation = allocation_with(c->spent, c->per_day, c->days_left);
        struct alert alert;

        assert_text(notify_text_credits(arena, &allocation, NOW, &alert) ? alert.message.headline
                                                                         : NULL,
                    c->headline);
    }
}

static void test_only_a_grant_starts_a_new_episode_of_low_credits(void **state)
{
    struct allocation allocation = allocation_with(950, 10, 0);
    struct alert first, later;

    assert_true(notify_text_credits(arena, &allocation, NOW, &first));
    assert_contains(first.message.body, "runs out  2024-10-09");
    allocation.spent += MILLION;
    assert_true(notify_text_credits(arena, &allocation, NOW + DAY_MS, &later));
    assert_text(later.episode, first.episode);
    allocation.granted += MILLION;
    assert_true(notify_text_credits(arena, &allocation, NOW, &later));
    assert_string_not_equal(later.episode, first.episode);
}

static void test_an_expiry_is_given_as_a_time_which_is_right_in_any_time_zone(void **state)
{
    struct allocation allocation = allocation_with(300, 0, 14);
    struct alert alert;

    assert_true(notify_text_credits(arena, &allocation, NOW, &alert));
    assert_contains(alert.message.body, clock_format(arena, allocation.expires));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_an_end_is_notified_only_if_the_spec_asks_for_that_outcome),
        TEST(test_a_failure_says_why_and_what_to_do),
        TEST(test_a_private_groups_message_has_nothing_that_its_owner_wrote),
        TEST(test_an_alert_is_sent_when_credits_are_low_spent_or_about_to_expire_unused),
        TEST(test_an_expiry_is_given_as_a_time_which_is_right_in_any_time_zone),
        TEST(test_only_a_grant_starts_a_new_episode_of_low_credits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
