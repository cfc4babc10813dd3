#include "core/placement/racing.h"
#include "core/placement/rank.h"
#include "core/placement/reasons.h"

#include "lab_agents.h"

static struct lab lab;
static struct job_set set; /* a single job */

/* An empty lab, and a job of 2 GPUs for an hour, which costs 2 credits. */
static void begin(void)
{
    lab = (struct lab){ .now = NOW };
    set = (struct job_set){ .user = "ada", .resources = { .gpus = 2, .time_s = 3600 } };
    LIST_ADD(arena, set.jobs, { .id = 1 });
}

static struct lab_agent *begin_with_yen(int64_t gpus_free)
{
    begin();
    return add_agent(&lab, "yen", "a40", gpus_free);
}

/* Adds an allocation that is halfway through its life. */
static struct allocation *grant(const char *cluster, int64_t granted, int64_t spent)
{
    LIST_ADD(arena, lab.allocations,
             { .id = lab.allocations.count + 1,
               .cluster = cluster,
               .unit = "gpu-hours",
               .granted = granted * MILLION,
               .spent = spent * MILLION,
               .starts = NOW - 100 * DAY_MS,
               .expires = NOW + 100 * DAY_MS });
    return LIST_LAST(lab.allocations);
}

static void add_ended(int64_t agent_id, enum outcome outcome)
{
    LIST_ADD(arena, set.attempts,
             { .attempt_id = "old",
               .agent_id = agent_id,
               .offer.name = "main",
               .stage = STAGE_ENDED,
               .outcome = outcome,
               .reason = "no such module",
               .ended_at = NOW });
}

/* The job waits in the queue of the first agent. */
static struct attempt *add_holder(void)
{
    LIST_ADD(arena, set.attempts,
             { .attempt_id = "a",
               .agent_id = 1,
               .offer.name = "main",
               .stage = STAGE_QUEUED,
               .cluster = "yen",
               .online = true,
               .exclusive = true,
               .handed_over = true,
               .reason = "Resources" });
    LIST_ADD(arena, LIST_LAST(set.attempts)->seats, { .job_id = 1 });
    set.jobs.items->permit = "a";
    return LIST_LAST(set.attempts);
}

static struct choice_view best(void)
{
    struct choices choices = placement_rank(arena, &lab, &set);

    assert_true(choices.count > 0);
    return choices.items[0].view;
}

#define assert_best(expected, part)                                                                \
    do {                                                                                           \
        assert_contains(best().reason, part);                                                      \
        assert_int_equal(best().availability, expected);                                           \
    } while (0)

static const char *ranking(void)
{
    struct choices choices = placement_rank(arena, &lab, &set);
    struct texts clusters = { 0 };

    FOR_EACH (choice, choices)
        LIST_ADD(arena, clusters, choice->view.cluster);
    return texts_join(arena, clusters, " ");
}

static struct event decide(void)
{
    struct event event;

    assert_true(placement_decide(arena, &lab, &set, "new", &event));
    return event;
}

static bool stays(void)
{
    return !placement_decide(arena, &lab, &set, "new", &(struct event){ 0 });
}

static void test_a_cluster_without_a_usable_agent_says_what_is_missing(void **state)
{
    begin_with_yen(4);
    set.clusters = words("rtu");
    assert_best(AVAILABILITY_NEVER, "no such cluster");
    LIST_ADD(arena, lab.clusters, "rtu");
    LIST_ADD(arena, lab.unjoined, "rtu");
    assert_best(AVAILABILITY_NEVER, "no agent has joined");
    lab.unjoined.count = 0;
    add_agent(&lab, "rtu", "a40", 4)->owner = "bob";
    assert_best(AVAILABILITY_NEVER, "berth agent add rtu");
    add_agent(&lab, "rtu", "a40", 4)->survey.offers.count = 0;
    assert_best(AVAILABILITY_NEVER, "knows of no partition");
}

