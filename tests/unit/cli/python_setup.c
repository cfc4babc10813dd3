#include "script/python_setup.h"

#include "support.h"

static void test_only_lines_that_always_change_the_python_are_found(void **state)
{
    const struct {
        const char *script;
        size_t number;
    } cases[] = {
        { "#!/bin/bash\nconda activate mine\n", 2 },
        { "cd a\n\n. .venv/bin/activate && python a.py", 3 },
        { "source ~/.bashrc", 1 },
        { "eval \"$(conda shell.bash hook)\"", 1 },
        { "module load gcc Anaconda3/2024", 1 },
        { "pip install -e .", 1 },
        { "# conda activate mine\necho pip install\n", 0 },
        { "module load cuda # not python\nsource profiles/run.sh\n", 0 },
        { "pip install --target extra x\npip list", 0 },
        { "if [ -z \"$BERTH_JOB_ID\" ]; then\n\tconda activate mine\nfi", 0 },
    };
    const char *line;

    for (EACH_CASE(c, cases))
        assert_int_equal(find_python_setup(arena, c->script, &line), c->number);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_only_lines_that_always_change_the_python_are_found),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
