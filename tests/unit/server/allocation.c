/* What an allocation can pay for, the site balance beside it, and its forecast. */
#include "core/credits/forecast.h"
#include "core/credits/site_balance.h"

#include "support.h"

#define NOW INT64_C(1800000000000)
#define CREDITS(count) ((count)*MILLION)

static struct allocation granted(int64_t amount, int64_t spent)
{
    return (struct allocation){ .cluster = "yen",
                                .unit = "gpu-hours",
                                .granted = CREDITS(amount),
                                .spent = CREDITS(spent),
                                .starts = NOW - 100 * DAY_MS };
}

static void assert_obstacle(const struct allocation *allocation, int64_t price,
                            enum availability availability, const char *reason)
{
    struct obstacle obstacle = allocation_obstacle(arena, allocation, CREDITS(price), 3600, NOW);

    assert_int_equal(obstacle.availability, availability);
    assert_contains(text_or(obstacle.reason, "none"), reason);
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
    assert_ptr_equal(allocation_for(allocations, "yen", "ABC"), &set[1]);
    assert_ptr_equal(allocation_for(allocations, "yen", "xyz"), &set[0]);
    assert_ptr_equal(allocation_for(allocations, "yen", NULL), &set[0]);
    assert_null(allocation_for(allocations, "rtu", "xyz"));
    assert_null(allocation_for(allocations, "rtu", NULL));
    assert_true(cluster_is_metered(allocations, "rtu"));
    assert_false(cluster_is_metered(allocations, "other"));
}

static void test_an_overdraft_can_be_spent_and_a_later_start_is_waited_for(void **state)
{
    struct allocation allocation = granted(100, 110);

    allocation.overdraft = CREDITS(25);
    assert_obstacle(&allocation, 15, AVAILABILITY_NOW, "none");
    assert_obstacle(&allocation, 16, AVAILABILITY_NEVER, "15 are left with the overdraft");
    allocation.starts = NOW + DAY_MS;
    assert_obstacle(&allocation, 15, AVAILABILITY_WAIT, "starts at 2027-01-16");
}

static void test_the_lower_of_the_two_balances_decides(void **state)
{
    struct allocation allocation = granted(100, 40);

    allocation.site_is_fresh = true;
    allocation.site = (struct site_balance){ NULL, NULL, CREDITS(500), NONE, NONE };
    assert_obstacle(&allocation, 61, AVAILABILITY_NEVER, "60 are left;");
    assert_int_equal(allocation_difference(&allocation), CREDITS(440));

    allocation.site.available = CREDITS(30);
    allocation.site_outdated = CREDITS(5);
    assert_obstacle(&allocation, 25, AVAILABILITY_NOW, "none");
    assert_obstacle(&allocation, 26, AVAILABILITY_NEVER, "25 are left by the site's own balance");
    assert_int_equal(allocation_difference(&allocation), CREDITS(-35));
}

static void test_a_sites_reservations_and_credit_limit_are_not_shown_as_a_difference(void **state)
{
    struct allocation allocation = granted(100, 40);

    allocation.held = CREDITS(20);
    allocation.overdraft = CREDITS(10);
    allocation.site_is_fresh = true;
    allocation.site = (struct site_balance){ NULL, NULL, CREDITS(50), CREDITS(20), CREDITS(10) };
    assert_int_equal(allocation_difference(&allocation), 0);
    assert_obstacle(&allocation, 50, AVAILABILITY_NOW, "none");
    assert_obstacle(&allocation, 51, AVAILABILITY_WAIT, "other jobs hold");
}

static void add_report(struct agent_balances_list *reports, int64_t hours_ago, const char *account,
                       const char *unit, int64_t available)
{
    LIST_ADD(arena, *reports, { "yen", "ada", .read_at = NOW - hours_ago * HOUR_MS });
    LIST_ADD(arena, LIST_LAST(*reports)->balances,
             { account, unit, CREDITS(available), NONE, NONE });
}