static void test_a_job_starts_now_only_with_room_and_nobody_ahead(void **state)
{
    begin_with_yen(2);
    assert_best(AVAILABILITY_NOW, "2 of 4 GPUs free");
    begin_with_yen(1);
    assert_best(AVAILABILITY_QUEUE, "no room");
    main_offer(begin_with_yen(4))->queued = 3;
    assert_best(AVAILABILITY_QUEUE, "3 jobs queued");
    begin_with_yen(4)->surveyed_at = NOW - HOUR_MS;
    assert_best(AVAILABILITY_QUEUE, "not answered");
}

static void test_a_job_queues_behind_the_users_own_gpu_limit(void **state)
{
    struct offer *offer = main_offer(begin_with_yen(4));

    offer->max_gpus = 4;
    offer->gpus_used = 2;
    assert_best(AVAILABILITY_NOW, "free");
    offer->gpus_used = 3;
    assert_best(AVAILABILITY_QUEUE, "3 of the 4 GPUs allowed");
}

static void test_a_job_waits_at_the_server_for_an_agent_that_is_away_or_full(void **state)
{
    begin_with_yen(4)->online = false;
    assert_best(AVAILABILITY_WAIT, "offline");
    assert_ok(placement_check(arena, placement_rank(arena, &lab, &set), err));
    assert_int_equal(decide().kind, EVENT_WAIT);

    begin_with_yen(4)->pending = 49;
    assert_int_equal(decide().kind, EVENT_PLACE);
    assert_best(AVAILABILITY_WAIT, "max_queued");
}

static void test_credit_must_cover_the_full_time_limit(void **state)
{
    const struct {
        int64_t spent, held;
        enum availability availability;
        const char *reason;
    } cases[] = {
        { 8, 0, AVAILABILITY_NOW, "free" },
        { 4, 4, AVAILABILITY_NOW, "free" },
        { 4, 5, AVAILABILITY_WAIT, "other jobs hold" },
        { 9, 0, AVAILABILITY_NEVER, "not enough credit" },
        { 12, 0, AVAILABILITY_NEVER, "-2 are left" },
    };

    for (EACH_CASE(c, cases)) {
        begin_with_yen(4);
        grant("yen", 10, c->spent)->held = c->held * MILLION;
        assert_best(c->availability, c->reason);
        assert_int_equal(best().price, 2 * MILLION);
    }
}

static void test_an_expired_or_foreign_allocation_pays_for_nothing(void **state)
{
    begin_with_yen(4);
    grant("yen", 10, 0)->expires = NOW;
    assert_best(AVAILABILITY_NEVER, "expired at 2027-01-15T08:00:00Z");

    main_offer(begin_with_yen(4))->account = "abc";
    grant("yen", 10, 0)->account = "xyz";
    assert_best(AVAILABILITY_NEVER, "covers the account abc");
}

static void test_a_cluster_without_an_allocation_is_unmetered(void **state)
{
    begin_with_yen(4);
    grant("rtu", 0, 0);
    assert_int_equal(best().price, NONE);
    assert_int_equal(decide().attempt->allocation_id, 0);
}

static void test_a_job_that_costs_nothing_runs_on_an_overdrawn_allocation(void **state)
{
    begin_with_yen(4);
    grant("yen", 10, 12);
    set.resources.gpus = 0;
    assert_best(AVAILABILITY_NOW, "CPUs free");
}

static void test_starting_now_ranks_first_and_then_speed(void **state)
{
    begin();
    add_agent(&lab, "never", NULL, 0);
    add_agent(&lab, "offline", "h100", 4)->online = false;
    add_agent(&lab, "stale", "h100", 4)->surveyed_at = NOW - HOUR_MS;
    add_agent(&lab, "full", "h100", 0);
    add_agent(&lab, "slow", "k80", 4);
    add_agent(&lab, "fast", "a100", 2);
    assert_string_equal(ranking(), "fast slow full stale offline never");
    set.clusters = words("full slow");
    assert_string_equal(ranking(), "slow full");
}

