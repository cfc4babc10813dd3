#include "berth/model/tasks.h"

#include "support.h"

static struct spec spec;
static struct series series;

static int read_tasks(const char *array, const char *sweeps, const char *only)
{
    spec = (struct spec){ .name = "job", .tasks = { array, words(sweeps), .only = only } };
    return series_read(arena, &spec, &series, err);
}

static const char *labels(void)
{
    struct texts all = { 0 };

    FOR_EACH (task_index, series.task_indices)
        LIST_ADD(arena, all, series_label(arena, &series, *task_index));
    return texts_join(arena, all, "|");
}

static void test_arrays_and_sweeps_multiply_and_the_last_varies_fastest(void **state)
{
    const struct {
        const char *array, *sweeps, *only, *labels;
    } cases[] = {
        { "7", NULL, NULL, "7" },
        { "9,0-4:2,2%3", NULL, NULL, "0|2|4|9" },
        { NULL, "a=1,2 b=x,y", NULL, "a=1 b=x|a=1 b=y|a=2 b=x|a=2 b=y" },
        { "5-6", "a=1,2", NULL, "5 a=1|5 a=2|6 a=1|6 a=2" },
        { NULL, "size=[64,64],(1,2)", NULL, "size=[64,64]|size=(1,2)" },
        { "11-20", NULL, "0,8-9", "11|19|20" },
        { NULL, NULL, NULL, "" },
    };

    for (EACH_CASE(c, cases)) {
        assert_ok(read_tasks(c->array, c->sweeps, c->only));
        assert_string_equal(labels(), c->labels);
    }
}

static void test_bad_tasks_are_refused_with_the_cause(void **state)
{
    const struct {
        const char *array, *sweeps, *only, *error;
    } cases[] = {
        { "5-1", NULL, NULL, "ranges that rise" }, { "", NULL, NULL, "not a list" },
        { "1-9:0", NULL, NULL, "not a list" },     { "1-9%0", NULL, NULL, "at once" },
        { "0-10000", NULL, NULL, "10000 tasks" },  { "1-5001", "a=1,2", NULL, "10002 tasks" },
        { NULL, "lr=", NULL, "needs values" },     { NULL, "lr=1,,2", NULL, "needs values" },
        { NULL, "lr", NULL, "NAME=VALUE" },        { NULL, "a=[1,2", NULL, "not closed" },
        { NULL, "a=1 a=2", NULL, "twice" },        { "1-3", NULL, "3", "no task" },
    };

    for (EACH_CASE(c, cases)) {
        assert_true(read_tasks(c->array, c->sweeps, c->only) < 0);
        assert_contains(err->text, c->error);
    }
    assert_ok(read_tasks("1-10000", NULL, NULL));
}

static void test_a_value_fills_its_braces_but_not_a_shells(void **state)
{
    assert_ok(read_tasks(NULL, "lr=1e-3,{lr}", NULL));
    assert_string_equal(series_fill(arena, &series, 0, "{lr} ${lr} {l} {{lr}} {lr"),
                        "1e-3 ${lr} {l} {1e-3} {lr");
    assert_string_equal(series_fill(arena, &series, 1, "{lr}"), "{lr}");
}

static void test_indices_are_written_as_they_are_read(void **state)
{
    struct indices indices;

    assert_ok(indices_read(arena, "9,3,4,5,0", 10, &indices, err));
    assert_string_equal(indices_write(arena, indices), "0,3-5,9");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_arrays_and_sweeps_multiply_and_the_last_varies_fastest),
        TEST(test_bad_tasks_are_refused_with_the_cause),
        TEST(test_a_value_fills_its_braces_but_not_a_shells),
        TEST(test_indices_are_written_as_they_are_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
