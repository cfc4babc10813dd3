#include "berth/base/hostlist.h"

#include "support.h"

/* The expected names are those that `scontrol show hostnames` prints. */
static void test_a_list_is_expanded_as_slurm_does(void **state)
{
    const struct {
        const char *list, *hosts;
    } cases[] = {
        { "login1", "login1" },
        { "gpu[08-10,7],n1", "gpu08 gpu09 gpu10 gpu7 n1" },
        { "r[1-2]n[0-1]", "r1n0 r1n1 r2n0 r2n1" },
        { "a b", "a b" },
    };
    struct texts hosts;

    for (EACH_CASE(c, cases)) {
        assert_true(hostlist_expand(arena, c->list, &hosts));
        assert_text(texts_join(arena, hosts, " "), c->hosts);
    }
}

static void test_a_broken_or_endless_list_is_refused(void **state)
{
    const char *const cases[] = { "n[1-", "n[3-1]", "n[a]", "n[0-10000]", "a[1-999]b[1-999]" };
    struct texts hosts;

    for (EACH_CASE(c, cases))
        assert_false(hostlist_expand(arena, *c, &hosts));
}

static void test_ranges_have_their_hosts_and_no_others(void **state)
{
    struct texts hosts = words("gpu08 gpu09 gpu10 gpu12 login"), ranges = { 0 };
    struct texts others = words("gpu8 gpu11 gpu010 gpu login1");

    FOR_EACH (host, hosts)
        host_ranges_add(arena, &ranges, *host);
    assert_int_equal(ranges.count, 3);
    FOR_EACH (host, hosts)
        assert_true(host_ranges_have(ranges, *host));
    FOR_EACH (host, others)
        assert_false(host_ranges_have(ranges, *host));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_list_is_expanded_as_slurm_does),
        TEST(test_a_broken_or_endless_list_is_refused),
        TEST(test_ranges_have_their_hosts_and_no_others),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