static void test_among_equal_gpus_the_allocation_furthest_behind_its_pace_wins(void **state)
{
    begin_with_yen(4);
    add_agent(&lab, "rtu", "a40", 4);
    add_agent(&lab, "slow", "k80", 4);
    grant("yen", 1000, 800);
    grant("rtu", 100, 20);
    grant("slow", 100, 0);
    assert_string_equal(ranking(), "rtu yen slow");
}

static void test_preferring_credits_puts_the_pace_before_the_speed(void **state)
{
    begin();
    add_agent(&lab, "fast", "h100", 4);
    add_agent(&lab, "slow", "k80", 4);
    grant("fast", 100, 80);
    grant("slow", 100, 10);
    assert_string_equal(ranking(), "fast slow");
    set.policy.prefer = "credits";
    assert_string_equal(ranking(), "slow fast");
}

static void test_a_retry_avoids_the_node_that_failed(void **state)
{
    struct lab_agent *yen = begin_with_yen(4);

    add_agent(&lab, "slow", "k80", 4);
    add_ended(1, OUTCOME_FAILED);
    LIST_LAST(set.attempts)->cluster = "yen";
    LIST_ADD(arena, LIST_LAST(set.attempts)->runs, { .node = "gpu7" });
    assert_string_equal(ranking(), "yen slow");
    LIST_LAST(set.attempts)->cause = CAUSE_NODE_FAILURE;
    assert_string_equal(ranking(), "slow yen");

    set.clusters = words("yen");
    assert_text(best().shape.site_options.avoid, NULL); /* it is the only node there */
    lab_agent_find(&lab, yen->agent_id)->survey.nodes.items->count = 2;
    assert_text(best().shape.site_options.avoid, "gpu7");
}

static void test_queues_rank_by_their_length_for_their_size(void **state)
{
    begin();
    main_offer(add_agent(&lab, "small", "h100", 0))->queued = 5;
    struct lab_agent *large = add_agent(&lab, "large", "v100", 0);

    main_offer(large)->queued = 20;
    large->survey.nodes.items->count = 100;
    assert_string_equal(ranking(), "large small");
}

static void test_a_job_without_gpus_keeps_off_gpu_nodes(void **state)
{
    begin_with_yen(4);
    main_offer(add_agent(&lab, "cpus", NULL, 0))->queued = 2;
    set.resources.gpus = 0;
    assert_string_equal(ranking(), "cpus yen");
}

static void test_larger_cards_are_left_to_those_who_need_them(void **state)
{
    begin();
    main_offer(add_agent(&lab, "80g", "a100", 4))->gpu_mem_gb = 80;
    main_offer(add_agent(&lab, "40g", "a100", 4))->gpu_mem_gb = 40;
    assert_string_equal(ranking(), "40g 80g");
    set.resources.gpu_mem_gb = 48;
    assert_string_equal(ranking(), "80g 40g");
}

static void test_an_impossible_job_is_refused_with_each_clusters_reason(void **state)
{
    begin();
    assert_fails(placement_check(arena, placement_rank(arena, &lab, &set), err), ERROR_REFUSED);

    add_offer(add_agent(&lab, "yen", "a40", 4), "long");
    main_offer(add_agent(&lab, "rtu", "h100", 4))->max_time_s = 1800;
    add_offer(lab_agent_find(&lab, 2), "tiny")->max_gpus = 1;
    set.resources.gpu_models = words("h100");
    assert_fails(placement_check(arena, placement_rank(arena, &lab, &set), err), ERROR_REFUSED);
    assert_contains(err->text, "yen: has a40, not h100");
    assert_contains(err->text, "rtu/main: its time limit is 30m");
    assert_contains(err->text, "rtu/tiny: allows 1 GPU");
}

static void test_an_old_spelling_of_a_gpu_model_still_finds_that_model(void **state)
{
    begin_with_yen(4);
    add_agent(&lab, "desk", "titanrtx", 4);
    set.resources.gpu_models = words("titan_rtx");
    assert_text(decide().attempt->cluster, "desk");
}

