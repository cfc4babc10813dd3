#include "berth/base/backoff.h"
#include "support.h"

static void waits_double_up_to_the_ceiling_and_start_over(void **state)
{
    static const int64_t steps[] = { 200, 400, 800, 1600, 3200, 5000, 5000 };
    struct backoff backoff = { 200, 5000 };

    for (int round = 0; round < 100; round++, backoff.last_ms = 0)
        for (size_t i = 0; i < COUNT(steps); i++)
            assert_in_range(backoff_next(&backoff), steps[i] / 2, steps[i]);
}

static void those_who_fail_together_return_apart(void **state)
{
    int tenths[10] = { 0 };

    for (int agent = 0; agent < 2000; agent++)
        tenths[(10000 - backoff_next(&(struct backoff){ 10000, 10000 })) * 10 / 5001]++;
    for (size_t i = 0; i < COUNT(tenths); i++)
        assert_in_range(tenths[i], 100, 320); /* over seven standard deviations either way */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(waits_double_up_to_the_ceiling_and_start_over),
        TEST(those_who_fail_together_return_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
