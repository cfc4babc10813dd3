/* Charging by the scheduler's records: Berth's own attempts, and direct runs. */
#include "core/state/direct.h"
#include "core/state/machine.h"

#include "support.h"

#define T0 INT64_C(1800000000000)
#define MINUTE_MS (60 * SECOND_MS)
#define AT(minutes) (T0 + MINUTE_MS * (minutes))

/* A GPU-minute costs one credit. */
static struct rate rate = { "yen", .gpu_hour = 60 * MILLION, .cpu_hour = NONE, .gb_hour = NONE };
static const struct rates rates = { .items = &rate, .count = 1 };
static struct allocation payer = { 5, "yen", .unit = "EUR" };
static const struct allocations allocations = { .items = &payer, .count = 1 };

static struct job_set set;
static int64_t booked[ENTRY_CHARGE + 1];
static int64_t gpu_ms_of[3], cost_of[3]; /* by job */

static struct changes apply(struct event event)
{
    event.now = AT(1000);
    struct changes changes = machine_step(arena, &set, &event);

    set = changes.set;
    FOR_EACH (entry, changes.entries)
        booked[entry->kind] += entry->amount;
    FOR_EACH (use, changes.uses) {
        gpu_ms_of[use->job_id] += use->gpu_ms;
        cost_of[use->job_id] += use->amount;
    }
    return changes;
}

/* An attempt that asks for one GPU for two hours, and is expected to get two GPUs. */
static struct attempt usual_attempt(void)
{
    struct attempt attempt = {
        .attempt_id = "a",
        .cluster = "yen",
        .online = true,
        .shape = { .nodes = 1, .gpus = 1, .time_s = 7200, .expected = { .gpus = 2, .cpus = 8 } },
        .allocation_id = payer.id,
        .tariff = tariff_for(arena, rates, &payer, &(struct offer){ 0 }, (struct node_list){ 0 }),
        .hourly_price = 120 * MILLION,
    };

    return attempt;
}

static void begin(struct attempt attempt, int64_t tasks)
{
    set = (struct job_set){ .job_id = 1, .group_id = tasks > 0, .pack = tasks, .user = "ada" };
    for (int64_t id = 1; id <= MAX(1, tasks); id++)
        LIST_ADD(arena, set.jobs, { .id = id, .exit_code = NONE, .pooled = tasks > 0 });
    memset(booked, 0, sizeof booked);
    memset(gpu_ms_of, 0, sizeof gpu_ms_of);
    memset(cost_of, 0, sizeof cost_of);
    apply((struct event){ EVENT_PLACE, .attempt = &attempt });
    apply((struct event){ EVENT_HAND_OVER, .attempt_id = "a" });
}

static struct changes report(struct report seen)
{
    seen.attempt_id = "a";
    seen.exit_code = NONE;
    return apply((struct event){ EVENT_REPORT, .report = &seen });
}

static struct runs and_run(struct runs runs, int from, int to)
{
    LIST_ADD(arena, runs, { (int64_t)runs.count, NULL, AT(from), to ? AT(to) : 0 });
    return runs;
}

static struct runs ran(int from, int to)
{
    return and_run((struct runs){ 0 }, from, to);
}

static struct changes end_with(struct runs runs)
{
    return report((struct report){ .stage = STAGE_ENDED, OUTCOME_SUCCEEDED, .runs = runs });
}

static struct scheduler_record queued(int from, int64_t minutes, int64_t gpus)
{
    return (struct scheduler_record){ .id = "77",
                                      .submitted_at = AT(from - 1),
                                      .resources = { .nodes = 1, .cpus = 8, .gpus = gpus },
                                      .counts_gpus = true,
                                      .state = JOB_SUCCEEDED,
                                      .started_at = AT(from),
                                      .ended_at = AT(from + minutes),
                                      .elapsed_s = minutes * 60 };
}

