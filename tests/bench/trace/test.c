/* The simulation against cases that can be worked out on paper. */
#include "policies.h"

#include "support.h"

static const struct setup usual = { .max_queued = 50 };

/* Four clusters of one node with 4 GPUs. Times count from the end of the warm-up. */
static struct workload small_lab(void)
{
    struct workload load = { 0 };

    for (size_t i = 0; i < CLUSTERS; i++)
        load.sites[i] = (struct site_load){ 1, 4 };
    return load;
}

static void add(struct works *works, int64_t at, int64_t gpus, int64_t run, int64_t limit)
{
    LIST_ADD(arena, *works, { WARM_UP + at, gpus, run, limit, 1 });
}

static void occupy(struct workload *load, size_t site, int64_t until)
{
    add(&load->sites[site].others, -100, 4, until + 100, 48 * HOUR);
}

static void test_a_job_is_backfilled_only_if_the_first_in_the_queue_is_not_delayed(void **state)
{
    /* Three GPUs are taken until 1000 s, with a limit of 2000 s. Another job is first in the
     * queue. */
    const struct {
        int64_t first_gpus, limit, wait;
    } cases[] = {
        { 4, 1900, 0 },    /* it ends by the reservation */
        { 4, 1901, 1400 }, /* it might not, so it waits until the first job has run */
        { 3, 9000, 0 },    /* the first job does not need its GPU */
    };

    for (EACH_CASE(c, cases)) {
        struct workload load = small_lab();

        for (size_t i = 0; i < CLUSTERS; i++) {
            add(&load.sites[i].others, 0, 3, 1000, 2000);
            add(&load.sites[i].others, 50, c->first_gpus, 500, 500);
        }
        add(&load.lab, 100, 1, 10, c->limit);
        assert_int_equal(run_best_single(&load).total, c->wait);
    }
}

static void test_free_gpus_on_two_nodes_do_not_make_room_for_one_job(void **state)
{
    struct workload load = small_lab();

    load.sites[0].nodes = 2;
    add(&load.sites[0].others, 0, 3, 700, HOUR);
    add(&load.sites[0].others, 0, 3, 900, HOUR);
    for (size_t i = 1; i < CLUSTERS; i++)
        occupy(&load, i, HOUR);
    add(&load.lab, 100, 2, 10, HOUR);
    assert_int_equal(run_bound(&load).total, 600);
}

static void test_on_idle_clusters_berth_costs_one_hand_over(void **state)
{
    struct workload load = small_lab();

    add(&load.lab, -1, 1, 10, HOUR); /* in the warm-up */
    add(&load.lab, 100, 4, 10, HOUR);
    struct totals berth = run_berth(&load, &usual);

    assert_int_equal(berth.count, 1);
    assert_int_equal(berth.total, HAND_OVER);
    assert_int_equal(berth.submissions, 1);
    assert_int_equal(run_bound(&load).total, 0);
}

static void test_a_rival_wins_once_the_holders_gate_is_closed_and_the_permit_has_come(void **state)
{
    struct workload load = small_lab();

    for (size_t i = 0; i < CLUSTERS; i++)
        occupy(&load, i, i == 1 ? 1000 : 5000);
    add(&load.lab, 0, 2, 10, HOUR);
    struct totals berth = run_berth(&load, &usual);

    assert_int_equal(berth.total, 1000 + 2 * HAND_OVER);
    assert_int_equal(berth.submissions, 3);
    assert_int_equal(berth.gate_gpu_seconds, 2 * 2 * HAND_OVER);
    assert_int_equal(run_bound(&load).total, 1000);
}

static void test_berth_sees_room_only_once_the_survey_shows_it(void **state)
{
    struct workload load = small_lab();

    for (size_t i = 0; i < CLUSTERS; i++)
        occupy(&load, i, i == 3 ? 1000 : 5000);
    add(&load.lab, 0, 2, 10, HOUR);
    assert_in_range(run_berth(&load, &usual).total, 1000 + SURVEY_AGE + HAND_OVER,
                    1000 + SURVEY_AGE + 4 * HAND_OVER);
}

static void test_a_sweep_takes_until_its_last_task_has_ended(void **state)
{
    struct workload load = small_lab();

    LIST_ADD(arena, load.lab, { WARM_UP, 1, HOUR, 2 * HOUR, 32 });
    assert_int_equal(run_best_single(&load).total, 8 * HOUR);
    assert_int_equal(run_bound(&load).total, 2 * HOUR);
    assert_int_equal(run_berth(&load, &usual).total, 2 * (HOUR + HAND_OVER));
}

static void test_the_short_cut_changes_no_result(void **state)
{
    struct workload load = small_lab();

    for (int64_t i = 0; i < 200; i++)
        add(i % 2 ? &load.lab : &load.sites[i / 2 % CLUSTERS].others, i / 50 * 9000 + i * 7,
            1 + i * i % 7 % 4, 600 + i * 37 % 900, HOUR << i % 3);
    struct totals quick = run_berth(&load, &(struct setup){ .max_queued = 6 });
    struct totals slow = run_berth(&load, &(struct setup){ .max_queued = 6, .asks_always = true });

    assert_true(quick.submissions > quick.tasks);
    assert_memory_equal(&quick, &slow, sizeof quick);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_job_is_backfilled_only_if_the_first_in_the_queue_is_not_delayed),
        TEST(test_free_gpus_on_two_nodes_do_not_make_room_for_one_job),
        TEST(test_on_idle_clusters_berth_costs_one_hand_over),
        TEST(test_a_rival_wins_once_the_holders_gate_is_closed_and_the_permit_has_come),
        TEST(test_berth_sees_room_only_once_the_survey_shows_it),
        TEST(test_a_sweep_takes_until_its_last_task_has_ended),
        TEST(test_the_short_cut_changes_no_result),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