static struct balance balance_with(struct agent_balances_list reports, const char *account,
                                   const char *unit)
{
    struct allocation allocation = granted(100, 0);

    allocation.account = account;
    allocation.unit = unit;
    allocation.renewed_at = NOW - 10 * DAY_MS;
    site_balances_apply(arena, reports, (struct allocations){ .items = &allocation, .count = 1 },
                        NOW);
    return allocation_balance(&allocation, NOW);
}

static const char *warnings_of(struct balance balance)
{
    return texts_join(arena, balance.warnings, "; ");
}

static void test_the_latest_of_several_members_balance_reports_counts(void **state)
{
    struct agent_balances_list reports = { 0 };

    add_report(&reports, 3, "lab", NULL, 90);
    add_report(&reports, 1, "LAB", NULL, 80);
    add_report(&reports, 2, "lab", NULL, 85);
    assert_int_equal(balance_with(reports, "lab", "EUR").site_balance, CREDITS(80));
    assert_int_equal(balance_with(reports, NULL, "EUR").site_balance, CREDITS(80));
    assert_true(balance_with(reports, "other", "EUR").site_balance == NONE);

    add_report(&reports, 0, "other", NULL, 7);
    assert_true(balance_with(reports, NULL, "EUR").site_balance == NONE);
    assert_contains(warnings_of(balance_with(reports, NULL, "EUR")), "each of lab, other");
}

static void test_a_site_balance_is_compared_only_in_its_own_unit(void **state)
{
    struct agent_balances_list reports = { 0 };

    add_report(&reports, 1, "lab", "gpu-hours", 50);
    assert_true(balance_with(reports, "lab", "EUR").site_balance == NONE);
    assert_contains(warnings_of(balance_with(reports, "lab", "EUR")), "in gpu-hours, not in EUR");

    add_report(&reports, 1, "lab", NULL, 900);
    assert_int_equal(balance_with(reports, "lab", "V100-hours").site_balance, CREDITS(50));
    assert_int_equal(balance_with(reports, "lab", "SU").site_balance, CREDITS(900));
}

static void test_an_old_site_balance_is_shown_but_not_used(void **state)
{
    struct agent_balances_list old = { 0 }, of_last_period = { 0 };

    add_report(&old, 8 * 24, NULL, NULL, 1);
    assert_int_equal(balance_with(old, NULL, "EUR").site_balance, CREDITS(1));
    assert_true(balance_with(old, NULL, "EUR").difference == NONE);
    assert_contains(warnings_of(balance_with(old, NULL, "EUR")), "over 7 days old");
    add_report(&of_last_period, 11 * 24, NULL, NULL, 1);
    assert_true(balance_with(of_last_period, NULL, "EUR").site_balance == NONE);
}

static void test_a_grant_that_has_not_started_is_not_compared_with_the_site(void **state)
{
    struct allocation next = granted(100, 0);
    struct agent_balances_list reports = { 0 };

    next.starts = NOW + DAY_MS;
    add_report(&reports, 1, NULL, NULL, 0);
    site_balances_apply(arena, reports, (struct allocations){ .items = &next, .count = 1 }, NOW);
    assert_obstacle(&next, 1, AVAILABILITY_WAIT, "starts at");
    assert_true(allocation_difference(&next) == NONE);
}

/* An allocation with 600 credits left. */
static struct allocation burning(int64_t per_day, int64_t days_left)
{
    struct allocation allocation = granted(1000, 400);

    allocation.recent = CREDITS(30 * per_day);
    allocation.recent_since = NOW - 30 * DAY_MS;
    allocation.expires = days_left ? NOW + days_left * DAY_MS : 0;
    return allocation;
}

