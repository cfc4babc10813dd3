/* What follows from the lists of earlier jobs' outputs. */
#include "core/placement/input_lists.h"

#include "support.h"

enum {
    YEN = 1,
    RTU
};

/* The list of a job that the later job names itself. The jobs' ids count from 1. */
static struct listed_input *add(struct listed_inputs *listed, int64_t agent_id, int64_t bytes,
                                int64_t inherited_bytes)
{
    int64_t job = (int64_t)listed->count + 1;

    LIST_ADD(arena, *listed,
             { job, agent_id, agent_id == YEN ? "yen" : "rtu", .done = true, .is_direct = true,
               .has_files = bytes > 0, .bytes = bytes, .inherited_bytes = inherited_bytes });
    return LIST_LAST(*listed);
}

/* The bytes on each cluster, and then in all. */
static const char *sizes_of(struct listed_inputs listed)
{
    struct input_sizes sizes = input_lists_sizes(arena, listed);
    struct buf text = { .arena = arena };

    FOR_EACH (source, sizes.sources)
        buf_printf(&text, "%s %d, ", source->cluster, (int)source->bytes);
    buf_printf(&text, "all %d", (int)sizes.bytes);
    return buf_text(&text);
}

static void test_outputs_add_up_by_agent_and_a_job_without_files_is_no_source(void **state)
{
    struct listed_inputs listed = { 0 };

    add(&listed, RTU, 0, 0);
    assert_text(sizes_of(listed), "all 0");
    add(&listed, YEN, 1, 0);
    add(&listed, RTU, 2, 0);
    add(&listed, YEN, 4, 0);
    assert_text(sizes_of(listed), "yen 5, rtu 2, all 7");
}

static void test_of_the_files_that_jobs_inherited_only_the_largest_sum_counts(void **state)
{
    struct listed_inputs listed = { 0 };

    add(&listed, YEN, 1, 100);
    add(&listed, YEN, 2, 300);
    add(&listed, RTU, 0, 200);
    assert_text(sizes_of(listed), "yen 303, rtu 200, all 303");
}

static void test_a_job_further_up_the_chain_is_a_source_but_adds_no_bytes(void **state)
{
    struct listed_inputs listed = { 0 };

    add(&listed, RTU, 100, 900)->is_direct = false;
    add(&listed, YEN, 1, 100);
    assert_text(sizes_of(listed), "rtu 0, yen 101, all 101");
}

static void test_files_that_cannot_be_had_are_named_with_the_reason(void **state)
{
    struct listed_inputs listed = { 0 };

    add(&listed, YEN, 1, 0);
    struct listed_input *second = add(&listed, RTU, 1, 0);

    assert_null(input_lists_problem(arena, listed, 0));
    second->problem = "its folder is gone";
    assert_text(input_lists_problem(arena, listed, 0),
                "the files of job 2 on rtu cannot be had: its folder is gone. Run that job again, "
                "or do without them: --take 2:none");
    second->has_lost_links = true;
    assert_contains(input_lists_problem(arena, listed, 0), "a restore lost what it came after");
    second->done = false;
    assert_contains(input_lists_problem(arena, listed, 2), "its agent is revoked");
    assert_null(input_lists_problem(arena, listed, 1));
}

static void test_a_job_takes_the_files_of_a_limited_number_of_jobs(void **state)
{
    struct listed_inputs listed = { 0 };

    while (listed.count < LIMIT_INPUTS)
        add(&listed, YEN, 1, 0);
    assert_null(input_lists_problem(arena, listed, 0));
    add(&listed, YEN, 1, 0);
    assert_contains(input_lists_problem(arena, listed, 0), "the files of more than");
}

static void test_a_job_that_must_run_in_a_users_folder_can_take_no_other_files(void **state)
{
    struct listed_inputs listed = { 0 };

    add(&listed, YEN, 0, 0);
    assert_null(input_lists_conflict(arena, listed, "/home/ada"));
    add(&listed, RTU, 1, 0);
    assert_contains(input_lists_conflict(arena, listed, "/home/ada"),
                    "in /home/ada, without the files of job 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_outputs_add_up_by_agent_and_a_job_without_files_is_no_source),
        TEST(test_of_the_files_that_jobs_inherited_only_the_largest_sum_counts),
        TEST(test_a_job_further_up_the_chain_is_a_source_but_adds_no_bytes),
        TEST(test_files_that_cannot_be_had_are_named_with_the_reason),
        TEST(test_a_job_takes_the_files_of_a_limited_number_of_jobs),
        TEST(test_a_job_that_must_run_in_a_users_folder_can_take_no_other_files),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
