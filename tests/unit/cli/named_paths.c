#include "script/named_paths.h"

#include "support.h"

static void test_the_paths_of_requirements_are_found_and_packages_are_not(void **state)
{
    const struct {
        const char *text, *paths;
    } cases[] = {
        { "numpy==1.26\ntorch[opt]>=2 ; os_name == 'posix'\n# -r old.txt\n", "" },
        { "-r base.txt  # ./not\r\n--constraint=pins.in\n-rmore.txt", "base.txt pins.in more.txt" },
        { "-e .\n-e.[dev,test]\n./libs/a\n--editable lib", ". . ./libs/a lib" },
        { "-f wheels\nx @ file:vendor/x.whl\ny-1.0.tar.gz", "wheels vendor/x.whl y-1.0.tar.gz" },
        { "-i https://pypi.org/simple\nx @ git+https://example.org/x.git@main", "" },
        { "dependencies:\n  - pip:\n    - -r file:requirements.txt\nprefix: /a",
          "requirements.txt" },
        { "dependencies: [python=3.12, {pip: [-e .]}]", "." },
    };

    for (EACH_CASE(c, cases))
        assert_text(texts_join(arena, paths_in_requirements(arena, c->text), " "), c->paths);
    assert_true(texts_have(paths_in_requirements(arena, "-r 'a b.txt'"), "a b.txt"));
}

static void test_only_the_sources_of_packages_count_in_toml(void **state)
{
    const char *text = "source = { editable = \".\" }\n"
                       "source = { registry = \"https://pypi.org/simple\" }\n"
                       "x = {name='x', directory='libs/x'}\n"
                       "source = { registry = \"wheels\" }\n"
                       "[tool.coverage.html]\ndirectory = \"htmlcov\"\n";

    assert_text(texts_join(arena, paths_in_toml(arena, text), " "), ". libs/x wheels");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_the_paths_of_requirements_are_found_and_packages_are_not),
        TEST(test_only_the_sources_of_packages_count_in_toml),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
