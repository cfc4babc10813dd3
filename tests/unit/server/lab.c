#include "core/placement/fit.h"
#include "core/placement/unseen.h"
#include "lab_agents.h"

static int64_t gpus_free(const struct lab_agent *agent)
{
    return fit_totals(agent->survey.nodes, main_offer(agent)).gpus_free;
}

static struct sent_attempt three_gpus(void)
{
    return (struct sent_attempt){
        .agent_id = 1, .cluster = "yen", .offer = "main", .shape = { .nodes = 1, .gpus = 3 }
    };
}

static void test_serving_others_takes_both_the_profile_and_an_admin(void **state)
{
    const struct {
        const char *serves;
        bool shared;
        const char *user;
        bool served;
    } cases[] = {
        { "ada", false, "ada", true },    { "all", false, "ada", true },
        { "bob", true, "ada", false },    { "ada bob", false, "bob", false },
        { "all", false, "bob", false },   { "ada", true, "bob", false },
        { "ada bob", true, "bob", true }, { "all", true, "bob", true },
    };

    for (EACH_CASE(c, cases)) {
        struct lab_agent agent = { .owner = "ada",
                                   .shared = c->shared,
                                   .survey.serves = words(c->serves) };

        assert_int_equal(lab_agent_serves(&agent, c->user), c->served);
    }
}

static void test_only_what_the_survey_has_not_seen_is_deducted(void **state)
{
    const struct {
        int64_t started_at;
        int64_t free, pending;
    } cases[] = {
        { 0, 1, 1 },
        { NOW + 1, 1, 0 },
        { NOW - 1, 4, 0 },
    };

    for (EACH_CASE(c, cases)) {
        struct lab lab = { 0 };
        struct lab_agent *agent = add_agent(&lab, "yen", "a40", 4);
        struct sent_attempt sent = three_gpus();

        sent.started_at = c->started_at;
        lab_deduct(arena, &lab, &sent);
        assert_int_equal(gpus_free(agent), c->free);
        assert_int_equal(main_offer(agent)->gpus_used, 4 - c->free);
        assert_int_equal(agent->pending, c->pending);
    }
}

static void test_an_unseen_attempt_that_finds_no_room_counts_as_queued(void **state)
{
    struct lab lab = { 0 };
    struct lab_agent *agent = add_agent(&lab, "yen", "a40", 2);
    struct sent_attempt sent = three_gpus();

    lab_deduct(arena, &lab, &sent);
    assert_int_equal(gpus_free(agent), 2);
    assert_int_equal(main_offer(agent)->queued, 1);
}

static void test_agents_on_one_cluster_share_its_nodes_but_not_their_limits(void **state)
{
    struct lab lab = { 0 };
    struct sent_attempt sent = three_gpus();

    add_agent(&lab, "yen", "a40", 4);
    add_agent(&lab, "yen", "a40", 4);
    add_agent(&lab, "rtu", "a40", 4);
    lab_deduct(arena, &lab, &sent);
    assert_int_equal(gpus_free(lab_agent_find(&lab, 2)), 1);
    assert_int_equal(main_offer(lab_agent_find(&lab, 2))->gpus_used, 0);
    assert_int_equal(lab_agent_find(&lab, 2)->pending, 0);
    assert_int_equal(gpus_free(lab_agent_find(&lab, 3)), 4);
}

static void test_a_node_in_two_offers_is_counted_once(void **state)
{
    struct lab lab = { 0 };

    add_offer(add_agent(&lab, "yen", "a40", 3), "long");
    const struct cluster_view *view = lab_clusters(arena, &lab, "ada").items;

    assert_int_equal(view->gpus_total, 4);
    assert_int_equal(view->gpus_free, 3);
    assert_int_equal(view->gpus.count, 1);
    assert_int_equal(view->gpus.items[0].total, 4);
    assert_int_equal(view->offers.count, 2);
    FOR_EACH (offer, view->offers)
        assert_int_equal(offer->gpus_free, 3);
}