static void test_a_burst_of_jobs_spills_over_once_the_best_is_full(void **state)
{
    begin_with_yen(4);
    add_offer(add_agent(&lab, "fast", "h100", 4), "long"); /* the same 4 GPUs */
    assert_text(decide().attempt->cluster, "fast");
    assert_text(decide().attempt->cluster, "fast");
    assert_text(decide().attempt->cluster, "yen");
}

static void test_a_burst_of_jobs_cannot_hold_the_same_credit_twice(void **state)
{
    begin_with_yen(4);
    grant("yen", 3, 0);
    const struct attempt *first = decide().attempt;

    assert_text(first->attempt_id, "new");
    assert_int_equal(first->allocation_id, 1);
    assert_int_equal(first->hourly_price, 2 * MILLION);
    assert_int_equal(decide().kind, EVENT_WAIT);
}

static void test_a_declined_job_goes_to_the_next_offer_and_fails_after_the_last(void **state)
{
    begin_with_yen(4);
    add_agent(&lab, "slow", "k80", 4);
    add_ended(1, OUTCOME_DECLINED);
    assert_text(decide().attempt->cluster, "slow");
    add_ended(2, OUTCOME_DECLINED);
    assert_int_equal(decide().kind, EVENT_GIVE_UP);
    assert_contains(decide().reason, "yen: declined it: no such module");
}

static void test_a_long_reason_is_given_once(void **state)
{
    const char *why = repeated('x', 100);
    struct choice both[] = { { .view = { .cluster = "a", .reason = why } },
                             { .view = { .cluster = "b", .reason = why } } };
    struct texts reasons = placement_reasons(arena, (struct choices){ .items = both, .count = 2 });

    assert_text(texts_join(arena, reasons, "; "), text_format(arena, "a: %s; b: the same", why));
}

static void test_an_accepted_job_waits_when_the_credit_runs_out(void **state)
{
    begin_with_yen(4);
    grant("yen", 10, 10);
    assert_int_equal(decide().kind, EVENT_WAIT);
}

static void test_a_passing_fault_is_tried_again_after_a_growing_but_bounded_pause(void **state)
{
    struct lab_agent *agent = begin_with_yen(4);

    add_ended(1, OUTCOME_RETURNED);
    assert_best(AVAILABILITY_WAIT, "tried again");
    lab.now = NOW + 10 * SECOND_MS;
    assert_best(AVAILABILITY_NOW, "free");
    for (int i = 0; i < 100; i++)
        add_ended(1, OUTCOME_RETURNED);
    assert_best(AVAILABILITY_WAIT, "tried again");
    lab.now = agent->surveyed_at = NOW + HOUR_MS;
    assert_best(AVAILABILITY_NOW, "free");
}

static struct attempt *begin_queued_beside_room(void)
{
    begin_with_yen(0);
    add_agent(&lab, "rtu", "a40", 2);
    return add_holder();
}

static void test_as_many_queued_jobs_move_as_there_is_room_for(void **state)
{
    begin_queued_beside_room();
    struct event event = decide();

    assert_int_equal(event.kind, EVENT_WITHDRAW);
    assert_contains(event.reason, "rtu");
    assert_true(stays());
}

static void test_only_a_job_that_the_scheduler_keeps_waiting_moves(void **state)
{
    begin_queued_beside_room()->reason = NULL;
    assert_true(stays());
    begin_queued_beside_room()->want = WANT_STOP;
    assert_true(stays());
    struct attempt *requeued = begin_queued_beside_room();

    LIST_ADD(arena, requeued->runs, { .started_ms = NOW - 2, .ended_ms = NOW - 1 });
    assert_true(stays());
}

static void test_a_job_moves_neither_back_nor_to_where_it_is(void **state)
{
    begin_queued_beside_room();
    add_ended(2, OUTCOME_WITHDRAWN);
    assert_true(stays());
    begin_with_yen(4);
    add_holder();
    assert_true(stays());
}