static struct scheduler_record accounted(int from, int64_t minutes, int64_t gpus)
{
    struct scheduler_record run = queued(from, minutes, gpus);

    run.is_recorded = true;
    return run;
}

static struct changes record(struct scheduler_record run)
{
    return apply((struct event){ EVENT_RECORD, .attempt_id = "a", .record = &run });
}

static void assert_used(int64_t job_id, int64_t gpu_minutes, int64_t credits)
{
    assert_int_equal(gpu_ms_of[job_id], gpu_minutes * MINUTE_MS);
    assert_int_equal(cost_of[job_id], credits * MILLION);
    assert_int_equal(booked[ENTRY_CHARGE], cost_of[1] + cost_of[2]);
}

static void assert_books_nothing(struct changes changes)
{
    assert_int_equal(changes.entries.count + changes.uses.count, 0);
}

static void test_a_run_is_charged_as_expected_and_then_corrected_by_its_record(void **state)
{
    begin(usual_attempt(), 0);
    end_with(ran(10, 40));
    assert_used(1, 60, 60);
    struct changes changes = record(accounted(9, 31, 4));

    assert_used(1, 124, 124);
    assert_int_equal(changes.entries.count, 1);
    assert_text(changes.entries.items->note, NOTE_CORRECTED);
    assert_int_equal(changes.entries.items->when.from, AT(9));
    assert_int_equal(changes.entries.items->when.to, AT(40));
    assert_books_nothing(record(accounted(9, 31, 4)));
}

static void test_a_record_that_agrees_books_nothing(void **state)
{
    begin(usual_attempt(), 0);
    end_with(ran(10, 40));
    assert_books_nothing(record(accounted(10, 30, 2)));
}

static void test_accounting_outweighs_the_queue_in_any_order_of_events(void **state)
{
    const char *const orders[] = { "eqr", "erq", "qer", "qre", "req", "rqe" };

    for (EACH_CASE(c, orders)) {
        begin(usual_attempt(), 0);
        for (const char *event = text_format(arena, "%s%s", *c, *c); *event; event++) {
            if (*event == 'e')
                end_with(ran(10, 51));
            else
                record(*event == 'q' ? queued(10, 41, 2) : accounted(10, 14, 1));
        }
        assert_used(1, 14, 14);
        assert_int_equal(booked[ENTRY_HOLD], booked[ENTRY_RELEASE]);
    }
}

static void test_a_record_without_gres_takes_the_queues_gpus_or_the_expected(void **state)
{
    struct scheduler_record silent = accounted(10, 20, 0);

    silent.counts_gpus = false;
    begin(usual_attempt(), 0);
    end_with(ran(10, 40));
    record(silent);
    assert_used(1, 40, 40);
    record(queued(10, 30, 3));
    assert_used(1, 60, 60);

    begin(usual_attempt(), 0);
    end_with(ran(10, 40));
    record(accounted(10, 20, 0));
    assert_used(1, 0, 0);
}

static void test_a_usage_factor_changes_the_cost_once_and_never_the_gpu_hours(void **state)
{
    struct scheduler_record run = accounted(10, 30, 2);

    begin(usual_attempt(), 0);
    end_with(ran(10, 40));
    run.surcharge = 3 * MILLION;
    record(run);
    assert_used(1, 60, 240);
    run.surcharge = 9 * MILLION; /* the site has changed it since */
    assert_books_nothing(record(run));
}

static void test_each_record_of_a_requeue_replaces_the_nearest_run(void **state)
{
    const int skews[] = { 0, -20, 20 };

    for (EACH_CASE(skew, skews)) {
        begin(usual_attempt(), 0);
        end_with(and_run(ran(10, 20), 100, 130));
        assert_used(1, 80, 80);
        record(accounted(100 + *skew, 31, 1));
        assert_used(1, 20 + 31, 20 + 31);
        record(accounted(10 + *skew, 11, 1));
        assert_used(1, 11 + 31, 11 + 31);
        record(accounted(60, 2, 1)); /* a launch that failed before the wrapper */
        assert_used(1, 11 + 31 + 2, 11 + 31 + 2);
    }
}

