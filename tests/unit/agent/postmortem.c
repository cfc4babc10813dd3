#include "diagnose/postmortem.h"

#include "support.h"

#define OOM "RuntimeError: CUDA error: out of memory\n"
#define PREEMPTED "*** JOB 42 ON gpu1 CANCELLED AT 2026-01-05T10:00:00 DUE TO PREEMPTION ***\n"

static const char *folder_with(const char *log)
{
    const char *folder = temporary_folder();

    put_file(folder, "log", log);
    return folder;
}

static const char *cause(const char *folder, enum outcome outcome, size_t seats)
{
    struct report report = { .outcome = outcome, .runs.count = 1, .seats.count = seats };

    postmortem_of_attempt(arena, folder, &report);
    return report.cause;
}

static void test_a_jobs_own_errors_count_only_if_it_exited_with_one(void **state)
{
    const char *own = folder_with(OOM), *killed = folder_with(OOM PREEMPTED);

    assert_text(cause(own, OUTCOME_FAILED, 0), "gpu_oom");
    assert_null(cause(own, OUTCOME_LOST, 0));
    assert_text(cause(killed, OUTCOME_LOST, 0), "preempted");
    assert_null(cause(killed, OUTCOME_SUCCEEDED, 0));
    assert_null(cause(killed, OUTCOME_CANCELLED, 0));
}

static void test_the_first_tasks_error_is_not_that_of_its_pack(void **state)
{
    assert_null(cause(folder_with(OOM), OUTCOME_FAILED, 2));
}

static void test_what_was_logged_before_a_requeue_does_not_count(void **state)
{
    const char *folder = folder_with(PREEMPTED OOM);

    put_file(folder, "logged", text_format(arena, "%zu\n", strlen(PREEMPTED)));
    assert_text(cause(folder, OUTCOME_FAILED, 0), "gpu_oom");
    put_file(folder, "logged", "999999\n");
    assert_null(cause(folder, OUTCOME_FAILED, 0));
}

static void test_both_ends_of_a_long_log_are_read(void **state)
{
    const char *log = text_format(arena, "Unable to locate a modulefile for 'x'\n%s\n%s",
                                  repeated('.', 4 * MIB), "nvcc: command not found\n");

    assert_text(cause(folder_with(log), OUTCOME_FAILED, 0), "missing_module");
}

static void test_without_a_log_the_schedulers_verdict_stands(void **state)
{
    struct seat_report seat = { .outcome = OUTCOME_TIMEOUT, .cause = CAUSE_TIME_LIMIT };

    postmortem_of_seat(arena, temporary_folder(), &seat);
    assert_text(seat.cause, "time_limit");
    assert_null(seat.detail);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_jobs_own_errors_count_only_if_it_exited_with_one),
        TEST(test_the_first_tasks_error_is_not_that_of_its_pack),
        TEST(test_what_was_logged_before_a_requeue_does_not_count),
        TEST(test_both_ends_of_a_long_log_are_read),
        TEST(test_without_a_log_the_schedulers_verdict_stands),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
