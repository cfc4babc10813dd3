#include "core/pricing.h"

#include "support.h"

static void test_a_models_rate_comes_before_the_clusters_and_the_default(void **state)
{
    struct rate set[] = {
        { .cluster = "yen", .gpu = "a100", .gpu_hour = 4 * MILLION, .cpu_hour = NONE },
        { .cluster = "yen", .gpu_hour = 2 * MILLION, .cpu_hour = MILLION / 10 },
        { .cluster = "rtu", .gpu_hour = NONE, .cpu_hour = MILLION },
        { .cluster = "free", .gpu_hour = 0, .cpu_hour = NONE },
    };
    struct rates rates = { .items = set, .count = COUNT(set) };
    struct shape shape = { .nodes = 1, .gpus = 3, .tasks = 2, .cpus_per_task = 5 };
    const struct {
        const char *cluster, *gpu;
        int64_t credits;
    } cases[] = {
        { "yen", "a100", 3 * 4 + 1 }, { "yen", "a40", 3 * 2 + 1 }, { "rtu", "a100", 3 + 10 },
        { "free", "a100", 0 },        { "other", "a100", 3 },
    };

    for (EACH_CASE(c, cases))
        assert_int_equal(price_per_hour(rates, c->cluster, c->gpu, &shape), c->credits * MILLION);
}

static void test_time_is_priced_to_the_nearest_millionth(void **state)
{
    const struct {
        int64_t per_hour, milliseconds, price;
    } cases[] = {
        { MILLION, 0, 0 },
        { MILLION, HOUR_MS, MILLION },
        { MILLION, 1000, 278 },
        { MILLION, 3000, 833 },
        { MILLION * MILLION, 8760 * HOUR_MS, 8760 * MILLION * MILLION },
    };

    for (EACH_CASE(c, cases))
        assert_int_equal(price_of_time(c->per_hour, c->milliseconds), c->price);
}

static void test_the_largest_price_is_beyond_any_allocation_and_does_not_overflow(void **state)
{
    struct rate rate = { .cluster = "yen",
                         .gpu_hour = LIMIT_RATE * MILLION,
                         .cpu_hour = LIMIT_RATE * MILLION };
    struct shape shape = {
        .nodes = 1, .gpus = LIMIT_COUNT, .tasks = LIMIT_COUNT, .cpus_per_task = LIMIT_COUNT
    };
    int64_t hourly =
        price_per_hour((struct rates){ .items = &rate, .count = 1 }, "yen", "a40", &shape);

    assert_true(price_of_time(hourly, LIMIT_TIME_S * SECOND_MS) > LIMIT_AMOUNT * MILLION);
}

static void test_an_accounts_own_allocation_pays_before_the_general_one(void **state)
{
    struct allocation set[] = {
        { .cluster = "yen" },
        { .cluster = "yen", .account = "abc" },
        { .cluster = "rtu", .account = "abc" },
    };
    struct allocations allocations = { .items = set, .count = COUNT(set) };

    assert_ptr_equal(allocation_for(allocations, "yen", "abc"), &set[1]);
    assert_ptr_equal(allocation_for(allocations, "yen", "xyz"), &set[0]);
    assert_ptr_equal(allocation_for(allocations, "yen", NULL), &set[0]);
    assert_null(allocation_for(allocations, "rtu", "xyz"));
    assert_null(allocation_for(allocations, "rtu", NULL));
    assert_true(cluster_is_metered(allocations, "rtu"));
    assert_false(cluster_is_metered(allocations, "other"));
}

static void test_lag_is_the_share_of_time_passed_less_the_share_used(void **state)
{
    const struct {
        int64_t spent, held, expires_day, today;
        double lag;
    } cases[] = {
        { 0, 0, 100, 50, 0.5 }, { 30, 20, 100, 50, 0 }, { 75, 0, 100, 25, -0.5 },
        { 0, 0, 100, 300, 1 },  { 0, 0, 0, 73, 0.2 }, /* without an end, it is paced over a year */
    };

    for (EACH_CASE(c, cases)) {
        struct allocation allocation = {
            .granted = 100, .spent = c->spent, .held = c->held, .expires = c->expires_day * DAY_MS
        };

        assert_float_equal(allocation_lag(&allocation, c->today * DAY_MS), c->lag, 1e-6);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_models_rate_comes_before_the_clusters_and_the_default),
        TEST(test_time_is_priced_to_the_nearest_millionth),
        TEST(test_the_largest_price_is_beyond_any_allocation_and_does_not_overflow),
        TEST(test_an_accounts_own_allocation_pays_before_the_general_one),
        TEST(test_lag_is_the_share_of_time_passed_less_the_share_used),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
