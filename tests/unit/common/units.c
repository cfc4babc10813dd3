#include "support.h"

#define REFUSED NONE

struct reading {
    const char *text;
    int64_t value;
};

static void assert_reads(parse_fn *parse, const struct reading *reading)
{
    int64_t value = 0;

    if (reading->value == REFUSED) {
        assert_fails(parse(arena, reading->text, &value, err), ERROR_INVALID);
        assert_contains(err->text, reading->text);
    } else {
        assert_ok(parse(arena, reading->text, &value, err));
        assert_int_equal(value, reading->value);
    }
}

static void test_a_count_is_plain_digits_within_the_limit(void **state)
{
    const struct reading cases[] = {
        { "0", 0 },
        { "010", 10 },
        { "1000000", 1000000 },
        { "1000001", REFUSED },
        { "", REFUSED },
        { "-1", REFUSED },
        { "1.5", REFUSED },
        { "0x10", REFUSED },
        { "99999999999999999999", REFUSED },
    };

    for (EACH_CASE(c, cases))
        assert_reads(parse_count, c);
    assert_reads(parse_positive, &(struct reading){ "0", REFUSED });
}

static void test_a_size_is_rounded_up_to_its_unit(void **state)
{
    const struct reading mib[] = {
        { "500", 500 },    { "40G", 40960 },   { "40gb", 40960 },  { "1.5GiB", 1536 },
        { "1T", 1048576 }, { "1025K", 2 },     { "0", REFUSED },   { "G", REFUSED },
        { "4X", REFUSED }, { "4Gx", REFUSED }, { "-4G", REFUSED }, { "999999999999T", REFUSED },
    };
    const struct reading gb[] = { { "24", 24 }, { "24G", 24 }, { "32480M", 32 }, { "1T", 1024 } };

    for (EACH_CASE(c, mib))
        assert_reads(parse_mib, c);
    for (EACH_CASE(c, gb))
        assert_reads(parse_gb, c);
}

static void test_times_take_every_form_in_the_sbatch_manual(void **state)
{
    const struct reading cases[] = {
        { "90", 5400 },      { "5:30", 330 },    { "100:00:00", 360000 }, { "24:0:0", 86400 },
        { "1-", 86400 },     { "2-12", 216000 }, { "1-2:03", 93780 },     { "1-02:03:04", 93784 },
        { "", REFUSED },     { "1:", REFUSED },  { "-1", REFUSED },       { "1:2:3:4", REFUSED },
        { "soon", REFUSED },
    };

    for (EACH_CASE(c, cases)) {
        assert_reads(parse_slurm_time, c);
        assert_reads(parse_time_limit, c);
    }
}

static void test_a_duration_has_units_from_the_longest_down(void **state)
{
    const struct reading cases[] = {
        { "30s", 30 },        { "1h30m", 5400 },
        { "1.5H", 5400 },     { "1w1d", 691200 },
        { "30m1h", REFUSED }, { "1h1h", REFUSED },
        { "1h30", REFUSED },  { "0s", REFUSED },
        { "367d", REFUSED },  { "999999999999w", REFUSED },
    };

    for (EACH_CASE(c, cases)) {
        assert_reads(parse_time_limit, c);
        assert_reads(parse_interval, c);
    }
    assert_reads(parse_interval, &(struct reading){ "90", 90 });
}

static void test_an_amount_is_read_and_printed_exactly(void **state)
{
    const struct reading cases[] = {
        { "0", 0 },
        { "5000", 5000 * MILLION },
        { "-12.5", -12500000 },
        { "-0.000001", -1 },
        { "999999999999.999999", INT64_C(999999999999999999) },
        { "0.0000001", REFUSED },
        { "1e3", REFUSED },
        { "-", REFUSED },
        { "1000000000000", REFUSED },
    };

    for (EACH_CASE(c, cases)) {
        assert_reads(parse_amount, c);
        if (c->value != REFUSED)
            assert_string_equal(format_amount(arena, c->value), c->text);
    }
}

