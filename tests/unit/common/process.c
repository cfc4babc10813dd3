#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "support.h"

#define PATIENCE_MS (60 * SECOND_MS)

static struct process_result result;

static int run(const char *script, int kept_fd, int64_t timeout_ms)
{
    struct process shell = { .argv = TEXTS("sh", "-c", script),
                             .environment = process_variables(arena, TEXTS("PATH")),
                             .kept_fd = kept_fd };

    return process_run(arena, &shell, timeout_ms, &result, err);
}

static void test_both_streams_and_the_status_come_back(void **state)
{
    assert_ok(run("cat; echo out; echo errors >&2; exit 3", 0, PATIENCE_MS));
    assert_int_equal(result.status, 3);
    assert_string_equal(result.out, "out\n");
    assert_string_equal(result.errors, "errors\n");
    assert_ok(run("kill -9 $$", 0, PATIENCE_MS));
    assert_int_equal(result.status, 137);
}

static void test_more_output_than_a_pipe_holds_is_read_whole(void **state)
{
    assert_ok(run("printf %300000s x >&2; printf %300000s x", 0, PATIENCE_MS));
    assert_int_equal(strlen(result.out), 300000);
    assert_int_equal(strlen(result.errors), 300000);
}

static void test_output_past_the_limit_says_so(void **state)
{
    assert_fails(run("yes", 0, PATIENCE_MS), ERROR_UNAVAILABLE);
    assert_string_equal(err->text, "sh printed more than the 64 MiB that Berth reads");
}

static void note_length(void *lengths, const char *line)
{
    buf_printf(lengths, "%zu ", strlen(line));
}

static void count_line(void *count, const char *line)
{
    *(int *)count += strlen(line) == 999;
}

static int stream(const char *script, struct line_reader reader)
{
    struct process shell = { .argv = TEXTS("sh", "-c", script),
                             .environment = process_variables(arena, TEXTS("PATH")),
                             .reader = reader };

    return process_run(arena, &shell, PATIENCE_MS, &result, err);
}

static void test_a_reader_gets_whole_lines_and_an_unfinished_last_one(void **state)
{
    struct buf lengths = { .arena = arena };

    assert_ok(stream("echo a; echo; printf '%100000s\\n' x; echo no >&2; printf abc; exit 3",
                     (struct line_reader){ note_length, &lengths }));
    assert_string_equal(buf_text(&lengths), "1 0 100000 3 ");
    assert_int_equal(result.status, 3);
    assert_string_equal(result.out, "");
    assert_string_equal(result.errors, "no\n");
}

static void test_a_reader_gets_more_than_could_be_kept(void **state)
{
    int count = 0;

    assert_ok(stream("yes \"$(printf %999s x)\" | head -n 100000",
                     (struct line_reader){ count_line, &count }));
    assert_int_equal(count, 100000);
}

static void test_a_program_gets_only_the_variables_that_it_is_given(void **state)
{
    struct process env = { .argv = words("env"), .environment = words("A=1") };

    assert_ok(process_run(arena, &env, PATIENCE_MS, &result, err));
    assert_string_equal(result.out, "A=1\n");
}

static void test_a_missing_program_is_not_found(void **state)
{
    struct process missing = { .argv = words("berth-has-no-such-program") };

    assert_fails(process_run(arena, &missing, PATIENCE_MS, &result, err), ERROR_NOT_FOUND);
}

/* A pipe hangs up only when every process that holds it has ended. */
static void test_a_program_that_cannot_be_executed_says_so(void **state)
{
    struct process folder = { .argv = TEXTS("/") };

    assert_ok(process_run(arena, &folder, PATIENCE_MS, &result, err));
    assert_int_equal(result.status, 127);
    assert_string_equal(result.errors, "cannot start /\n");
}

static void test_the_deadline_kills_the_whole_group(void **state)
{
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    assert_fails(run("trap '' TERM; sleep 120 & sleep 120", ends[1], 500), ERROR_UNAVAILABLE);
    close(ends[1]);
    assert_int_equal(poll(&(struct pollfd){ .fd = ends[0], .events = POLLIN }, 1, PATIENCE_MS), 1);
    close(ends[0]);
}

static void test_a_helper_that_is_left_behind_is_not_waited_for(void **state)
{
    int ends[2];

    assert_int_equal(pipe(ends), 0);
    assert_ok(run("cat <&3 & echo done", ends[0], PATIENCE_MS));
    assert_string_equal(result.out, "done\n");
    close(ends[0]);
    close(ends[1]); /* the background cat then ends */
}

static void test_a_foreground_child_keeps_the_session_and_the_descriptors(void **state)
{
    int ends[2];
    char byte;

    assert_int_equal(pipe(ends), 0);

    const char *script = text_format(arena, "exec >/dev/fd/%d; echo; exec sleep 120", ends[1]);
    struct process shell = { TEXTS("sh", "-c", script), process_variables(arena, TEXTS("PATH")),
                             .in_foreground = true };
    pid_t pid = process_start(arena, &shell, err);

    assert_true(pid > 0);
    close(ends[1]);
    assert_int_equal(read(ends[0], &byte, 1), 1);
    assert_int_equal(getsid(pid), getsid(0));
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_both_streams_and_the_status_come_back),
        TEST(test_more_output_than_a_pipe_holds_is_read_whole),
        TEST(test_output_past_the_limit_says_so),
        TEST(test_a_reader_gets_whole_lines_and_an_unfinished_last_one),
        TEST(test_a_reader_gets_more_than_could_be_kept),
        TEST(test_a_program_gets_only_the_variables_that_it_is_given),
        TEST(test_a_missing_program_is_not_found),
        TEST(test_a_program_that_cannot_be_executed_says_so),
        TEST(test_the_deadline_kills_the_whole_group),
        TEST(test_a_helper_that_is_left_behind_is_not_waited_for),
        TEST(test_a_foreground_child_keeps_the_session_and_the_descriptors),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
