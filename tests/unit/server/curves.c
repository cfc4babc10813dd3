#include <math.h>

#include "berth/base/limits.h"
#include "curves/curve.h"
#include "curves/metric_lines.h"
#include "support.h"

static void describe(struct buf *out, struct metric_lines lines)
{
    FOR_EACH (each, lines) {
        buf_printf(out, "%s=%g", each->name, each->value);
        if (!isnan(each->step))
            buf_printf(out, "@%g", each->step);
        buf_printf(out, " ");
    }
}

/* What TEXT gives. It must give the same when it arrives in two parts, wherever it is cut. */
static const char *read_all(const char *text)
{
    const char *whole = NULL;

    for (size_t cut = 0; cut <= strlen(text); cut++) {
        struct metric_lines first = metric_lines_read(arena, (struct bytes){ text, cut }, false),
                            rest = metric_lines_read(arena, bytes_of(text + first.used), true);
        struct buf out = { .arena = arena };

        describe(&out, first);
        describe(&out, rest);
        buf_printf(&out, "skipped %d", (int)(first.skipped + rest.skipped));
        whole = text_or(whole, buf_text(&out));
        assert_text(buf_text(&out), whole);
    }
    return whole;
}

static void test_numbers_are_read_as_programs_write_them(void **state)
{
    assert_text(read_all("{\"step\": 1, \"loss\": 0.5, \"val\": {\"acc\": 1e-3}}\n{\"n\": -2}\n"),
                "loss=0.5@1 val.acc=0.001@1 n=-2 skipped 0");
    assert_text(read_all("\xef\xbb\xbf{ \"a\" :\t.5 }\r\n\r\n{\"b\": \"0.25\"}{c: 3}"),
                "a=0.5 b=0.25 c=3 skipped 0");
    assert_text(read_all("[\n  {\n    \"a\": 1,\n    \"b\": {\n      \"c\": 2\n    }\n  },\n"
                         "  {\"a\": 3}\n]"),
                "a=1 b.c=2 a=3 skipped 0");
    assert_text(read_all("{\"a\": 123456789012345678901234567890}"), "a=1.23457e+29 skipped 0");
}

static void test_what_is_no_number_is_ignored(void **state)
{
    assert_text(
        read_all("{\"ok\": true, \"x\": null, \"l\": [1, {\"y\": 2}, {\"y\": 3}], \"e\": \"\","
                 " \"s\": \"a \\\"{\\\\\", \"t\": \"{\", \"u\": \"\\ud83d\\ude00\", \"a\": 1}"),
        "a=1 skipped 0");
}

static void test_all_that_is_not_finite_is_nan_and_hides_nothing(void **state)
{
    assert_text(read_all("{\"a\": NaN, \"b\": -Infinity, \"c\": 1e999, \"d\": 4, \"step\": nan}"),
                "a=nan b=nan c=nan d=4 skipped 0");
}

static void test_a_line_that_is_cut_anywhere_does_not_hide_the_next(void **state)
{
    const char *line = "{\"step\": 5, \"loss\": 0.25, \"val\": {\"acc\": 1}, \"l\": [1, 2]}";

    for (int cut = 1; cut < (int)strlen(line); cut++) {
        const char *half = text_format(arena, "%.*s", cut, line), *end = text_trim(arena, half);

        assert_text(read_all(text_format(arena, "%s\n{\"a\": 1}\n", half)), "a=1 skipped 1");
        assert_text(read_all(text_format(arena, "{\"a\": 1}\n%s", half)), "a=1 skipped 1");
        assert_text(read_all(text_format(arena, "%s{\"a\": 1}\n{\"b\": 2}", half)),
                    end[strlen(end) - 1] == ':' || texts_have(TEXTS("[", "[1,"), strchr(end, '['))
                        ? "b=2 skipped 1" /* the next line looks like the value that was due */
                        : "a=1 b=2 skipped 1");
    }
}

static void test_other_text_and_unfit_names_are_counted(void **state)
{
    assert_text(read_all("loss=0.5\n{'a': 1}x\n{\"\\u001b[2J\": 1, \"\": 2, \"b\": 3}\n"),
                "a=1 b=3 skipped 4");
    assert_text(read_all(text_format(arena, "{\"%0101d\": 1, \"a\": 2}", 0)), "a=2 skipped 1");
}

static void test_an_object_past_the_limit_is_given_up(void **state)
{
    struct bytes endless = bytes_of(text_format(arena, "{\"a\": %0*d", (int)LIMIT_METRIC_LINE, 0));

    assert_int_equal(metric_lines_read(arena, endless, false).used, endless.size);
}

static void test_a_point_without_a_step_gets_one(void **state)
{
    struct curve counted = { 0 }, stepped = { 0 };

    curve_add(arena, &counted, NAN, 0.5);
    curve_add(arena, &counted, NAN, NAN);
    curve_add(arena, &stepped, 70, 1);
    curve_add(arena, &stepped, NAN, 1e20);
    assert_text(curve_write(arena, &counted),
                "{\"has_steps\":false,\"points\":[[1,0.5,0],[2,null,1]]}");
    assert_text(curve_write(arena, &stepped),
                "{\"has_steps\":true,\"points\":[[70,1,0],[70,1e20,1]]}");
}

static struct curve noisy_curve(int count, int thinned_every)
{
    struct curve curve = { 0 };

    for (int i = 0; i < count; i++) {
        curve_add(arena, &curve, i,
                  i == 31337   ? 1e6
                  : i == 777   ? -5
                  : i == 50001 ? NAN
                               : i * 79 % 997);
        if (i % thinned_every == 0)
            curve_thin(&curve);
    }
    curve_thin(&curve);
    return curve;
}

static void test_thinning_keeps_the_ends_and_every_spike(void **state)
{
    struct curve once = noisy_curve(100000, 100000), often = noisy_curve(100000, 13);
    const char *text = curve_write(arena, &once);
    struct texts kept = TEXTS("[[0,", "[777,-5,", "[31337,1000000,", "[50001,null,", ",99999]]");

    assert_int_equal(noisy_curve(LIMIT_CURVE_POINTS, 1).count, LIMIT_CURVE_POINTS);
    assert_in_range(once.count, LIMIT_CURVE_POINTS / 2, LIMIT_CURVE_POINTS);
    assert_text(curve_write(arena, &often), text);
    FOR_EACH (point, kept)
        assert_non_null(strstr(text, *point));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_numbers_are_read_as_programs_write_them),
        TEST(test_what_is_no_number_is_ignored),
        TEST(test_all_that_is_not_finite_is_nan_and_hides_nothing),
        TEST(test_a_line_that_is_cut_anywhere_does_not_hide_the_next),
        TEST(test_other_text_and_unfit_names_are_counted),
        TEST(test_an_object_past_the_limit_is_given_up),
        TEST(test_a_point_without_a_step_gets_one),
        TEST(test_thinning_keeps_the_ends_and_every_spike),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