static void test_a_cluster_is_shown_as_the_users_own_live_agent_sees_it(void **state)
{
    struct lab lab = { 0 };

    add_agent(&lab, "yen", "a40", 1)->surveyed_at = NOW - SECOND_MS;
    add_agent(&lab, "yen", "a40", 2)->owner = "bob";
    assert_int_equal(lab_clusters(arena, &lab, "ada").count, 1);
    assert_int_equal(lab_clusters(arena, &lab, "ada").items->gpus_free, 1);
    assert_int_equal(lab_clusters(arena, &lab, "eve").items->gpus_free, 2);
    assert_false(lab_clusters(arena, &lab, "eve").items->serves_you);

    lab_agent_find(&lab, 1)->online = false;
    assert_int_equal(lab_clusters(arena, &lab, "ada").items->gpus_free, 2);
    assert_true(lab_clusters(arena, &lab, "ada").items->serves_you);
}

static void test_a_clusters_state_is_that_of_the_agents_that_serve_the_user(void **state)
{
    const struct {
        bool own_online, own_fresh, other_online;
        enum cluster_state for_ada, for_eve;
    } cases[] = {
        { true, true, false, CLUSTER_ONLINE, CLUSTER_NOT_YOURS },
        { true, false, true, CLUSTER_SCHEDULER_DOWN, CLUSTER_NOT_YOURS },
        { true, false, false, CLUSTER_SCHEDULER_DOWN, CLUSTER_SCHEDULER_DOWN },
        { false, true, true, CLUSTER_OFFLINE, CLUSTER_NOT_YOURS },
        { false, false, false, CLUSTER_OFFLINE, CLUSTER_OFFLINE },
    };

    for (EACH_CASE(c, cases)) {
        struct lab lab = { 0 };
        struct lab_agent *agent = add_agent(&lab, "yen", "a40", 1);

        agent->online = c->own_online;
        agent->surveyed_at = c->own_fresh ? NOW : NOW - HOUR_MS;
        agent = add_agent(&lab, "yen", "a40", 1);
        agent->owner = "bob";
        agent->online = c->other_online;
        assert_int_equal(lab_clusters(arena, &lab, "ada").items->state, c->for_ada);
        assert_int_equal(lab_clusters(arena, &lab, "eve").items->state, c->for_eve);
    }
}

static void test_our_gpus_go_to_the_row_of_their_size_or_else_to_the_first_with_room(void **state)
{
    struct gpu_view rows[] = { { "v100", 16, .free = 1, .total = 5 },
                               { "v100", 32, .free = 1, .total = 9 },
                               { "a100", 40, .free = 4, .total = 5 } };
    struct cluster_view yen = { .name = "yen", .gpus = { rows, COUNT(rows) } };
    struct used_gpus used[] = { { "yen", "a100", 40, 2 },
                                { "yen", "v100", 32, 3 },
                                { "rtu", "v100", 32, 1 },
                                { "yen", "v100", 0, 6 },
                                { "yen", NULL, 0, 1 } };

    clusters_add_ours((struct cluster_views){ &yen, 1 },
                      (struct used_gpus_list){ used, COUNT(used) });
    assert_int_equal(rows[0].ours, 4);
    assert_int_equal(rows[1].ours, 5);
    assert_int_equal(rows[2].ours, 1);
}

static void test_the_queued_direct_jobs_of_one_login_are_counted_once(void **state)
{
    const struct {
        const char *cluster, *account;
        int64_t queued, age_ms;
    } agents[] = { { "yen", "lab", 90, HOUR_MS }, { "yen", "lab", 2 },  { "yen", "lab", 3 },
                   { "yen", "lab", 0 },           { "yen", "bob", 10 }, { "rtu", "lab", 100 } };
    struct lab lab = { 0 };

    for (EACH_CASE(c, agents)) {
        struct lab_agent *agent = add_agent(&lab, c->cluster, "a40", 1);

        agent->survey.login.account = c->account;
        agent->survey.direct_queued = c->queued;
        agent->surveyed_at -= c->age_ms;
    }
    assert_int_equal(lab_direct_queued(&lab), 113);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_serving_others_takes_both_the_profile_and_an_admin),
        TEST(test_only_what_the_survey_has_not_seen_is_deducted),
        TEST(test_an_unseen_attempt_that_finds_no_room_counts_as_queued),
        TEST(test_agents_on_one_cluster_share_its_nodes_but_not_their_limits),
        TEST(test_a_node_in_two_offers_is_counted_once),
        TEST(test_a_cluster_is_shown_as_the_users_own_live_agent_sees_it),
        TEST(test_a_clusters_state_is_that_of_the_agents_that_serve_the_user),
        TEST(test_our_gpus_go_to_the_row_of_their_size_or_else_to_the_first_with_room),
        TEST(test_the_queued_direct_jobs_of_one_login_are_counted_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
