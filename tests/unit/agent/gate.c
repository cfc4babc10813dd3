#include "attempt/gate.h"

#include "support.h"

static const char *path, *folder;

static void begin(void)
{
    path = temporary_folder();
    folder = temporary_folder();
    assert_ok(gate_make(arena, path, err));
}

/* Tries a link as a wrapper does. */
static bool wins(const char *link, const char *target)
{
    return symlink(target, path_join(arena, path, link)) == 0;
}

static struct gate read_gate(void)
{
    struct gate gate;

    assert_ok(gate_read(arena, path, folder, &gate, err));
    return gate;
}

static void test_a_closed_gate_lets_no_wrapper_through(void **state)
{
    begin();
    struct gate gate = read_gate();

    assert_false(gate.closed || gate.purged);
    assert_ok(gate_close(arena, path, &gate, err));
    assert_ok(gate_close(arena, path, &gate, err));
    assert_false(wins("gate.0", "run:42:n:0:1"));
    assert_true(read_gate().closed);
    assert_int_equal(read_gate().runs.count, 0);
}

static void test_a_wrapper_that_was_faster_keeps_its_link(void **state)
{
    begin();
    struct gate gate = read_gate();

    assert_true(wins("gate.0", "run:42:n:0:1"));
    assert_ok(gate_close(arena, path, &gate, err));
    gate = read_gate();
    assert_false(gate.closed);
    assert_int_equal(gate.runs.count, 1);

    assert_ok(gate_close(arena, path, &gate, err));
    assert_false(wins("gate.1", "run:42:n:1:2"));
    assert_true(read_gate().closed);
    assert_int_equal(read_gate().runs.count, 1);
}

static void test_a_missing_gate_is_purged_and_not_open(void **state)
{
    begin();
    path = temporary_folder(); /* as a purge of files leaves it */
    assert_true(read_gate().purged);
    assert_ok(gate_close(arena, path, &(struct gate){ 0 }, err));
    assert_true(read_gate().purged);
    path = path_join(arena, path, "gone");
    assert_true(read_gate().purged);
    assert_false(read_gate().closed);
}

static void test_any_link_counts_as_a_start_even_without_records(void **state)
{
    const char *cases[] = { "run:42:n:0:1", "nonsense" };

    for (EACH_CASE(c, cases)) {
        begin();
        folder = path_join(arena, folder, "gone");
        assert_true(wins("gate.0", *c));
        assert_int_equal(read_gate().runs.count, 1);
        assert_true(read_gate().runs.items[0].started_ms > 0);
        assert_int_equal(read_gate().runs.items[0].exit_code, NONE);
    }
}

static void test_each_run_has_its_own_records(void **state)
{
    begin();
    assert_true(wins("gate.0", "run:42:n:0:1") && wins("gate.1", "run:42:n:2:9"));
    put_file(folder, "start.0", "1000 gpu1\n");
    put_file(folder, "exit.0", "5000 143 1\n");
    put_file(folder, "start.1", "8000 gpu2\n");
    const struct gate_run *runs = read_gate().runs.items;

    assert_int_equal(read_gate().runs.count, 2);
    assert_text(runs[0].scheduler_id, "42");
    assert_text(runs[0].node, "gpu1");
    assert_int_equal(runs[0].exit_code, 143);
    assert_text(runs[1].node, "gpu2");
    assert_int_equal(runs[1].restarts, 2);
    assert_int_equal(runs[1].started_ms, 8000);
    assert_int_equal(runs[1].exit_code, NONE);
}

static void test_only_a_whole_exit_record_ends_a_run(void **state)
{
    const struct {
        const char *record;
        int64_t exit_code, alive_ms;
        bool signalled;
    } cases[] = {
        { "5000 0 0\n", 0, 5000, false },    { "5000 143 1\n", 143, 5000, true },
        { "500 3 0\n", 3, 1000, false }, /* the clock was set back */
        { "", NONE, 3000, false },           { "5000 0 0", NONE, 3000, false },
        { "5000 1\n", NONE, 3000, false },   { "soon 0 0\n", NONE, 3000, false },
        { "5000 x 0\n", NONE, 3000, false },
    };

    for (EACH_CASE(c, cases)) {
        begin();
        assert_true(wins("gate.0", "run:42:n:0:1"));
        put_file(folder, "start.0", "1000 gpu1\n");
        put_file(folder, "beat.0", "3000\n");
        put_file(folder, "exit.0", c->record);
        const struct gate_run *run = read_gate().runs.items;

        assert_int_equal(run->exit_code, c->exit_code);
        assert_int_equal(run->alive_ms, c->alive_ms);
        assert_int_equal(run->end == END_SIGNALLED, c->signalled);
    }
}

static void test_the_stop_mark_is_where_the_wrapper_looks(void **state)
{
    begin();
    assert_false(gate_has_stop(arena, path));
    assert_ok(gate_mark_stop(arena, path, err));
    assert_ok(gate_mark_stop(arena, path, err));
    assert_true(gate_has_stop(arena, path));
    assert_true(file_exists(path_join(arena, path, "stop")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_closed_gate_lets_no_wrapper_through),
        TEST(test_a_wrapper_that_was_faster_keeps_its_link),
        TEST(test_a_missing_gate_is_purged_and_not_open),
        TEST(test_any_link_counts_as_a_start_even_without_records),
        TEST(test_each_run_has_its_own_records),
        TEST(test_only_a_whole_exit_record_ends_a_run),
        TEST(test_the_stop_mark_is_where_the_wrapper_looks),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
