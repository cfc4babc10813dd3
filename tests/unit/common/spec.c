#include "berth/model/spec.h"

#include "support.h"

/* Gives the spec a name and a command, unless it has its own. */
static int check(struct spec spec)
{
    spec.name = text_or(spec.name, "train");
    if (spec.argv.count == 0)
        spec.argv = words("true");
    return spec_check(&spec, err);
}

static void test_a_spec_within_the_limits_is_accepted(void **state)
{
    const struct spec cases[] = {
        { .name = "entraînement #2" },
        { .name = repeated('x', LIMIT_JOB_NAME) },
        { .script = bytes_of(repeated('x', LIMIT_SCRIPT)), .script_path = "jobs/a b.sh" },
        { .argv = TEXTS("echo", "", "a\nb", repeated('x', LIMIT_WORD)) },
        { .variables = words("A= _b1==x"), .snapshot = repeated('a', 64) },
        { .resources = { .nodes = 2,
                         .gpus = 2,
                         .gpu_models = words("a100"),
                         .time_s = LIMIT_TIME_S } },
    };

    for (EACH_CASE(c, cases))
        assert_ok(check(*c));
}

static void test_a_malformed_spec_is_refused_with_the_cause(void **state)
{
    const struct {
        struct spec spec;
        const char *message;
    } cases[] = {
        { { .name = "" }, "name" },
        { { .name = "a\nb" }, "name" },
        { { .name = repeated('x', LIMIT_JOB_NAME + 1) }, "name" },
        { { .project = "a b" }, "project" },
        { { .tags = words("ok a/b") }, "tag" },
        { { .clusters = words("..") }, "cluster" },
        { { .snapshot = "../x" }, "snapshot" },
        { { .argv = TEXTS("") }, "a script, or a command" },
        { { .argv = words("echo \xff") }, "UTF-8" },
        { { .script_path = "a.sh" }, "empty" },
        { { .script = bytes_of("x") }, "script_path" },
        { { .script = bytes_of("x"), .script_path = "/a.sh" }, "script_path" },
        { { .script = bytes_of("x"), .script_path = "a/../../b" }, "script_path" },
        { { .variables = words("A") }, "NAME=VALUE" },
        { { .variables = words("1A=x") }, "NAME=VALUE" },
        { { .variables = words("A[0]=x") }, "NAME=VALUE" },
        { { .variables = words("BERTH_JOB_ID=1") }, "set by Berth" },
        { { .resources.cpus = -1 }, "cpus" },
        { { .resources.time_s = LIMIT_TIME_S + 1 }, "time_s" },
        { { .resources.gpu_mem_gb = 24 }, "0 GPUs" },
        { { .resources = { .nodes = 3, .gpus = 2 } }, "each node" },
    };

    for (EACH_CASE(c, cases)) {
        assert_fails(check(c->spec), ERROR_INVALID);
        assert_contains(err->text, c->message);
    }
    assert_fails(spec_check(&(struct spec){ .name = "nothing" }, err), ERROR_INVALID);
}

static void test_an_oversized_spec_is_too_large(void **state)
{
    const char *word = text_format(arena, "A=%s", repeated('x', LIMIT_WORD - 2));
    const struct spec cases[] = {
        { .script = bytes_of(repeated('x', LIMIT_SCRIPT + 1)), .script_path = "a.sh" },
        { .argv = TEXTS(repeated('x', LIMIT_WORD + 1)) },
        { .argv = TEXTS(word, word, word), .variables = TEXTS(word, word, word) },
    };

    for (EACH_CASE(c, cases))
        assert_fails(check(*c), ERROR_TOO_LARGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_spec_within_the_limits_is_accepted),
        TEST(test_a_malformed_spec_is_refused_with_the_cause),
        TEST(test_an_oversized_spec_is_too_large),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
