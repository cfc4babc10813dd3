#include "output/terminal.h"
#include "support.h"

/* What the filter lets through of LOG, which must not depend on how LOG is split into parts. */
static const char *shown(const char *log)
{
    const char *whole = NULL;
    size_t size = strlen(log);

    for (size_t cut = 0; cut <= size; cut++) {
        struct bytes parts[] = { { .data = log, .size = cut },
                                 { .data = log + cut, .size = size - cut } };
        struct log_filter filter = { 0 };
        struct buf out = { .arena = arena };

        for (size_t i = 0; i < COUNT(parts); i++) {
            struct bytes passed = log_filter_pass(arena, &filter, parts[i]);

            buf_add(&out, passed.data, passed.size);
        }
        whole = text_or(whole, buf_text(&out));
        assert_string_equal(buf_text(&out), whole);
    }
    return whole;
}

static void test_text_colours_and_progress_bars_pass(void **state)
{
    const char *cases[] = { "plain\ttext\r\n", "25 °C, 3 µs, é€😀 ███", "\x1b[1;31mred\x1b[0m\x1b[m",
                            "\x1b[38;2;255;128;0mtrue colour", " 10%\r\x1b[K 20%\b\x1b[2A\x1b[1G" };

    for (EACH_CASE(c, cases))
        assert_string_equal(shown(*c), *c);
}

static void test_sequences_that_act_on_the_terminal_are_dropped(void **state)
{
    const char *cases[] = { "\x1b[2J",    "\x1b[H", "\x1b[6n",        "\x1b[21t", "\x1b[?1049h",
                            "\x1b[>4;2m", "\033c",  "\a\x05\x0e\x7f", "\xc2\x9b" };

    for (EACH_CASE(c, cases))
        assert_string_equal(shown(text_format(arena, "<%s>", *c)), "<>");
}

static void test_no_control_is_left_of_a_title_a_clipboard_or_a_broken_sequence(void **state)
{
    const char *cases[] = {
        "\x1b]0;title\a", "\x1b]52;c;aGk=\x1b\\", "\x1bP$q\x1b\\",
        "\x1b\x1b[2J",    "\x1b[\x1b[2J",         "\x1b\a[2J",
        "\xc2\xc2\x9b",   "\xc2\a\x9b",           text_format(arena, "\x1b[%sJ", repeated('1', 100))
    };

    for (EACH_CASE(c, cases)) {
        const char *text = shown(text_format(arena, "%s end", *c));

        assert_null(strpbrk(text, "\x1b\a"));
        assert_null(strstr(text, "\xc2\x9b"));
        assert_contains(text, " end");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_text_colours_and_progress_bars_pass),
        TEST(test_sequences_that_act_on_the_terminal_are_dropped),
        TEST(test_no_control_is_left_of_a_title_a_clipboard_or_a_broken_sequence),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
