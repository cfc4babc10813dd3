#include "berth/os/wrap.h"
#include "support.h"

static void test_a_shell_reads_a_quoted_text_back_as_one_word(void **state)
{
    const char *cases[] = { "",   "plain", "a b",       "it's",     "''", "\"",
                            "\\", "$HOME", "$(echo x)", "`echo x`", "*",  "~",
                            "#",  "{a,b}", "a\nb",      "a;b&c|d",  "é" };

    for (EACH_CASE(c, cases)) {
        const char *script = text_format(arena, "printf '<%%s>' %s end", text_quote(arena, *c));
        struct process shell = { .argv = TEXTS("bash", "--norc", "-c", script) };
        struct process_result result;

        assert_ok(process_run(arena, &shell, 60 * SECOND_MS, &result, err));
        assert_string_equal(result.out, text_format(arena, "<%s><end>", *c));
    }
}

static void test_a_plain_word_is_not_quoted(void **state)
{
    assert_string_equal(text_quote(arena, "--out=runs/a_1.txt"), "--out=runs/a_1.txt");
}

static void test_fields_may_be_empty_but_words_may_not(void **state)
{
    assert_string_equal(texts_join(arena, text_split(arena, ",a,,b,", ','), "|"), "|a||b|");
    assert_string_equal(texts_join(arena, text_words(arena, ",a, b,", ", "), "|"), "a|b");
    assert_int_equal(text_split(arena, "", ',').count, 1);
    assert_int_equal(text_words(arena, "", ",").count, 0);
}

static void test_null_equals_only_null(void **state)
{
    assert_true(text_equal(NULL, NULL));
    assert_false(text_equal(NULL, ""));
    assert_false(text_equal("", NULL));
}

static void test_a_buffer_takes_nothing_that_would_pass_its_limit(void **state)
{
    struct buf buf = { .arena = arena, .limit = 4 };

    assert_true(buf_add(&buf, "abc", 3));
    assert_false(buf_add(&buf, "de", 2));
    assert_true(buf_add(&buf, "d", 1));
    assert_string_equal(buf_text(&buf), "abcd");
}

static void test_wrapping_breaks_sentences_but_not_commands(void **state)
{
    const struct {
        const char *text, *wrapped;
    } cases[] = {
        { "", "" },
        { "é é é é é é é é é éé", "é é é é é é é é é éé" },
        { "one  two three four five", "one  two three four\nfive" },
        { "no:\n\n  yen has a30, not a100", "no:\n\n  yen has a30, not\n    a100" },
        { "and then `berth ls -a`.", "and then\n`berth ls -a`." },
        { "a `far too long to be kept whole`", "a `far too long to\nbe kept whole`" },
        { "run: berth rerun 12 --time 4h", "run:\nberth rerun 12 --time 4h" },
    };

    for (EACH_CASE(c, cases)) {
        assert_string_equal(text_wrap(arena, c->text, 20), c->wrapped);
        assert_string_equal(text_wrap(arena, c->text, 0), c->text);
    }
    assert_string_equal(text_hang(arena, "why", "one two three", 5, 12),
                        "why  one two\n     three");
    assert_string_equal(text_hang(arena, "reason", "one", 5, 12), "reason\n     one");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_shell_reads_a_quoted_text_back_as_one_word),
        TEST(test_a_plain_word_is_not_quoted),
        TEST(test_fields_may_be_empty_but_words_may_not),
        TEST(test_wrapping_breaks_sentences_but_not_commands),
        TEST(test_null_equals_only_null),
        TEST(test_a_buffer_takes_nothing_that_would_pass_its_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
