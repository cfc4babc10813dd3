#include "balance/balance.h"

#include "balance/pattern.h"
#include "profile/read.h"
#include "support.h"

#define NO_LAYOUT "no balance in a layout that Berth knows"

static int read_profile(const char *lines, struct profile *profile)
{
    const char *offers = strstr(lines, "offers:") ? "" : "offers: {main: {}}\n";

    return profile_read(arena,
                        text_format(arena, "scheduler: local\nwork_dir: /w\n%s%s\n", offers, lines),
                        profile, err);
}

/* "ACCOUNT=AVAILABLE UNIT" for each balance that a profile with these LINES reads; or the error. */
static const char *figures_in(const char *lines, const char *output)
{
    struct texts shown = { 0 };
    struct profile profile;
    struct site_balances balances;

    if (read_profile(lines, &profile) < 0
        || balance_read(arena, &profile, output, &balances, err) < 0)
        return err->text;
    FOR_EACH (balance, balances)
        LIST_ADD(arena, shown,
                 text_trim(arena, text_format(arena, "%s=%s %s", text_or(balance->account, ""),
                                              format_amount(arena, balance->available),
                                              text_or(balance->unit, ""))));
    return texts_join(arena, shown, "; ");
}

static const char *sample(const char *name)
{
    return get_file(TEST_DATA "/balances", text_format(arena, "%s.txt", name));
}

static const struct {
    const char *name, *balances;
} samples[] = {
    { "gbalance", "speech=17280000; vision=41000000" },
    { "mam-balance", "speech=1234.46; vision=79.9" },
    { "mam-balance-raw", "speech=1250.4" },
    { "sbalance-2020", "speech1=280000 core-hours" },
    { "sbalance-table", "speech1=350000 core-hours" },
    { "sshare", "speech=3480 gpu-hours; speech=69600" },
    { "sbank", "SPEECH=196880 core-hours" },
    { "nci_account", "ab12=119960 SU" },
    { "saldo", "Proj_X=60000" },
};

static void test_each_layout_is_read_also_with_banners_and_crlf(void **state)
{
    for (EACH_CASE(c, samples)) {
        const char *crlf = texts_join(arena, text_split(arena, sample(c->name), '\n'), "\r\n");

        assert_text(figures_in("", sample(c->name)), c->balances);
        assert_text(figures_in("", text_format(arena, "Welcome!\n\n%s\nDown on May 12\n", crlf)),
                    c->balances);
    }
}

static void test_the_variants_of_each_command_are_read(void **state)
{
    const struct {
        const char *output, *balances;
    } cases[] = {
        { "Balance\n-------\n1000.00\nThe account balance is 1000.00 credits\n", "=1000" },
        { "Id|Name|Balance|Available\n4|vision on a|9|7\n5||3|2\n", "vision=7; =2" },
        { "Available Name\n--------- ----\n5 vision on a\n", "vision=5" },
        { "Id Name Balance Available\n-- ---- --- ---\n4       10      8\n", "=8" },
        { "User=ada,Account=speech|-3.50\nAccount=vision,Machine=a|7\n", "speech=-3.5; vision=7" },
        { "User Usage | Account Usage | Account Limit Available (SUs)\n"
          "ada * 1 | LAB 3 | 1,000 997\nbob 2 | LAB 3 | 1,000 997\n",
          "LAB=997" },
        { "Account Usage | Account Limit Available (hours)\n---- + ---\nLAB 3 | 10 7\n"
          "Next reallocation: 2027-01-01\n",
          "LAB=7" },
        { "Usage Report: Project=ab12 Period=2014.q1\nTotal Grant: 2.00 MSU\nTotal Avail: 1.50 "
          "MSU\n"
          "Storage\nTotal Avail: 9 GB\n",
          "ab12=1500000 SU" },
        { "Account|User|GrpTRESMins|GrpTRESRaw\nlab||gres/gpu:a100=600|gres/gpu:a100=660\n",
          "lab=-1 gpu-hours" },
        { recorded("sshare.txt", "sshare -P -A").out, "lab=9999.916666 gpu-hours" },
    };

    for (EACH_CASE(c, cases))
        assert_text(figures_in("", c->output), c->balances);
}

