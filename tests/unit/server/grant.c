/* What an admin's grant, and a renewal, do to an allocation. */
#include "core/credits/grant.h"

#include "support.h"

#define NOW INT64_C(1800000000000) /* 2027-01-15 */
#define IN_DAYS(days) (NOW + DAY_MS * (days))
#define CREDITS(count) (MILLION * (count))
#define ADMIN 9

static const struct allocation none;

/* 100 credits, of which 40 are spent. It started 100 days ago. */
static struct allocation expiring_in(int64_t days)
{
    return (struct allocation){ .id = 5,
                                .cluster = "yen",
                                .unit = "EUR",
                                .granted = CREDITS(100),
                                .spent = CREDITS(40),
                                .starts = IN_DAYS(-100),
                                .expires = IN_DAYS(days),
                                .overdraft = CREDITS(7) };
}

static struct grant grant_of(int64_t credits, int64_t starts, int64_t expires, const char *renew)
{
    return (struct grant){ "yen", NULL, "EUR", CREDITS(credits), starts, expires, NONE, renew };
}

static struct grant_changes plan(struct grant grant, struct allocation old)
{
    assert_ok(grant_check(arena, &grant, &old, NOW, err));
    return grant_plan(&grant, &old, ADMIN, NOW);
}

static void test_a_first_grant_starts_now_unless_it_names_a_start(void **state)
{
    struct grant_changes changes = plan(grant_of(100, 0, 0, NULL), none);

    assert_int_equal(changes.period_ends, 0);
    assert_text(changes.allocation.cluster, "yen");
    assert_text(changes.allocation.unit, "EUR");
    assert_int_equal(changes.allocation.starts, NOW);
    assert_int_equal(changes.allocation.expires, 0);
    assert_int_equal(changes.allocation.overdraft, 0);
    assert_int_equal(changes.entry.kind, ENTRY_GRANT);
    assert_int_equal(changes.entry.amount, CREDITS(100));
    assert_int_equal(changes.entry.user_id, ADMIN);
    assert_int_equal(plan(grant_of(100, IN_DAYS(3), 0, NULL), none).allocation.starts, IN_DAYS(3));
}

static void test_what_a_grant_leaves_out_stays_as_it_was(void **state)
{
    struct allocation old = expiring_in(30);
    struct grant grant = grant_of(50, 0, 0, NULL);

    old.renew = "month";
    old.renew_amount = CREDITS(100);
    old.renew_by = 1;
    struct grant_changes changes = plan(grant, old);

    assert_int_equal(changes.period_ends, 0);
    assert_int_equal(changes.entry.allocation_id, old.id);
    assert_text(record_write(arena, &allocation_schema, &changes.allocation),
                record_write(arena, &allocation_schema, &old));
    grant.overdraft = 0;
    assert_int_equal(plan(grant, old).allocation.overdraft, 0);
}

static void test_a_grant_turns_renewal_on_with_its_own_amount_or_turns_it_off(void **state)
{
    struct allocation renewing = plan(grant_of(50, 0, 0, "quarter"), expiring_in(30)).allocation;

    assert_text(renewing.renew, "quarter");
    assert_int_equal(renewing.renew_amount, CREDITS(50));
    assert_int_equal(renewing.renew_by, ADMIN);
    assert_null(plan(grant_of(0, 0, 0, "never"), renewing).allocation.renew);
}

static void test_only_new_credit_after_the_expiry_closes_the_period(void **state)
{
    const struct {
        int64_t credits, named_start;
        int64_t period_ends, starts;
    } cases[] = {
        { 50, 0, NOW, NOW },
        { 50, IN_DAYS(5), IN_DAYS(5), IN_DAYS(5) },
        { 50, IN_DAYS(-20), IN_DAYS(-10), IN_DAYS(-20) }, /* never before the old expiry */
        { 0, 0, 0, IN_DAYS(-100) },                       /* the old period is extended */
    };

    for (EACH_CASE(c, cases)) {
        struct grant_changes changes =
            plan(grant_of(c->credits, c->named_start, IN_DAYS(60), NULL), expiring_in(-10));

        assert_int_equal(changes.period_ends, c->period_ends);
        assert_int_equal(changes.allocation.starts, c->starts);
        assert_int_equal(changes.allocation.expires, IN_DAYS(60));
    }
}

