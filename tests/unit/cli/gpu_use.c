#include "output/gpu_use.h"

#include "support.h"

static void test_a_sparkline_is_even_in_time_however_the_samples_lie(void **state)
{
    struct gpu_use use = { 56, 8 * KIB, 16 * KIB };

    LIST_ADD(arena, use.samples, { 1, 0, 0 });
    LIST_ADD(arena, use.samples, { 2, NONE, NONE });
    LIST_ADD(arena, use.samples, { 3, 30, 4 * KIB });
    LIST_ADD(arena, use.samples, { 6, 100, 8 * KIB });
    assert_text(gpu_lines(arena, &use).utilisation, "▁ ▃███  56% on average");
    assert_text(gpu_lines(arena, &use).memory, "▁ ▃▅▅▅  peak 8G of 16G");
}

static void test_a_long_run_fits_the_line_and_keeps_its_peak(void **state)
{
    struct gpu_use use = { 50, 16 * KIB, 16 * KIB };

    for (int64_t i = 1; i <= LIMIT_GPU_SAMPLES; i++)
        LIST_ADD(arena, use.samples, { i * 4096, i > 60 ? 100 : 0, i == 2 ? 16 * KIB : 0 });
    assert_text(gpu_lines(arena, &use).utilisation,
                "▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁████████████████████  50% on average");
    assert_non_null(text_after(gpu_lines(arena, &use).memory, "█▁▁"));
}

static void test_values_that_nvidia_smi_lacks_are_not_shown_as_zero(void **state)
{
    struct gpu_use use = { NONE, NONE, NONE };

    LIST_ADD(arena, use.samples, { 1, NONE, NONE });
    assert_contains(gpu_lines(arena, &use).utilisation, "does not measure");
    assert_null(gpu_lines(arena, &use).memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_sparkline_is_even_in_time_however_the_samples_lie),
        TEST(test_a_long_run_fits_the_line_and_keeps_its_peak),
        TEST(test_values_that_nvidia_smi_lacks_are_not_shown_as_zero),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