static void test_an_allocation_either_runs_out_or_expires_unused(void **state)
{
    const struct {
        int64_t per_day, days_left, runs_out, unused;
    } cases[] = {
        { 10, 100, NOW + 60 * DAY_MS, NONE },
        { 10, 0, NOW + 60 * DAY_MS, NONE },
        { 10, 20, 0, CREDITS(400) },
        { 0, 20, 0, CREDITS(600) },
        { 0, 0, 0, NONE },
        { 10, -1, 0, NONE },
    };

    for (EACH_CASE(c, cases)) {
        struct allocation allocation = burning(c->per_day, c->days_left);
        struct forecast forecast = forecast_of(&allocation, NOW);

        assert_int_equal(forecast.burn_per_day, CREDITS(c->per_day));
        assert_int_equal(forecast.runs_out, c->runs_out);
        assert_int_equal(forecast.expires_unused, c->unused);
    }
}

static void test_credit_that_would_expire_soonest_is_wanted_most(void **state)
{
    struct allocation ranked[] = { burning(1, 10), burning(1, 200), granted(1000, 0),
                                   burning(100, 10), burning(100, 900) };

    ranked[2].starts = NOW - 300 * DAY_MS; /* far behind its pace, but it never expires */
    for (size_t i = 1; i < COUNT(ranked); i++)
        assert_true(allocation_lag(&ranked[i - 1], NOW) > allocation_lag(&ranked[i], NOW));
}

static void test_what_is_usable_is_the_highest_price_that_is_placed(void **state)
{
    struct allocation allocation = granted(100, 40);

    allocation.held = CREDITS(5);
    allocation.overdraft = CREDITS(25);
    assert_int_equal(allocation_usable(&allocation, NOW), CREDITS(80));
    assert_false(allocation_is_limited_by_site(&allocation));
    allocation.site = (struct site_balance){ NULL, NULL, CREDITS(10), NONE, 0 };
    allocation.site_is_fresh = true;
    assert_int_equal(allocation_usable(&allocation, NOW), CREDITS(5));
    assert_true(allocation_is_limited_by_site(&allocation));
    assert_obstacle(&allocation, 5, AVAILABILITY_NOW, "none");
    assert_obstacle(&allocation, 6, AVAILABILITY_WAIT, "other jobs hold");
    allocation.expires = NOW;
    assert_int_equal(allocation_usable(&allocation, NOW), 0);
}

static void test_each_state_of_an_allocation_has_its_outlook(void **state)
{
    const struct {
        int64_t spent, age_days, days_left;
        enum outlook outlook;
    } cases[] = {
        { 0, -1, 30, OUTLOOK_NOT_STARTED },   { 0, 6, 30, OUTLOOK_UNKNOWN },
        { 0, 7, 30, OUTLOOK_EXPIRES_UNUSED }, { 1, 6, 30, OUTLOOK_EXPIRES_UNUSED },
        { 50, 6, 30, OUTLOOK_RUNS_OUT },      { 100, 6, 30, OUTLOOK_USED_UP },
        { 100, 6, 0, OUTLOOK_EXPIRED },
    };

    for (EACH_CASE(c, cases)) {
        struct allocation allocation = granted(100, c->spent);

        allocation.starts = allocation.recent_since = NOW - c->age_days * DAY_MS;
        allocation.expires = NOW + c->days_left * DAY_MS;
        allocation.recent = allocation.spent;
        assert_int_equal(allocation_balance(&allocation, NOW).outlook, c->outlook);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_an_accounts_own_allocation_pays_before_the_general_one),
        TEST(test_an_overdraft_can_be_spent_and_a_later_start_is_waited_for),
        TEST(test_the_lower_of_the_two_balances_decides),
        TEST(test_a_sites_reservations_and_credit_limit_are_not_shown_as_a_difference),
        TEST(test_the_latest_of_several_members_balance_reports_counts),
        TEST(test_a_site_balance_is_compared_only_in_its_own_unit),
        TEST(test_an_old_site_balance_is_shown_but_not_used),
        TEST(test_a_grant_that_has_not_started_is_not_compared_with_the_site),
        TEST(test_an_allocation_either_runs_out_or_expires_unused),
        TEST(test_credit_that_would_expire_soonest_is_wanted_most),
        TEST(test_what_is_usable_is_the_highest_price_that_is_placed),
        TEST(test_each_state_of_an_allocation_has_its_outlook),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