static void test_an_offline_agent_keeps_only_the_attempts_that_were_handed_over(void **state)
{
    struct attempt *holder = begin_queued_beside_room();

    lab_agent_find(&lab, 1)->online = holder->online = false;
    assert_true(stays());
    holder->handed_over = false;
    assert_int_equal(decide().kind, EVENT_WITHDRAW);
}

/* The job takes GIB gibibytes from a job that ran on yen, which is full; rtu has room. */
static struct lab_agent *begin_with_inputs(int64_t gib)
{
    begin_with_yen(0);
    set.inputs.bytes = gib * GIB;
    LIST_ADD(arena, set.inputs.sources, { 1, "yen", gib * GIB });
    add_agent(&lab, "rtu", "a40", 4);
    return lab.agents.items;
}

static void test_a_transfer_is_weighed_against_the_wait(void **state)
{
    begin_with_inputs(1)->survey.nodes.items->gpus_free = 4;
    assert_text(best().cluster, "yen");
    begin_with_inputs(1);
    assert_text(best().cluster, "rtu");
    begin_with_inputs(19);
    assert_text(best().cluster, "yen");
    main_offer(lab.agents.items)->queued = 40;
    assert_text(best().cluster, "rtu");
}

/* yen has built the job's environment in BUILD_S, and is full. rtu has room, and may build. */
static void begin_with_environment(int64_t build_s)
{
    begin_with_yen(0);
    main_offer(add_agent(&lab, "rtu", "h100", 4))->prepare = PREPARES_ALSO;
    set.needs = (struct needs){ .env = "e.yml", .environment = { "e.yml", "abc" } };
    LIST_ADD(arena, lab.agents.items->builds,
             { .user = "ada", .digest = "abc", .cuda = 12, BUILD_READY, .build_s = build_s });
}

static void test_a_build_is_weighed_against_the_wait(void **state)
{
    begin_with_environment(3600);
    assert_text(best().cluster, "yen");
    assert_contains(placement_rank(arena, &lab, &set).items[1].view.reason,
                    "first its environment must be built (about 1h), which would take longer than "
                    "the wait on yen");
    main_offer(lab.agents.items)->queued = 40;
    assert_text(best().cluster, "rtu");

    begin_with_environment(5);
    assert_text(best().cluster, "rtu");
    lab.agents.items->survey.nodes.items->gpus_free = 4;
    assert_text(best().cluster, "yen");

    begin_with_environment(3600);
    LIST_ADD(arena, lab.agents.items[1].builds,
             { .user = "ada", .digest = "abc", .cuda = 12, BUILD_RUNNING, NOW - 3500 * SECOND_MS });
    assert_text(best().cluster, "rtu");
}

static void test_a_data_set_is_weighed_against_the_wait(void **state)
{
    begin_with_yen(0);
    add_agent(&lab, "rtu", "h100", 4);
    LIST_ADD(arena, set.data, { "ada/a:1", .version = { "ada/a:1", .bytes = 72 * GIB } });
    LIST_ADD(arena, set.data.items->copies, { lab.agents.items->agent_id, 0 });
    assert_text(best().cluster, "yen");
    assert_contains(placement_rank(arena, &lab, &set).items[1].view.reason,
                    "first 72G must be copied there (about 1h1m)");
    main_offer(lab.agents.items)->queued = 40;
    assert_text(best().cluster, "rtu");
}

static void test_a_build_counts_only_for_its_member_its_file_and_its_cuda(void **state)
{
    for (int change = 0; change < 3; change++) {
        begin_with_environment(3600);
        struct build_view *build = lab.agents.items->builds.items;

        build->user = change == 0 ? "bob" : build->user;
        build->digest = change == 1 ? "def" : build->digest;
        build->cuda = change == 2 ? 11 : build->cuda;
        assert_contains(placement_rank(arena, &lab, &set).items[1].view.reason,
                        "builds no environments");
    }
}