static void test_what_cannot_be_read_is_an_error_and_never_a_balance(void **state)
{
    const struct {
        const char *output, *error;
    } cases[] = {
        { "", NO_LAYOUT },
        { "No data found.\n", NO_LAYOUT },
        { "Id Name Balance\n-- ---- -------\n4 speech 10\n", NO_LAYOUT },
        { "Id Name Balance Available\n-- ---- ------- ---------\n", "lacks a figure" },
        { "Id Name Balance Available\n4 speech 10 n/a\n", "line 2 of the output lacks" },
        { "Id Name Balance Reserved Available\n4 speech 10 0\n", "line 2 of the output lacks" },
        { "Account|User|GrpTRESMins|GrpTRESRaw\nlab|||cpu=6\n", "no limit or balance" },
        { "Account|User|GrpTRESMins|GrpTRESRaw\nlab||cpu=60\n", "lacks a figure" },
        { "| Blue Crab Project: a |\n| 400 shares |\n| 100 used |\n", "lacks a figure" },
        { "User Usage | Account Usage | Account Limit Available\nada 1 | LAB 3 | 1,000\n",
          "lacks" },
        { "Usage Report: Project=ab12\nAvail: 12 GSU\n", "lacks a figure" },
    };

    for (EACH_CASE(c, cases))
        assert_contains(figures_in("", c->output), c->error);
}

static void test_output_that_is_cut_anywhere_names_nobody(void **state)
{
    for (EACH_CASE(c, samples)) {
        const char *whole = sample(c->name);

        for (size_t size = 0; size < strlen(whole); size += 3)
            assert_null(strstr(figures_in("", arena_copy(arena, whole, size)), "user1"));
    }
}

static void test_the_reserved_amount_and_the_credit_limit_go_with_the_balance(void **state)
{
    struct site_balances balances;

    assert_ok(balance_read(arena, &(struct profile){ 0 }, sample("mam-balance"), &balances, err));
    assert_int_equal(balances.items[0].reserved, 15940000);
    assert_int_equal(balances.items[1].credit_limit, 100 * MILLION);
}

static void test_only_the_accounts_of_the_offers_are_reported(void **state)
{
    assert_text(figures_in("offers: {a: {account: vision}}", sample("mam-balance")), "vision=79.9");
    assert_text(figures_in("offers: {a: {account: speech}}", sample("sbank")),
                "speech=196880 core-hours");
    assert_text(figures_in("offers: {a: {account: x}}", sample("mam-balance")),
                "the output has no limit or balance for x");
    assert_text(figures_in("balance: {account: speech, unit: core-hours, divide_by: 3600}",
                           sample("gbalance")),
                "speech=4800 core-hours");
}