static void test_a_grant_that_does_not_fit_the_allocation_is_refused_with_the_reason(void **state)
{
    const struct {
        struct grant grant;
        struct allocation old;
        enum error_kind kind;
        const char *reason;
    } cases[] = {
        { grant_of(50, 0, 0, NULL), expiring_in(0), ERROR_CONFLICT, "has expired" },
        { grant_of(50, IN_DAYS(9), IN_DAYS(9), NULL), none, ERROR_INVALID, "before it starts" },
        { grant_of(50, IN_DAYS(31), 0, NULL), expiring_in(30), ERROR_INVALID, "before it starts" },
        { grant_of(0, 0, IN_DAYS(-101), NULL), expiring_in(30), ERROR_INVALID, "before it starts" },
        { grant_of(50, IN_DAYS(1), 0, NULL), expiring_in(30), ERROR_CONFLICT, "is in use" },
        { grant_of(50, 0, 0, "month"), none, ERROR_INVALID, "to renew itself" },
        { grant_of(0, 0, 0, "month"), expiring_in(30), ERROR_INVALID, "to renew itself" },
        { grant_of(-101, 0, 0, NULL), expiring_in(30), ERROR_REFUSED, "the 100 EUR granted" },
        { grant_of(LIMIT_AMOUNT - 99, 0, 0, NULL), expiring_in(30), ERROR_TOO_LARGE, "at most" },
    };

    for (EACH_CASE(c, cases)) {
        assert_fails(grant_check(arena, &c->grant, &c->old, NOW, err), c->kind);
        assert_contains(err->text, c->reason);
    }
    plan(grant_of(-100, 0, 0, NULL), expiring_in(30));
    plan(grant_of(LIMIT_AMOUNT - 100, 0, 0, NULL), expiring_in(30));
}

static void test_the_start_of_an_unused_allocation_can_be_put_off_without_new_credit(void **state)
{
    struct allocation unused = expiring_in(30);
    struct grant more = grant_of(50, IN_DAYS(1), 0, NULL);

    unused.spent = 0;
    assert_int_equal(plan(grant_of(0, IN_DAYS(1), 0, NULL), unused).allocation.starts, IN_DAYS(1));
    assert_fails(grant_check(arena, &more, &unused, NOW, err), ERROR_CONFLICT);
}

static void test_only_an_empty_allocation_can_change_its_unit(void **state)
{
    struct allocation old = expiring_in(30);
    struct grant grant = grant_of(50, 0, 0, NULL);

    grant.unit = "SU";
    assert_fails(grant_check(arena, &grant, &old, NOW, err), ERROR_CONFLICT);
    assert_contains(err->text, "in EUR, not in SU");
    old.granted = old.spent = 0;
    assert_text(plan(grant, old).allocation.unit, "SU");
    old.renewed_at = IN_DAYS(-100);
    assert_fails(grant_check(arena, &grant, &old, NOW, err), ERROR_CONFLICT);
}

static void test_a_renewal_grants_the_next_period_from_the_end_of_the_last(void **state)
{
    struct allocation old = expiring_in(-40);

    assert_false(renewal_is_due(&old, NOW));
    old.renew = "month";
    old.renew_amount = CREDITS(80);
    old.renew_by = ADMIN;
    assert_false(renewal_is_due(&old, old.expires - 1));
    assert_true(renewal_is_due(&old, old.expires));
    struct grant_changes changes = renewal_plan(&old, NOW);

    assert_int_equal(changes.period_ends, old.expires);
    assert_int_equal(changes.allocation.starts, old.expires + SECOND_MS);
    assert_int_equal(changes.entry.kind, ENTRY_GRANT);
    assert_int_equal(changes.entry.amount, CREDITS(80));
    assert_int_equal(changes.entry.user_id, ADMIN);
    assert_int_equal(changes.entry.when.to, changes.allocation.starts);
    assert_true(renewal_is_due(&changes.allocation, NOW)); /* that month is over too */

    /* The new period never starts in the future, where jobs would have to wait for it. */
    assert_int_equal(renewal_plan(&old, old.expires).allocation.starts, old.expires);
}

