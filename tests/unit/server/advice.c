#include "core/text/advice.h"

#include "core/placement/rank.h"
#include "core/state/machine.h"
#include "lab_agents.h"

static struct lab lab;
static struct job_set set;
static struct attempt attempt;

static struct offer *add_gpus(const char *cluster, const char *model, int64_t gb, int64_t free)
{
    struct offer *offer = main_offer(add_agent(&lab, cluster, model, free));

    offer->gpu_mem_gb = gb;
    return offer;
}

/* Job 12 has run for an hour on one of yen's GPUs of 24G. */
static struct offer *begin(void)
{
    lab = (struct lab){ 0 };
    struct offer *offer = add_gpus("yen", "a30", 24, 4);

    set = (struct job_set){ .user = "ada", .resources = { .gpus = 1, .time_s = 3600 } };
    attempt = (struct attempt){ "a", 1, "yen", .offer = *offer,
                                .shape = { .nodes = 1, .gpus = 1, .time_s = 3600 } };
    return offer;
}

static const char *advice(const char *cause)
{
    return advice_for(arena, &lab, &set, &(struct job){ 12, .reason = cause }, &attempt);
}

static const char *command(const char *cause)
{
    return past(advice(cause), "berth rerun 12");
}

static const char *going_on(const char *cause)
{
    return past(advice(cause), "berth continue 12");
}

static void test_advice_names_the_next_larger_gpu_that_the_job_may_use(void **state)
{
    begin();
    assert_contains(advice("gpu_oom"), "No larger GPU");
    add_gpus("jz", "h100", 80, 0);
    add_gpus("rtu", "a40", 48, 0);
    assert_text(command("gpu_oom"), " --gpu-mem 48G");
    attempt.offer.gpu_mem_gb = 0; /* unknown */
    assert_text(command("gpu_oom"), " --gpu-mem 80G");
    attempt.offer.gpu_mem_gb = 24;
    set.pinned_cluster = "yen"; /* by a resumption, which a rerun forgets */
    assert_text(command("gpu_oom"), " --gpu-mem 48G");
    set.in_place = true;
    assert_contains(advice("gpu_oom"), "No larger GPU");
    set.in_place = false;
    LIST_LAST(lab.agents)->survey.serves = words("bob");
    assert_text(command("gpu_oom"), " --gpu-mem 80G");
    set.resources.gpu_models = words("a30");
    assert_text(command("gpu_oom"), " --gpu h100 --gpu-mem 80G");
    set.clusters = words("yen");
    assert_contains(advice("gpu_oom"), "No larger GPU");
    LIST_ADD(arena, attempt.seats, { 12 });
    LIST_ADD(arena, attempt.seats, { 13 });
    assert_contains(advice("gpu_oom"), "Run it alone");
    attempt.shape.gpus = 2; /* one for each */
    assert_contains(advice("gpu_oom"), "No larger GPU");
    attempt.shape.gpus = 0;
    assert_text(command("gpu_oom"), " --gpus 1");
}

static void test_advice_asks_for_twice_as_much_or_the_most_that_an_offer_allows(void **state)
{
    struct offer *offer = begin();

    assert_text(going_on("time_limit"), " --time 2h");
    offer->max_time_s = 5400;
    assert_text(going_on("time_limit"), " --time 1h30m");
    offer->max_time_s = 3600;
    assert_text(going_on("time_limit"), " --resume 3");

    assert_contains(advice("host_oom"), "No node");
    lab.agents.items->survey.nodes.items->mem_mib = 100 * KIB;
    set.resources.mem_mib = 40 * KIB;
    assert_text(command("host_oom"), " --mem 80G");
    set.resources.mem_mib = 80 * KIB;
    assert_text(command("host_oom"), " --mem 100G");
    assert_text(command("cpu_limit"), " --cpus 2");
}

static void test_other_causes_name_the_job_or_its_cluster(void **state)
{
    begin();
    add_gpus("rtu", "a40", 48, 0);
    assert_text(command("unsupported_gpu"), " --gpu a40");
    assert_text(going_on("preempted"), " --resume 2");
    assert_contains(advice("missing_module"), "berth run --cluster yen -- bash -lc 'module avail'");
    assert_contains(advice("no_network"), "berth prepare --cluster yen");
    set.needs = (struct needs){ .env = "a.yml", .environment.path = "a.yml" };
    assert_contains(advice("missing_package"), "Add it to a.yml, then: berth rerun");
    set.needs = (struct needs){ .prepare = true };
    assert_text(command("no_network"), " --set https_proxy=URL");
    assert_null(advice("exit status 1"));
    set.policy.interactive = true;
    assert_null(advice("time_limit"));
}

static void test_a_retry_is_kept_to_larger_gpus_only_if_one_could_take_it(void **state)
{
    begin();
    set.outgrown_gb = 24;
    assert_int_equal(placement_rank(arena, &lab, &set).items->view.availability, AVAILABILITY_NOW);

    struct offer *larger = add_gpus("rtu", "a40", 48, 0);
    struct choices choices = placement_rank(arena, &lab, &set);

    assert_text(choices.items[0].view.cluster, "rtu");
    assert_int_equal(choices.items[0].view.availability, AVAILABILITY_QUEUE);
    assert_text(choices.items[1].view.reason, "it ran out of memory on a GPU of 24G");
    larger->max_time_s = 60;
    assert_text(placement_rank(arena, &lab, &set).items->view.cluster, "yen");
}

static void test_a_retry_after_gpu_oom_does_not_go_to_a_rival_on_the_same_gpu(void **state)
{
    struct report report = { "a", STAGE_ENDED, OUTCOME_FAILED, .exit_code = 1, .cause = "gpu_oom" };

    begin();
    set.policy.retry = 1;
    attempt.handed_over = attempt.online = true;
    LIST_ADD(arena, set.jobs, { 12, .permit = "a" });
    LIST_ADD(arena, set.attempts, attempt);
    LIST_ADD(arena, set.attempts.items->seats, { 12 });
    attempt.attempt_id = "b";
    LIST_ADD(arena, set.attempts, attempt);
    LIST_ADD(arena, report.runs, { 0, "node", NOW, NOW + 100 });
    struct job_set after =
        machine_step(arena, &set, &(struct event){ EVENT_REPORT, NOW, .report = &report }).set;

    assert_int_equal(after.jobs.items->outgrown_gb, 24);
    assert_null(after.jobs.items->permit);
    assert_int_equal(after.attempts.items[1].want, WANT_WITHDRAW);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_advice_names_the_next_larger_gpu_that_the_job_may_use),
        TEST(test_advice_asks_for_twice_as_much_or_the_most_that_an_offer_allows),
        TEST(test_other_causes_name_the_job_or_its_cluster),
        TEST(test_a_retry_is_kept_to_larger_gpus_only_if_one_could_take_it),
        TEST(test_a_retry_after_gpu_oom_does_not_go_to_a_rival_on_the_same_gpu),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