static void test_an_amount_is_read_as_it_was_meant_or_refused(void **state)
{
    const struct reading cases[] = {
        { "10,000", 10000 * MILLION },
        { "10k", 10000 * MILLION },
        { " 10 K ", 10000 * MILLION },
        { "10 000", 10000 * MILLION },
        { "10\u202f000", 10000 * MILLION },
        { "10'000", 10000 * MILLION },
        { "1,5", 1500000 },
        { "0,134", 134000 },
        { "1.125", 1125000 },
        { ".5", 500000 },
        { "-1,5k", -1500 * MILLION },
        { "2.5M", 2500000 * MILLION },
        { "1,234,567", 1234567 * MILLION },
        { "1.234.567", 1234567 * MILLION },
        { "1,234.5", 1234500000 },
        { "1.234,5", 1234500000 },
        { "1,500", REFUSED },
        { "10.000", REFUSED },
        { "2.500", REFUSED },
        { "12.750", REFUSED },
        { "0.070", 70000 },
        { "1,2,3", REFUSED },
        { "1,23.4", REFUSED },
        { "10 00", REFUSED },
        { "1 000,000.5", REFUSED },
        { "10m", REFUSED },
        { "10kk", REFUSED },
        { "k", REFUSED },
        { "5,", REFUSED },
        { "--5", REFUSED },
        { "1000000M", REFUSED },
        { "", REFUSED },
    };

    for (EACH_CASE(c, cases))
        assert_reads(parse_amount, c);
}

static void test_a_date_is_read_as_it_was_meant_or_refused(void **state)
{
    const struct {
        const char *text, *first, *last;
    } cases[] = {
        { "2026-03-01", "2026-02-28T23:00:00Z", "2026-03-01T22:59:59Z" },
        { " 2026/3/1 ", "2026-02-28T23:00:00Z", "2026-03-01T22:59:59Z" },
        { "1 March 2026", "2026-02-28T23:00:00Z", "2026-03-01T22:59:59Z" },
        { "Mar 1, 2026", "2026-02-28T23:00:00Z", "2026-03-01T22:59:59Z" },
        { "2026-03", "2026-02-28T23:00:00Z", "2026-03-31T21:59:59Z" },
        { "december 2026", "2026-11-30T23:00:00Z", "2026-12-31T22:59:59Z" },
        { "29.03.2026", "2026-03-28T23:00:00Z", "2026-03-29T21:59:59Z" }, /* a day of 23 hours */
        { "3/29/2026", "2026-03-28T23:00:00Z", "2026-03-29T21:59:59Z" },
        { "2/2/2026", "2026-02-01T23:00:00Z", "2026-02-02T22:59:59Z" },
        { "2026-03-01 14:00", "2026-03-01T13:00:00Z", "2026-03-01T13:00:00Z" },
    };
    const char *refused[] = { "",        "2026",      "03/04",      "1/2/26",      "2026-02-30",
                              "2026-13", "2026-03-",  "2026-03-00", "13/13/2026",  "March 1",
                              "7",       "7 monkeys", "ago",        "2026-03-01x", "3M" };
    int64_t time_ms;

    set_time_zone("CET-1CEST,M3.5.0,M10.5.0/3");
    for (EACH_CASE(c, cases)) {
        assert_ok(parse_date_time(arena, c->text, &time_ms, err));
        assert_text(clock_format(arena, time_ms), c->first);
        assert_ok(parse_expiry(arena, c->text, &time_ms, err));
        assert_text(clock_format(arena, time_ms), c->last);
    }
    for (EACH_CASE(c, refused))
        assert_reads(parse_date_time, &(struct reading){ *c, REFUSED });
    assert_reads(parse_expiry, &(struct reading){ "7d", REFUSED });
    assert_fails(parse_date_time(arena, "01/02/2026", &time_ms, err), ERROR_INVALID);
    assert_contains(err->text, "could be 2026-02-01 or 2026-01-02");
}

static void test_yesterday_is_a_whole_day(void **state)
{
    int64_t before = clock_now() / DAY_MS, first, last;

    set_time_zone("UTC0");
    assert_ok(parse_date_time(arena, "Yesterday", &first, err));
    assert_ok(parse_last_day(arena, "yesterday", &last, err));
    assert_true(first % DAY_MS == 0 && (last + 1) % DAY_MS == 0);
    assert_in_range(first / DAY_MS + 1, before, clock_now() / DAY_MS);
    assert_in_range(last / DAY_MS + 1, before, clock_now() / DAY_MS);
}

