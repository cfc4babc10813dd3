#include "core/credits/ledger.h"

#include "support.h"

/* Books a charge against two periods that end at 100 and 200. Returns its entries, and then what
 * each period has left unused. */
static const char *split(int64_t amount, struct time_span when, int64_t first, int64_t second)
{
    struct closed_period periods[] = { { 1, 100, .unused = first }, { 2, 200, .unused = second } };
    struct entry charge = { ENTRY_CHARGE, .amount = amount, .job_id = 7, .when = when };
    struct entries entries =
        ledger_split(arena, &charge, (struct closed_periods){ .items = periods, .count = 2 });
    struct buf text = { .arena = arena };

    FOR_EACH (entry, entries)
        buf_printf(&text, "%s %d at %d, ", entry->kind == ENTRY_GRANT ? "grant" : "charge",
                   (int)entry->amount, (int)entry->when.to);
    buf_printf(&text, "unused %d %d", (int)periods[0].unused, (int)periods[1].unused);
    return buf_text(&text);
}

static void test_a_late_charge_takes_back_its_periods_write_off(void **state)
{
    assert_text(split(30, (struct time_span){ 10, 40 }, 50, 50),
                "charge 30 at 40, grant 30 at 100, unused 20 50");
    assert_text(split(30, (struct time_span){ 210, 240 }, 50, 50),
                "charge 30 at 240, unused 50 50");
    assert_text(split(30, (struct time_span){ 200, 200 }, 50, 50),
                "charge 30 at 200, grant 30 at 200, unused 50 20");
}

static void test_what_a_period_cannot_pay_is_carried_over(void **state)
{
    assert_text(split(30, (struct time_span){ 10, 40 }, 10, 5),
                "charge 30 at 40, grant 10 at 100, grant 5 at 200, unused -20 -15");
}

static void test_a_refund_first_clears_a_debt_and_then_expires(void **state)
{
    assert_text(split(-30, (struct time_span){ 10, 40 }, -20, -15),
                "charge -30 at 40, grant -10 at 100, grant -5 at 200, unused 10 5");
}

static void test_a_run_that_spans_renewals_is_split_without_loss(void **state)
{
    assert_text(split(100, (struct time_span){ 80, 230 }, 50, 99),
                "charge 13 at 100, grant 13 at 100, charge 67 at 200, grant 67 at 200, "
                "charge 20 at 230, unused 37 32");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_late_charge_takes_back_its_periods_write_off),
        TEST(test_what_a_period_cannot_pay_is_carried_over),
        TEST(test_a_refund_first_clears_a_debt_and_then_expires),
        TEST(test_a_run_that_spans_renewals_is_split_without_loss),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