/* The expiry after that many RENEWALS. All times are in UTC. */
static const char *renewed(const char *expires, const char *period, int renewals)
{
    struct allocation allocation = { .renew = period };

    assert_true(clock_parse(expires, &allocation.expires));
    while (renewals-- > 0)
        allocation = renewal_plan(&allocation, allocation.expires).allocation;
    return clock_format(arena, allocation.expires);
}

static void test_an_allocation_that_ends_with_a_month_goes_on_ending_with_a_month(void **state)
{
    const struct {
        const char *expires, *period;
        int renewals;
        const char *next;
    } cases[] = {
        { "2027-01-31T23:59:59Z", "month", 1, "2027-02-28T23:59:59Z" },
        { "2027-01-31T23:59:59Z", "month", 2, "2027-03-31T23:59:59Z" },
        { "2028-01-31T23:59:59Z", "month", 1, "2028-02-29T23:59:59Z" },
        { "2027-12-31T23:59:59Z", "month", 1, "2028-01-31T23:59:59Z" },
        { "2027-11-30T23:59:59Z", "quarter", 1, "2028-02-29T23:59:59Z" },
        { "2027-09-30T23:59:59Z", "quarter", 1, "2027-12-31T23:59:59Z" },
        { "2027-02-28T23:59:59Z", "year", 1, "2028-02-29T23:59:59Z" },
        { "2028-02-29T23:59:59Z", "year", 1, "2029-02-28T23:59:59Z" },

        /* The end of February in Los Angeles and in Hawaii, where UTC is already in March. */
        { "2027-03-01T07:59:59Z", "month", 1, "2027-04-01T07:59:59Z" },
        { "2027-03-01T09:59:59Z", "month", 1, "2027-04-01T09:59:59Z" },

        /* The ends of January and February in Auckland's summer, 13 hours ahead of UTC. */
        { "2027-01-31T10:59:59Z", "month", 1, "2027-02-28T10:59:59Z" },
        { "2027-02-28T10:59:59Z", "month", 1, "2027-03-31T10:59:59Z" },
    };

    for (EACH_CASE(c, cases))
        assert_text(renewed(c->expires, c->period, c->renewals), c->next);
}

static void test_any_other_expiry_keeps_its_day_as_far_as_the_month_has_that_day(void **state)
{
    assert_text(renewed("2027-01-15T08:00:00Z", "month", 13), "2028-02-15T08:00:00Z");
    assert_text(renewed("2027-01-31T00:00:00Z", "month", 1), "2027-02-28T00:00:00Z");
    assert_text(renewed("2027-01-31T00:00:00Z", "month", 2), "2027-03-28T00:00:00Z");
    assert_text(renewed("2028-02-29T00:00:00Z", "year", 1), "2029-02-28T00:00:00Z");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_first_grant_starts_now_unless_it_names_a_start),
        TEST(test_what_a_grant_leaves_out_stays_as_it_was),
        TEST(test_a_grant_turns_renewal_on_with_its_own_amount_or_turns_it_off),
        TEST(test_only_new_credit_after_the_expiry_closes_the_period),
        TEST(test_a_grant_that_does_not_fit_the_allocation_is_refused_with_the_reason),
        TEST(test_the_start_of_an_unused_allocation_can_be_put_off_without_new_credit),
        TEST(test_only_an_empty_allocation_can_change_its_unit),
        TEST(test_a_renewal_grants_the_next_period_from_the_end_of_the_last),
        TEST(test_an_allocation_that_ends_with_a_month_goes_on_ending_with_a_month),
        TEST(test_any_other_expiry_keeps_its_day_as_far_as_the_month_has_that_day),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