static void test_a_requeued_run_is_corrected_while_the_next_one_runs(void **state)
{
    begin(usual_attempt(), 0);
    report((struct report){ .stage = STAGE_RUNNING, .runs = and_run(ran(10, 20), 100, 0) });
    record(accounted(10, 11, 1));
    assert_used(1, 11, 11);
    struct changes changes = end_with(and_run(ran(10, 20), 100, 130));

    assert_used(1, 11 + 60, 11 + 60);
    assert_int_equal(changes.uses.items->when.from, AT(100));
    assert_int_equal(changes.uses.items->when.to, AT(130));
}

static void test_a_packs_record_is_shared_by_how_long_each_task_ran(void **state)
{
    const bool both[] = { false, true };

    for (EACH_CASE(is_early, both)) {
        struct report last = { .stage = STAGE_ENDED, OUTCOME_SUCCEEDED, .runs = ran(10, 40) };

        LIST_ADD(arena, last.seats, { .outcome = OUTCOME_SUCCEEDED, .ended_ms = AT(20) });
        LIST_ADD(arena, last.seats, { .outcome = OUTCOME_SUCCEEDED, .ended_ms = AT(40) });
        begin(usual_attempt(), 2);
        report((struct report){ .stage = STAGE_RUNNING, .runs = ran(10, 0) });
        if (*is_early)
            record(accounted(8, 32, 4));
        report(last);
        record(accounted(8, 32, 4));
        assert_used(1, 32, 32);
        assert_used(2, 96, 96);
    }
}

static void test_a_record_includes_the_time_at_the_gate(void **state)
{
    const bool both[] = { false, true };

    for (EACH_CASE(has_run, both)) {
        struct attempt rival = usual_attempt();

        rival.rival = true;
        begin(rival, 0);
        report((struct report){ .stage = STAGE_ENDED,
                                *has_run ? OUTCOME_SUCCEEDED : OUTCOME_WITHDRAWN,
                                .runs = *has_run ? ran(12, 13) : (struct runs){ 0 },
                                .gate_ms = 2 * MINUTE_MS });
        assert_used(1, 4 + 2 * *has_run, 4 + 2 * *has_run);
        record(accounted(9, 5, 2));
        assert_used(1, 10, 10);
    }
}

static void test_an_attempt_without_rates_keeps_its_hourly_price(void **state)
{
    struct attempt attempt = usual_attempt();

    attempt.tariff = (struct tariff){ 0 };
    begin(attempt, 0);
    end_with(ran(10, 40));
    record(accounted(9, 31, 4));
    assert_used(1, 124, 62);
}

static void test_the_hold_follows_the_time_limit_that_the_scheduler_reports(void **state)
{
    const int64_t limits[] = { 30, 30, 300, 45 };

    begin(usual_attempt(), 0);
    for (EACH_CASE(minutes, limits)) {
        report(
            (struct report){ .stage = STAGE_RUNNING, .runs = ran(10, 0), .time_s = *minutes * 60 });
        assert_int_equal(booked[ENTRY_HOLD] - booked[ENTRY_RELEASE], 2 * *minutes * MILLION);
    }
    end_with(ran(10, 0)); /* its end is not known */
    assert_used(1, 90, 90);
    assert_int_equal(booked[ENTRY_HOLD], booked[ENTRY_RELEASE]);
}

static void test_a_new_limit_does_not_bring_back_a_hold_that_was_released(void **state)
{
    struct attempt attempt = usual_attempt();

    attempt.online = false;
    begin(attempt, 0);
    apply((struct event){ EVENT_ABANDON, .user = "ada" });
    assert_books_nothing(report((struct report){ .stage = STAGE_QUEUED, .time_s = 60 }));
}