static void test_a_job_stays_with_large_inputs_unless_it_cannot_or_may_move(void **state)
{
    struct offer *at_home = main_offer(begin_with_inputs(21));

    at_home->queued = 40;
    assert_text(best().cluster, "yen");
    assert_contains(placement_rank(arena, &lab, &set).items[1].view.reason, "--move");
    set.policy.move = true;
    assert_text(best().cluster, "rtu");
    set.policy.move = false;
    at_home->max_time_s = 60;
    assert_text(best().cluster, "rtu");
}

static void test_inputs_do_not_leave_a_site_that_keeps_them_nor_reach_a_signing_agent(void **state)
{
    begin_with_inputs(1)->survey.keeps_outputs = true;
    set.policy.move = true;
    assert_text(best().cluster, "yen");
    assert_contains(placement_rank(arena, &lab, &set).items[1].view.reason, "export: no");
    begin_with_inputs(1);
    LIST_LAST(lab.agents)->survey.signers = words("key");
    set.signer = "key";
    assert_text(best().cluster, "yen");
    assert_contains(placement_rank(arena, &lab, &set).items[1].view.reason, "takes no files");
}

static void test_a_hidden_queue_ranks_after_an_empty_one_and_before_a_full_site(void **state)
{
    begin_with_yen(0);
    add_agent(&lab, "hidden", "h100", 4)->survey.offers.items->hides_queue = true;
    assert_best(AVAILABILITY_QUEUE, "does not show its queue");
    assert_true(decide().attempt->expected_now);
    add_agent(&lab, "open", "k80", 4);
    assert_string_equal(ranking(), "open hidden yen");
}

static void test_a_job_pays_for_no_gpus_or_surcharge_that_it_can_do_without(void **state)
{
    begin_with_yen(4);
    struct survey *fast = &add_agent(&lab, "fast", "h100", 4)->survey;

    assert_string_equal(ranking(), "fast yen");
    fast->offers.items->rules = (struct site_rules){ .whole_nodes = true };
    assert_string_equal(ranking(), "yen fast");
    fast->offers.items->rules = (struct site_rules){ .qos = "high" };
    LIST_ADD(arena, fast->qos, { "high", .surcharge = 3 * MILLION });
    assert_string_equal(ranking(), "yen fast");
}

static void test_a_preemptible_qos_is_used_only_when_it_is_asked_for(void **state)
{
    struct offer *offer = begin_with_yen(4)->survey.offers.items;

    LIST_ADD(arena, offer->qos, { "low", .preemptible = true, .surcharge = -MILLION });
    LIST_ADD(arena, offer->qos, { "normal", 3600 });
    assert_text(best().shape.site_options.qos, "normal");
    set.resources.time_s = 7200;
    assert_best(AVAILABILITY_NEVER, "allows 2h, unless you give --preemptible");
    set.needs.site.qos = "low";
    assert_text(best().shape.site_options.qos, "low");
    set.needs = (struct needs){ .preemptible = true };
    set.resources.time_s = 60;
    assert_text(best().shape.site_options.qos, "low");
}

static void test_the_billing_follows_slurms_ways_to_combine_its_weights(void **state)
{
    const struct {
        enum combine combine;
        int64_t billing;
    } cases[] = { { COMBINE_SUM, 42 }, { COMBINE_MAX, 20 }, { COMBINE_GPU_PLUS_MAX, 36 } };

    for (EACH_CASE(c, cases)) {
        struct survey *survey = &begin_with_yen(4)->survey;

        survey->nodes.items->mem_mib = MIB;
        survey->offers.items->rules = (struct site_rules){
            .cpus_per_gpu = 4,
            .mem_per_gpu_mib = 32 * KIB,
            .has_weights = true,
            .weights = { 10 * MILLION, MILLION * 3 / 4, MILLION / 4, MILLION / 2, c->combine },
        };
        assert_int_equal(best().shape.expected.billing, c->billing);
    }
}

static void test_a_scheduler_that_takes_no_jobs_for_now_is_never_given_up(void **state)
{
    begin_with_yen(4);
    for (int i = 0; i < 2 * MOST_RETURNS; i++) {
        add_ended(1, OUTCOME_RETURNED);
        LIST_LAST(set.attempts)->cause = RETURNED_FOR_NOW;
    }
    assert_best(AVAILABILITY_WAIT, "will be tried again");
    assert_int_equal(decide().kind, EVENT_WAIT);
}

