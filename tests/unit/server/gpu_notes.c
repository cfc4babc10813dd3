#include "core/text/gpu_notes.h"

#include "support.h"

#define HOUR INT64_C(3600)

/* Four cards of 80G that were busy and full for LENGTH_S. */
static struct gpu_record busy_for(int64_t length_s)
{
    struct gpu_record record = { 4, 4, 95, 70 * KIB, 80 * KIB, length_s };

    LIST_ADD(arena, record.samples, { 1, 95, KIB });
    LIST_ADD(arena, record.samples, { length_s, 95, 70 * KIB });
    return record;
}

static struct gpu_use use_of(enum job_state state, struct gpu_record record)
{
    struct job_view job = { .state = state, .gpus = 4 };

    assert_ok(gpu_record_check(&record, err));
    return gpu_use_with_notes(arena, &job, &record);
}

static void test_a_job_that_keeps_its_gpus_busy_gets_no_note(void **state)
{
    struct gpu_use use = use_of(JOB_SUCCEEDED, busy_for(HOUR));

    assert_true(!use.idle && !use.note && use.utilisation == 95 && use.samples.count == 2);
}

static void test_a_note_says_in_which_way_gpus_were_idle(void **state)
{
    static const struct {
        enum job_state state;
        int64_t used, idle_gpu_s, idle_s;
        const char *note;
    } cases[] = {
        { JOB_SUCCEEDED, 0, 4 * HOUR, HOUR, "It left its GPUs idle;" },
        { JOB_FAILED, 1, 3 * HOUR, 0, "It left 3 of its 4 GPUs idle; --gpus 1 would do." },
        { JOB_TIMEOUT, 4, 3 * HOUR, 2700, "It left its GPUs idle 75% of the time." },
        { JOB_RUNNING, 4, 2 * HOUR, 1810, "It has left its GPUs idle for the last 30m." },
        { JOB_RUNNING, 4, HOUR, 900, NULL },
    };

    for (EACH_CASE(c, cases)) {
        struct gpu_record record = busy_for(HOUR);

        record.gpus_used = c->used;
        record.idle_gpu_s = c->idle_gpu_s;
        record.idle_s = c->idle_s;
        struct gpu_use use = use_of(c->state, record);

        assert_int_equal(use.idle, c->note != NULL);
        assert_contains(text_or(use.note, "none"), text_or(c->note, "none"));
    }
}

static void test_a_job_has_time_to_warm_up_unless_it_has_done_all_its_work(void **state)
{
    struct gpu_record record = busy_for(60);

    record.gpus_used = 0;
    assert_false(use_of(JOB_RUNNING, record).idle);
    assert_false(use_of(JOB_FAILED, record).idle);
    assert_true(use_of(JOB_SUCCEEDED, record).idle);
}

static void test_what_was_not_measured_is_not_idle(void **state)
{
    struct gpu_record record = busy_for(HOUR);

    record.utilisation = record.peak_memory_mib = record.memory_mib = NONE;
    record.measured_s = 0;
    assert_null(use_of(JOB_SUCCEEDED, record).note);
}

static void test_only_a_job_that_asked_for_a_large_gpu_is_told_that_it_needs_none(void **state)
{
    struct job_view job = { .state = JOB_SUCCEEDED, .gpus = 4 };
    struct gpu_record record = busy_for(HOUR);

    record.peak_memory_mib = 4 * KIB;
    assert_null(gpu_use_with_notes(arena, &job, &record).note);
    job.resources.gpu_mem_gb = 12;
    assert_null(gpu_use_with_notes(arena, &job, &record).note);
    job.resources.gpu_mem_gb = 40;
    assert_contains(gpu_use_with_notes(arena, &job, &record).note,
                    "4G of 40G. Any GPU with --gpu-mem 6G");
    assert_false(gpu_use_with_notes(arena, &job, &record).idle);
    job.resources = (struct resources){ .gpu_models = words("h100") };
    assert_contains(gpu_use_with_notes(arena, &job, &record).note, "4G of 80G");
    job.reason = "gpu_oom"; /* the samples missed its peak */
    assert_null(gpu_use_with_notes(arena, &job, &record).note);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_job_that_keeps_its_gpus_busy_gets_no_note),
        TEST(test_a_note_says_in_which_way_gpus_were_idle),
        TEST(test_a_job_has_time_to_warm_up_unless_it_has_done_all_its_work),
        TEST(test_what_was_not_measured_is_not_idle),
        TEST(test_only_a_job_that_asked_for_a_large_gpu_is_told_that_it_needs_none),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