static void test_a_direct_run_is_corrected_at_the_rates_of_its_first_charge(void **state)
{
    struct direct_record direct = { 0 };
    struct direct_charges due =
        direct_settle(arena, &direct, queued(10, 41, 2), "yen", allocations, rates);

    assert_int_equal(due.count, 1);
    assert_int_equal(due.items->use.amount, 82 * MILLION);
    assert_null(due.items->note);

    due = direct_settle(arena, &direct, accounted(10, 14, 1), "yen", allocations,
                        (struct rates){ 0 });
    assert_int_equal(due.count, 1);
    assert_int_equal(due.items->use.amount, -68 * MILLION);
    assert_int_equal(due.items->use.gpu_ms, -68 * MINUTE_MS);
    assert_text(due.items->note, NOTE_CORRECTED);
    assert_int_equal(direct_settle(arena, &direct, direct.run, "yen", allocations, rates).count, 0);
}

static void test_a_requeued_direct_job_starts_with_its_first_run_and_is_as_its_last(void **state)
{
    struct direct_record runs[] = { { queued(10, 5, 1) }, { queued(30, 20, 2) } };

    runs[1].run.state = JOB_FAILED;
    runs[1].run.reason = "exit status 3";
    runs[1].run.exit_code = 3;
    runs[1].run.gpu_model = "a40";
    struct direct_job_state job =
        direct_job_state((struct direct_records){ .items = runs, .count = 2 }, MINUTE_MS);

    assert_int_equal(job.state, JOB_FAILED);
    assert_text(job.reason, "exit status 3");
    assert_int_equal(job.exit_code, 3);
    assert_int_equal(job.resources.gpus, 2);
    assert_text(job.gpu_model, "a40");
    assert_int_equal(job.submitted_at, AT(9 + 1)); /* only this is by the cluster's clock */
    assert_int_equal(job.started_at, AT(10));
    assert_int_equal(job.ended_at, AT(50));
}

static void
test_a_direct_job_has_no_start_before_a_run_and_no_end_before_a_final_state(void **state)
{
    struct direct_record runs[] = { { { .state = JOB_QUEUED } }, { queued(30, 20, 2) } };
    struct direct_records first = { .items = runs, .count = 1 },
                          both = { .items = runs, .count = 2 };

    assert_int_equal(direct_job_state(first, 0).started_at, 0);
    runs[1].run.state = JOB_QUEUED; /* this run has ended, and the job is requeued */
    assert_int_equal(direct_job_state(both, 0).started_at, AT(30));
    assert_int_equal(direct_job_state(both, 0).ended_at, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_run_is_charged_as_expected_and_then_corrected_by_its_record),
        TEST(test_a_record_that_agrees_books_nothing),
        TEST(test_accounting_outweighs_the_queue_in_any_order_of_events),
        TEST(test_a_record_without_gres_takes_the_queues_gpus_or_the_expected),
        TEST(test_a_usage_factor_changes_the_cost_once_and_never_the_gpu_hours),
        TEST(test_each_record_of_a_requeue_replaces_the_nearest_run),
        TEST(test_a_requeued_run_is_corrected_while_the_next_one_runs),
        TEST(test_a_packs_record_is_shared_by_how_long_each_task_ran),
        TEST(test_a_record_includes_the_time_at_the_gate),
        TEST(test_an_attempt_without_rates_keeps_its_hourly_price),
        TEST(test_the_hold_follows_the_time_limit_that_the_scheduler_reports),
        TEST(test_a_new_limit_does_not_bring_back_a_hold_that_was_released),
        TEST(test_a_direct_run_is_corrected_at_the_rates_of_its_first_charge),
        TEST(test_a_requeued_direct_job_starts_with_its_first_run_and_is_as_its_last),
        TEST(test_a_direct_job_has_no_start_before_a_run_and_no_end_before_a_final_state),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
