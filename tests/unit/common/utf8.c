#include "berth/base/utf8.h"

#include "support.h"

static void test_only_the_forms_of_rfc_3629_are_valid(void **state)
{
    const char *good[] = { "", "a\n", "é€😀", "\xed\x9f\xbf", "\xf4\x8f\xbf\xbf" };
    const char *bad[] = { "\x80",
                          "\xc3",
                          "\xe2\x82",
                          "\xc3(",
                          "\xc0\xaf",
                          "\xe0\x80\xaf",
                          "\xed\xa0\x80",
                          "\xf4\x90\x80\x80",
                          "\xf8\x90\x80\x80",
                          "\xff" };

    for (EACH_CASE(c, good))
        assert_true(utf8_is_valid(*c));
    for (EACH_CASE(c, bad))
        assert_false(utf8_is_valid(*c));
}

static void test_printable_text_has_nothing_for_a_terminal_to_act_on(void **state)
{
    const struct {
        const char *text, *printable;
    } cases[] = {
        { "é€😀", "é€😀" },
        { "a\tb\r\nc", "a b  c" },
        { "\x1b[2J\a\x7f", "?[2J??" },
        { "\xc2\x9bm", "?m" },
        { "\xe2\x80\xaetxt\xe2\x80\xac", "?txt?" },
        { "x\xffy", "x?y" },
    };

    for (EACH_CASE(c, cases)) {
        assert_string_equal(utf8_printable(arena, c->text), c->printable);
        assert_int_equal(utf8_is_plain(c->text), text_equal(c->text, c->printable));
    }
    assert_string_equal(utf8_printable_lines(arena, "a\x1b\nb\n"), "a?\nb\n");
}

static void test_repair_changes_only_text_that_is_not_valid(void **state)
{
    assert_null(utf8_repair(arena, NULL));
    assert_string_equal(utf8_repair(arena, "é\t\x1b\n"), "é\t\x1b\n");
    assert_string_equal(utf8_repair(arena, "é\xff\t\x1b\n"), "é? ?\n");
}

static void test_a_cut_keeps_whole_characters(void **state)
{
    const char *by_size[] = { "", "a", "a", "a", "a€", "a€b", "a€b" };

    for (EACH_CASE(c, by_size))
        assert_string_equal(utf8_cut(arena, "a€b", c - by_size), *c);
}

static void test_a_file_is_read_as_if_saved_on_unix(void **state)
{
    const char *cases[] = { "x\n\ny\n", "x\r\n\r\ny\r\n", "x\r\ry\r", "\xef\xbb\xbfx\n\r\ny\n" };
    const char *text;

    for (EACH_CASE(c, cases)) {
        assert_ok(utf8_from_file(arena, bytes_of(*c), &text, err));
        assert_string_equal(text, "x\n\ny\n");
    }
}

static void test_utf16_and_binary_files_are_refused(void **state)
{
    const char *text;

    assert_fails(
        utf8_from_file(arena, (struct bytes){ .data = "\xff\xfex\0", .size = 4 }, &text, err),
        ERROR_INVALID);
    assert_contains(err->text, "UTF-16");
    assert_fails(utf8_from_file(arena, (struct bytes){ .data = "x\0y", .size = 3 }, &text, err),
                 ERROR_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_only_the_forms_of_rfc_3629_are_valid),
        TEST(test_printable_text_has_nothing_for_a_terminal_to_act_on),
        TEST(test_repair_changes_only_text_that_is_not_valid),
        TEST(test_a_cut_keeps_whole_characters),
        TEST(test_a_file_is_read_as_if_saved_on_unix),
        TEST(test_utf16_and_binary_files_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
