/* Where a job's data sets let it go, and what is left to copy there. */
#include "core/placement/data_sets.h"

#include "lab_agents.h"

static struct data_need *need(struct job_set *set, const char *reference, int64_t bytes)
{
    LIST_ADD(arena, set->needs.data, reference);
    LIST_ADD(arena, set->data, { reference, .version = { reference, .bytes = bytes } });
    return LIST_LAST(set->data);
}

static void test_what_is_missing_is_summed_less_the_places_and_the_best_copy(void **state)
{
    struct job_set set = { 0 };
    struct lab lab = { 0 };
    struct lab_agent yen = *add_agent(&lab, "yen", NULL, 0), rtu = *add_agent(&lab, "rtu", NULL, 0);
    struct data_need *pushed = need(&set, "ada/a:2", 100);

    LIST_ADD(arena, pushed->copies, { yen.agent_id, 30 });
    LIST_ADD(arena, pushed->copies, { yen.agent_id, 70 });
    LIST_ADD(arena, pushed->copies, { rtu.agent_id, 250 });

    struct data_need *added = need(&set, "ada/b:1", 1000);

    LIST_ADD(arena, added->version.places, { "rtu", "/b" });
    assert_int_equal(data_missing_bytes(&set, &yen), 1030);
    assert_int_equal(data_missing_bytes(&set, &rtu), 100);
}

static void test_a_plain_name_must_be_in_the_profile(void **state)
{
    struct job_set set = { .needs.data = words("coco") };
    struct lab_agent *agent = add_agent(&(struct lab){ 0 }, "yen", NULL, 0);

    assert_contains(data_why_not(arena, &set, agent), "has no data set coco");
    agent->survey.data = words("coco");
    assert_null(data_why_not(arena, &set, agent));
}

static void test_a_place_is_used_whatever_keeps_the_set_from_being_copied(void **state)
{
    static const struct {
        enum data_supply supply;
        const char *only, *reason;
    } cases[] = {
        { SUPPLY_READY, "marcc", "may go only to marcc" }, { SUPPLY_FORBIDDEN, "", "stays on rtu" },
        { SUPPLY_UNLISTED, "", "still reading" },          { SUPPLY_KEPT, "yen", "`export: no`" },
        { SUPPLY_REVOKED, "", "no longer serves" },        { SUPPLY_FAILED, "", "it broke" },
    };
    struct lab lab = { 0 };
    struct lab_agent yen = *add_agent(&lab, "yen", NULL, 0), rtu = *add_agent(&lab, "rtu", NULL, 0);

    for (EACH_CASE(c, cases)) {
        struct job_set set = { 0 };
        struct data_version *version = &need(&set, "ada/a:1", 1)->version;

        *version = (struct data_version){ "ada/a:1", words(c->only), .supply = c->supply,
                                          .problem = "it broke", .source = "rtu" };
        LIST_ADD(arena, version->places, { "rtu", "/a" });
        assert_contains(data_why_not(arena, &set, &yen), c->reason);
        assert_null(data_why_not(arena, &set, &rtu));
    }
}

static void test_a_signing_agent_needs_a_signer_of_its_own_and_takes_no_added_copy(void **state)
{
    struct job_set set = { 0 };
    struct lab_agent *agent = add_agent(&(struct lab){ 0 }, "yen", NULL, 0);
    struct data_version *version = &need(&set, "ada/a:1", 1)->version;

    agent->survey.signers = words("ours");
    version->signer = "theirs";
    assert_contains(data_why_not(arena, &set, agent), "push a again");
    version->signer = "ours";
    assert_null(data_why_not(arena, &set, agent));
    *version = (struct data_version){ "ada/a:1", .source = "rtu" };
    LIST_ADD(arena, version->places, { "rtu", "/a", .signer = "ours" });
    assert_contains(data_why_not(arena, &set, agent), "takes no data from rtu");
}

static void test_a_removed_version_is_only_for_the_jobs_that_have_it(void **state)
{
    struct data_need removed = { "ada/a:1", DATA_REMOVED };

    assert_null(data_why_unusable(arena, &removed, false));
    assert_contains(data_why_unusable(arena, &removed, true), "--data ada/a takes the newest");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_what_is_missing_is_summed_less_the_places_and_the_best_copy),
        TEST(test_a_plain_name_must_be_in_the_profile),
        TEST(test_a_place_is_used_whatever_keeps_the_set_from_being_copied),
        TEST(test_a_signing_agent_needs_a_signer_of_its_own_and_takes_no_added_copy),
        TEST(test_a_removed_version_is_only_for_the_jobs_that_have_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