static void test_a_rate_for_a_gres_name_still_applies_once_the_model_is_known(void **state)
{
    begin_with_yen(4)->survey.offers.items->gres = "Tesla";
    grant("yen", 100, 0);
    LIST_ADD(arena, lab.rates, { "yen", "tesla", .gpu_hour = 3 * MILLION });
    assert_int_equal(best().price, 6 * MILLION);
    LIST_ADD(arena, lab.rates, { "yen", "a40", .gpu_hour = 5 * MILLION });
    assert_int_equal(best().price, 10 * MILLION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_hidden_queue_ranks_after_an_empty_one_and_before_a_full_site),
        TEST(test_a_job_pays_for_no_gpus_or_surcharge_that_it_can_do_without),
        TEST(test_a_preemptible_qos_is_used_only_when_it_is_asked_for),
        TEST(test_the_billing_follows_slurms_ways_to_combine_its_weights),
        TEST(test_a_scheduler_that_takes_no_jobs_for_now_is_never_given_up),
        TEST(test_a_rate_for_a_gres_name_still_applies_once_the_model_is_known),
        TEST(test_a_transfer_is_weighed_against_the_wait),
        TEST(test_a_build_is_weighed_against_the_wait),
        TEST(test_a_data_set_is_weighed_against_the_wait),
        TEST(test_a_build_counts_only_for_its_member_its_file_and_its_cuda),
        TEST(test_a_job_stays_with_large_inputs_unless_it_cannot_or_may_move),
        TEST(test_inputs_do_not_leave_a_site_that_keeps_them_nor_reach_a_signing_agent),
        TEST(test_a_cluster_without_a_usable_agent_says_what_is_missing),
        TEST(test_a_job_starts_now_only_with_room_and_nobody_ahead),
        TEST(test_a_job_queues_behind_the_users_own_gpu_limit),
        TEST(test_a_job_waits_at_the_server_for_an_agent_that_is_away_or_full),
        TEST(test_credit_must_cover_the_full_time_limit),
        TEST(test_an_expired_or_foreign_allocation_pays_for_nothing),
        TEST(test_a_cluster_without_an_allocation_is_unmetered),
        TEST(test_a_job_that_costs_nothing_runs_on_an_overdrawn_allocation),
        TEST(test_starting_now_ranks_first_and_then_speed),
        TEST(test_among_equal_gpus_the_allocation_furthest_behind_its_pace_wins),
        TEST(test_preferring_credits_puts_the_pace_before_the_speed),
        TEST(test_a_retry_avoids_the_node_that_failed),
        TEST(test_queues_rank_by_their_length_for_their_size),
        TEST(test_a_job_without_gpus_keeps_off_gpu_nodes),
        TEST(test_larger_cards_are_left_to_those_who_need_them),
        TEST(test_an_impossible_job_is_refused_with_each_clusters_reason),
        TEST(test_an_old_spelling_of_a_gpu_model_still_finds_that_model),
        TEST(test_a_burst_of_jobs_spills_over_once_the_best_is_full),
        TEST(test_a_burst_of_jobs_cannot_hold_the_same_credit_twice),
        TEST(test_a_declined_job_goes_to_the_next_offer_and_fails_after_the_last),
        TEST(test_a_long_reason_is_given_once),
        TEST(test_an_accepted_job_waits_when_the_credit_runs_out),
        TEST(test_a_passing_fault_is_tried_again_after_a_growing_but_bounded_pause),
        TEST(test_as_many_queued_jobs_move_as_there_is_room_for),
        TEST(test_only_a_job_that_the_scheduler_keeps_waiting_moves),
        TEST(test_a_job_moves_neither_back_nor_to_where_it_is),
        TEST(test_an_offline_agent_keeps_only_the_attempts_that_were_handed_over),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