static void test_a_week_or_a_weekday_is_named_as_people_do(void **state)
{
    const int64_t a_monday = 4 * DAY_MS, week = 7 * DAY_MS; /* the first of 1970 */
    const struct {
        const char *text;
        int64_t start, length, oldest;
    } cases[] = {
        { "this week", a_monday, week, week },
        { "Last Week", a_monday, week, 2 * week },
        { "wednesday", a_monday + 2 * DAY_MS, DAY_MS, week },
    };
    int64_t before = clock_now(), first, last;

    set_time_zone("UTC0");
    for (EACH_CASE(c, cases)) {
        assert_ok(parse_date_time(arena, c->text, &first, err));
        assert_ok(parse_last_day(arena, c->text, &last, err));
        assert_int_equal(first % week, c->start);
        assert_int_equal((last + 1 - first) % week, c->length % week);
        assert_in_range(first + c->oldest, before, clock_now() + week);
    }
    assert_ok(parse_last_day(arena, "last month", &last, err));
    assert_contains(clock_format(arena, last + 1), "-01T00:00:00Z");
    assert_in_range(last, before - 32 * DAY_MS, clock_now());
    assert_ok(parse_date_time(arena, "last year", &first, err));
    assert_ok(parse_last_day(arena, "last year", &last, err));
    assert_contains(clock_format(arena, first), "-01-01T00:00:00Z");
    assert_in_range((last + 1 - first) / DAY_MS, 365, 366);
    assert_in_range(last, before - 366 * DAY_MS, clock_now());
    assert_int_equal(parse_expiry(arena, "monday", &last, err), -1); /* it would be past */
}

static void test_a_last_day_lasts_to_its_end(void **state)
{
    set_time_zone("UTC0");
    assert_reads(parse_date_time, &(struct reading){ "2000-01-01", INT64_C(946684800000) });
    assert_reads(parse_last_day, &(struct reading){ "1999-12-31", INT64_C(946684799999) });
    assert_reads(parse_last_day, &(struct reading){ "2000-01-01T00:00Z", INT64_C(946684800000) });
}

static void test_a_duration_as_a_time_means_that_long_ago(void **state)
{
    int64_t before = clock_now(), time_ms;
    const char *weeks[] = { "7d", "1w", "7 days", "1 Week ago", "168 hours" };

    for (EACH_CASE(c, weeks)) {
        assert_ok(parse_date_time(arena, *c, &time_ms, err));
        assert_in_range(time_ms + 7 * DAY_MS, before, clock_now());
    }
    assert_ok(parse_date_time(arena, "3mo", &time_ms, err));
    assert_in_range((before - time_ms) / DAY_MS, 88, 93);
}

static void test_a_name_is_safe_in_a_path_and_a_shell(void **state)
{
    const char *good[] = { "a", "ada@lab.org", "v100-32g", repeated('x', LIMIT_NAME) };
    const char *bad[] = { NULL,  "",    "..", "-rf", "a/b",
                          "a b", "a;b", "$a", "é",   repeated('x', LIMIT_NAME + 1) };

    for (EACH_CASE(c, good))
        assert_ok(check_name("a name", *c, err));
    for (EACH_CASE(c, bad))
        assert_fails(check_name("a name", *c, err), ERROR_INVALID);
}

static void test_numbers_are_printed_for_people(void **state)
{
    const struct {
        const char *text, *expected;
    } cases[] = {
        { format_duration(arena, 0), "0s" },
        { format_duration(arena, 5400), "1h30m" },
        { format_duration(arena, 8 * 86400 + 1), "8d1s" },
        { format_clock(arena, 360061), "100:01:01" },
        { format_bytes(arena, 1023), "1023B" },
        { format_bytes(arena, 1536 * MIB), "1.5G" },
        { format_rounded(arena, 12345678), "12.35" },
        { format_rounded(arena, -12345678), "-12.35" },
        { format_rounded(arena, 1261999750000), "1261999.75" },
        { format_rounded(arena, 278), "0.00028" },
    };

    for (EACH_CASE(c, cases))
        assert_string_equal(c->text, c->expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_count_is_plain_digits_within_the_limit),
        TEST(test_a_size_is_rounded_up_to_its_unit),
        TEST(test_times_take_every_form_in_the_sbatch_manual),
        TEST(test_a_duration_has_units_from_the_longest_down),
        TEST(test_an_amount_is_read_and_printed_exactly),
        TEST(test_an_amount_is_read_as_it_was_meant_or_refused),
        TEST(test_a_date_is_read_as_it_was_meant_or_refused),
        TEST(test_yesterday_is_a_whole_day),
        TEST(test_a_week_or_a_weekday_is_named_as_people_do),
        TEST(test_a_last_day_lasts_to_its_end),
        TEST(test_a_duration_as_a_time_means_that_long_ago),
        TEST(test_a_name_is_safe_in_a_path_and_a_shell),
        TEST(test_numbers_are_printed_for_people),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
