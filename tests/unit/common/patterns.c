#include "berth/base/patterns.h"

#include "support.h"

/* A PATH that ends in a slash is a folder. */
static bool ignores(struct patterns rules, const char *path)
{
    return patterns_match(rules, text_words(arena, path, "/"), path[strlen(path) - 1] == '/');
}

static void test_patterns_mean_what_the_gitignore_manual_says(void **state)
{
    const struct {
        const char *patterns, *ignored, *kept;
    } cases[] = {
        { "*.o", "a.o src/b.o .o c.o/", "a.oo a.c" },
        { "build/", "build/ src/build/", "build rebuild/" },
        { "/build", "build build/", "src/build" },
        { "doc/frotz", "doc/frotz", "a/doc/frotz" },
        { "foo/*", "foo/test.json foo/bar/", "foo/ foo/bar/hello.c" },
        { "**/foo/bar", "foo/bar a/b/foo/bar foo/foo/bar", "foo/a/bar" },
        { "abc/**", "abc/a abc/a/b/c", "abc/ x/abc/a" },
        { "a/**/b", "a/b a/x/b a/x/y/b a/b/b", "a/xb b" },
        { "?.[a-c]\n[!x]y", "1.b zy", "12.b 1.d xy" },
        { "*.log\n!keep.log", "a.log", "keep.log a/keep.log" },
        { "!keep.log\n*.log", "keep.log", "keep" },
        { "#a\n\n  \n/\n!\n\\#b\n\\!c", "#b !c", "#a c" },
        { "a  ", "a", "b" },
    };

    for (EACH_CASE(c, cases)) {
        struct texts ignored = words(c->ignored), kept = words(c->kept);
        struct patterns rules = { 0 };

        patterns_add(arena, &rules, 0, c->patterns);
        FOR_EACH (path, ignored)
            assert_true(ignores(rules, *path));
        FOR_EACH (path, kept)
            assert_false(ignores(rules, *path));
    }
}

static void test_a_trailing_space_counts_only_if_it_is_escaped(void **state)
{
    struct patterns rules = { 0 };

    patterns_add(arena, &rules, 0, "a\\  \nb \n");
    assert_true(ignores(rules, "a "));
    assert_false(ignores(rules, "a"));
    assert_false(ignores(rules, "b "));
}

static void test_an_inner_file_is_anchored_at_its_folder_and_wins(void **state)
{
    struct patterns rules = { 0 };

    patterns_add(arena, &rules, 0, "*.csv\n");
    patterns_add(arena, &rules, 1, "/out\n!small.csv\n");
    assert_true(ignores(rules, "src/out"));
    assert_false(ignores(rules, "src/a/out"));
    assert_true(ignores(rules, "src/big.csv"));
    assert_false(ignores(rules, "src/small.csv"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_patterns_mean_what_the_gitignore_manual_says),
        TEST(test_a_trailing_space_counts_only_if_it_is_escaped),
        TEST(test_an_inner_file_is_anchored_at_its_folder_and_wins),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
