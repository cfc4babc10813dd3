#include "output/diagnosis.h"

#include "support.h"

static void test_advice_fits_a_terminal_and_its_command_stays_whole(void **state)
{
    const char *advice = "Ask for more time: berth rerun 12 --time 2h";

    assert_text(hang_advice(arena, "", advice, 0, 80), advice);
    assert_text(hang_advice(arena, "try", advice, 4, 20),
                "try Ask for more\n    time:\n    berth rerun 12 --time 2h");
    assert_text(hang_advice(arena, "", "Use a smaller batch.", 0, 13), "Use a smaller\nbatch.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_advice_fits_a_terminal_and_its_command_stays_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
