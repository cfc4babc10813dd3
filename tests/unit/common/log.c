#include "berth/os/log.h"

#include "support.h"

static const char *value_as_logged(const char *value)
{
    return past(log_record(arena, 1, LOG_INFO, "", TEXTS("key", value)), " key=");
}

static void test_a_record_has_its_time_level_message_and_fields(void **state)
{
    assert_text(log_record(arena, 1500, LOG_WARNING, "late", TEXTS("job", "12", "user", NULL)),
                "time=1970-01-01T00:00:01.500Z level=warning msg=\"late\" job=12");
}

static void test_no_value_can_leave_its_field_or_its_line(void **state)
{
    const char *cases[][2] = {
        { "", "\"\"" },
        { "a b=c", "\"a b=c\"" },
        { "a\" level=error \\", "\"a\\\" level=error \\\\\"" },
        { "a\r\nb\033[2J\xff", "\"a \\nb?[2J?\"" },
    };

    for (EACH_CASE(c, cases))
        assert_text(value_as_logged((*c)[0]), (*c)[1]);
}

static void test_tokens_and_passwords_are_masked(void **state)
{
    const char *cases[][2] = {
        { text_format(arena, "berth_%s.", repeated('a', 64)), "berth_***." },
        { "berth_face", "berth_face" },
        { "postgresql://berth:p@ss@db/berth", "postgresql://***@db/berth" },
        { "https://lab/users/a@b", "https://lab/users/a@b" },
        { "https://", "https://" },
    };

    for (EACH_CASE(c, cases))
        assert_text(value_as_logged((*c)[0]), (*c)[1]);
}

static void test_a_message_can_be_read_back(void **state)
{
    const char *message = "two \"lines\",\nand a \\n";

    assert_text(log_message_of(arena, log_record(arena, 1, LOG_ERROR, message, TEXTS("a", "b"))),
                message);
    assert_text(log_message_of(arena, "plain msg=\"a\""), "plain msg=\"a\"");
    assert_text(log_message_of(arena, "time=1 msg=\"cut short\\"), "cut short\\");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_record_has_its_time_level_message_and_fields),
        TEST(test_no_value_can_leave_its_field_or_its_line),
        TEST(test_tokens_and_passwords_are_masked),
        TEST(test_a_message_can_be_read_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
