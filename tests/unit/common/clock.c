#include "support.h"

#define Y2K INT64_C(946684800000)

static void test_a_time_is_in_its_own_zone_or_else_the_local_one(void **state)
{
    const struct {
        const char *text;
        int64_t time_ms;
    } cases[] = {
        { "2000-01-01T00:00:00Z", Y2K },
        { "2000-01-01 00:00Z", Y2K },
        { "2000-01-01T00:00:00.5Z", Y2K + 500 },
        { "2000-01-01T00:00:00.123456Z", Y2K + 123 },
        { "2000-01-01T05:30:00+05:30", Y2K },
        { "1999-12-31T20:30:00-03:30", Y2K },
        { "2000-01-01 02:00:00+02", Y2K },
        { "2000-02-29T00:00:00Z", Y2K + 59 * DAY_MS },
        { "2038-01-19T03:14:08Z", INT64_C(2147483648000) },
        { "2000-01-01", Y2K - HOUR_MS },
        { "2000-07-01T00:00", Y2K + 182 * DAY_MS - 2 * HOUR_MS },
    };
    int64_t time_ms;

    set_time_zone("CET-1CEST,M3.5.0,M10.5.0/3");
    for (EACH_CASE(c, cases)) {
        assert_true(clock_parse(c->text, &time_ms));
        assert_int_equal(time_ms, c->time_ms);
    }
}

static void test_what_is_no_time_is_refused(void **state)
{
    const char *cases[] = { "",
                            "today",
                            "2026-03",
                            "2026-13-01",
                            "2026-02-29",
                            "2100-02-29",
                            "2026-04-31",
                            "26-03-01",
                            "2026-03-01T25:00",
                            "2026-03-01T12",
                            "2026-03-01T12:00Zx",
                            "2026-03-01T12:00+" };
    int64_t time_ms;

    for (EACH_CASE(c, cases))
        assert_false(clock_parse(*c, &time_ms));
}

static void test_times_are_printed_in_utc(void **state)
{
    set_time_zone("EST5");
    assert_string_equal(clock_format(arena, Y2K + 999), "2000-01-01T00:00:00Z");
    assert_string_equal(clock_format_exact(arena, Y2K + 7), "2000-01-01T00:00:00.007Z");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_time_is_in_its_own_zone_or_else_the_local_one),
        TEST(test_what_is_no_time_is_refused),
        TEST(test_times_are_printed_in_utc),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