static void test_a_pattern_reads_whole_numbers_or_says_why_not(void **state)
{
    const struct {
        const char *keys, *output, *result;
    } cases[] = {
        { "pattern: 'left: {available}'", "Ada 5\nleft: 1,234.5 h\n", "=1234.5" },
        { "pattern: 'left.*{available}'", "left for you: -1,234.5\n", "=-1234.5" },
        { "pattern: 'left:\\s+([\\d.]+)'", "left:  12.5\n", "=12.5" },
        { "pattern: '^(project )?{account} +[(]{used}/{granted}[)]$'",
          "project a@v100 (20/100)\r\nb@a100 (5,5/6)\r\n", "a@v100=80; b@a100=0.5" },
        { "pattern: '.*{account}\\n.*: {available}'", "of abc@cpu\nreste : 7\n", "abc@cpu=7" },
        { "pattern: 'reste {available}', decimal: comma", "reste 12 345,67 h\n", "=12345.67" },
        { "pattern: 'left {available}', decimal: point", "left 12,345 678\n", "=12345" },
        { "pattern: 'left {available}'", "left 5\nleft 5\n", "=5" },
    };
    const struct {
        const char *keys, *output, *error;
    } refused[] = {
        { "pattern: 'left {available}'", "left 12,345\n", "two ways" },
        { "pattern: 'left {available}'", "left 12 345\n", "two ways" },
        { "pattern: 'left {available}', decimal: point", "left 1,5\n", "does not fit `decimal`" },
        { "pattern: 'left {available}'", "left 5\nleft 6\n", "several different" },
        { "pattern: 'left {available}'", "left: none\n", "matches nothing" },
        { "pattern: 'left (.*)'", "left none\n5\n", "has no number" },
        { "pattern: '(x?)'", "15\n", "has no number" },
        { "pattern: 'left {used}'", "", "line 4: pattern: it needs {available}" },
        { "pattern: 'left {balance}'", "", "it knows only" },
        { "pattern: '({available}'", "", "not a regular expression" },
    };

    for (EACH_CASE(c, cases))
        assert_text(figures_in(text_format(arena, "balance: {command: x, %s}", c->keys), c->output),
                    c->result);
    for (EACH_CASE(c, refused))
        assert_contains(
            figures_in(text_format(arena, "balance: {command: x, %s}", c->keys), c->output),
            c->error);
}

static void test_a_failing_commands_words_stay_on_the_login_node(void **state)
{
    struct balance_report report;
    struct profile profile;

    assert_ok(read_profile("balance: echo Ada Lovelace >&2; exit 3", &profile));
    assert_fails(balance_ask(arena, &profile, &report, err), ERROR_UNAVAILABLE);
    assert_contains(err->text, ": Ada Lovelace");
    assert_contains(report.problem, "exit status 3");
    assert_null(strstr(report.problem, "Ada"));

    assert_ok(read_profile("balance: Off", &profile));
    assert_int_equal(balance_ask(arena, &profile, &report, err), 1);
    assert_true(report.figures.count == 0 && !report.problem);
}

static void test_a_bad_rate_in_a_profile_names_its_line(void **state)
{
    const struct {
        const char *lines, *error;
    } cases[] = {
        { "rates:\n- gpu_hour: 1\n- gpu_hour: -1", "line 6: a rate needs a price" },
        { "rates:\n  gpu_hour: 1,500", "line 5: gpu_hour: '1,500' could be 1500 or 1.5" },
        { "rates: {gpu_hour: 0,07}", "unknown key '07'" },
        { "rates: {cpu_hour: 1/0}", "not a whole number from 1" },
        { "rates: {gpu_hour: 1, combine: most}", "not one of sum, max" },
        { "rates: {combine: max}", "needs gpu_hour" },
        { "rates: [{gpu_hour: 1}, {cpu_hour: 1}]", "two rates" },
        { "balance: {pattern: '{available}'}", "needs a `command`" },
    };

    for (EACH_CASE(c, cases))
        assert_contains(figures_in(c->lines, ""), c->error);
}

static void test_a_pattern_that_would_take_all_memory_is_refused(void **state)
{
    assert_ok(pattern_check(arena, "(a+)+ {available}", err));
    assert_fails(
        pattern_check(arena, text_format(arena, "a%s {available}", repeated('+', 12)), err),
        ERROR_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_pattern_that_would_take_all_memory_is_refused),
        TEST(test_each_layout_is_read_also_with_banners_and_crlf),
        TEST(test_the_variants_of_each_command_are_read),
        TEST(test_what_cannot_be_read_is_an_error_and_never_a_balance),
        TEST(test_output_that_is_cut_anywhere_names_nobody),
        TEST(test_the_reserved_amount_and_the_credit_limit_go_with_the_balance),
        TEST(test_only_the_accounts_of_the_offers_are_reported),
        TEST(test_a_pattern_reads_whole_numbers_or_says_why_not),
        TEST(test_a_failing_commands_words_stay_on_the_login_node),
        TEST(test_a_bad_rate_in_a_profile_names_its_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
