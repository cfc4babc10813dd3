#include "attempt/attempt_state.h"

#include "support.h"

#define T0 INT64_C(1800000000000)

/* What the wrapper has recorded of its run. */
enum record {
    UNSTARTED,
    STARTED,
    EXITED,
    SIGNALLED
};

struct trial {
    enum want want;
    enum phase phase; /* PHASE_ACCEPTED unless given */
    enum record record;
    int64_t status; /* in the exit record */
    const struct scheduler_job *listed;
    int misses, silences;
    bool closed, purged, waited_since_purge;
};

struct ruling {
    struct trial trial;
    const char *expected; /* the stage, or the outcome once it has ended */
    const char *reason;   /* a part of it; NULL if it does not matter */
};

#define SEEN(listed)                                                                               \
    (&(struct scheduler_job){ .id = "42",                                                          \
                              .state = LISTED_##listed,                                            \
                              .detail = "its words",                                               \
                              .elapsed_s = NONE,                                                   \
                              .exit_code = NONE })
#define REQUEUED                                                                                   \
    (&(struct scheduler_job){                                                                      \
        .id = "42", .state = LISTED_PENDING, .restarts = 1, .exit_code = NONE })
#define STRANDED                                                                                   \
    (&(struct scheduler_job){                                                                      \
        .id = "42", .state = LISTED_PENDING, .restarts = 1, .stranded = true })

/* A run starts at T0, and its last sign of life is a minute later. */
static struct evidence evidence_of(struct trial trial)
{
    struct order order = { .attempt_id = "0123456789abcdef",
                           .want = trial.want,
                           .shape.time_s = 3600 };
    struct evidence evidence = {
        .order = arena_copy(arena, &order, sizeof order),
        .submission = { .phase = trial.phase ? trial.phase : PHASE_ACCEPTED,
                        .reason = "sbatch said so",
                        .folder = "/w/jobs/7",
                        .gate = "/w/gates/7" },
        .gate = { .closed = trial.closed, .purged = trial.purged },
        .listed = trial.listed,
        .misses = trial.misses,
        .silences = trial.silences,
        .waited_since_purge = trial.waited_since_purge,
    };

    if (trial.record != UNSTARTED)
        LIST_ADD(arena, evidence.gate.runs,
                 { .scheduler_id = "42",
                   .node = "gpu1",
                   .started_ms = T0,
                   .alive_ms = T0 + 60 * SECOND_MS,
                   .exit_code = trial.record == STARTED ? NONE : trial.status,
                   .end = trial.record == SIGNALLED ? END_SIGNALLED : END_BY_ITSELF });
    return evidence;
}

static struct verdict try(struct trial trial)
{
    struct evidence evidence = evidence_of(trial);

    return judge(arena, &evidence);
}

static void assert_ruling(const struct ruling *ruling)
{
    struct report report = try(ruling->trial).report;

    assert_ok(report_check(&report, err));
    assert_string_equal(report.stage == STAGE_ENDED ? outcome_names[report.outcome]
                                                    : stage_names[report.stage],
                        ruling->expected);
    if (ruling->reason)
        assert_contains(report.reason, ruling->reason);
}

static void test_a_job_that_has_not_started_is_judged_by_the_scheduler(void **state)
{
    const struct ruling cases[] = {
        { { 0 }, "queued" },
        { { .listed = SEEN(PENDING) }, "queued", "its words" },
        { { .listed = SEEN(ACTIVE) }, "queued" },
        { { .phase = PHASE_REFUSED }, "declined", "sbatch said so" },
        { { .listed = SEEN(HOPELESS) }, "declined", "its words" },
        { { .listed = SEEN(EXITED) }, "declined", "work_dir" },
        { { .listed = SEEN(TIMEOUT) }, "declined", "time limit of 1h ran out before the script" },
        { { .listed = SEEN(OUT_OF_MEMORY) }, "declined", "--mem" },
        { { .listed = SEEN(CANCELLED) }, "cancelled", "on the cluster" },
        { { .listed = SEEN(EVICTED) }, "returned" },
        { { .listed = STRANDED }, "returned", "could not start it" },
        { { .listed = SEEN(CANCELLED), .closed = true }, "returned" },
        { { .want = WANT_WITHDRAW, .listed = SEEN(PENDING) }, "withdrawn" },
        { { .want = WANT_STOP }, "withdrawn" },
        { { .misses = 1 }, "queued" },
        { { .misses = 10 }, "returned", "vanished" },
    };

    for (EACH_CASE(c, cases))
        assert_ruling(c);
}

static void test_a_timed_out_sbatch_may_have_made_a_job(void **state)
{
    const struct ruling cases[] = {
        { { .phase = PHASE_UNSURE }, "assigned", "sbatch said so" },
        { { .phase = PHASE_UNSURE, .misses = 1 }, "assigned" },
        { { .phase = PHASE_UNSURE, .listed = SEEN(PENDING) }, "queued" },
        { { .phase = PHASE_UNSURE, .misses = 10 }, "returned", "sbatch said so" },
        { { .phase = PHASE_UNSURE, .misses = 10, .record = STARTED }, "running" },
        { { .phase = PHASE_REFUSED, .record = EXITED }, "succeeded" },
    };

    for (EACH_CASE(c, cases))
        assert_ruling(c);
}

static void test_an_exit_record_without_a_signal_ends_the_job_at_once(void **state)
{
    const struct ruling cases[] = {
        { { .record = EXITED, .listed = SEEN(ACTIVE) }, "succeeded" },
        { { .record = EXITED, .listed = SEEN(TIMEOUT) }, "succeeded" },
        { { .record = EXITED, .want = WANT_STOP }, "succeeded" },
        { { .record = EXITED, .status = 3 }, "failed", "exit status 3" },
        { { .record = EXITED, .status = 139 }, "failed", "Segmentation fault" },
    };

    for (EACH_CASE(c, cases)) {
        assert_ruling(c);
        assert_int_equal(try(c->trial).report.exit_code, c->trial.status);
    }
}

static void test_after_a_signal_the_scheduler_says_what_it_was(void **state)
{
    const struct ruling cases[] = {
        { { .record = SIGNALLED, .status = 143 }, "running" },
        { { .record = SIGNALLED, .status = 143, .listed = SEEN(ACTIVE) }, "running" },
        { { .record = SIGNALLED, .status = 143, .listed = REQUEUED }, "queued", "requeued" },
        { { .record = SIGNALLED, .status = 143, .listed = SEEN(CANCELLED) }, "cancelled" },
        { { .record = SIGNALLED, .status = 143, .want = WANT_STOP }, "cancelled" },
        { { .record = SIGNALLED, .status = 143, .misses = 10 }, "failed", "143" },
        { { .record = SIGNALLED, .status = 137, .listed = SEEN(OUT_OF_MEMORY) },
          "failed",
          "out of memory" },
        { { .record = SIGNALLED, .listed = SEEN(TIMEOUT) }, "timeout", "1h" },
        { { .record = SIGNALLED, .listed = SEEN(EXITED) }, "succeeded" },
        { { .record = SIGNALLED, .misses = 10 }, "lost" }, /* 0 may mean a saved checkpoint */
    };

    for (EACH_CASE(c, cases))
        assert_ruling(c);
}

static void test_a_start_without_an_exit_record_is_lost_only_once_surely_dead(void **state)
{
    const struct ruling cases[] = {
        { { .record = STARTED, .listed = SEEN(PENDING) }, "running" },
        { { .record = STARTED, .want = WANT_WITHDRAW }, "running" },
        { { .record = STARTED, .want = WANT_STOP }, "running" },
        { { .record = STARTED, .misses = 10 }, "running" },
        { { .record = STARTED, .misses = 1, .silences = 10 }, "running" },
        { { .record = STARTED, .listed = SEEN(ACTIVE), .silences = 10 }, "running" },
        { { .record = STARTED, .misses = 10, .silences = 10 }, "lost" },
        { { .record = STARTED, .listed = SEEN(EXITED) }, "lost" },
        { { .record = STARTED, .listed = SEEN(EVICTED) }, "failed", "lost its node" },
        { { .record = STARTED, .listed = SEEN(TIMEOUT) }, "timeout" },
        { { .record = STARTED, .listed = REQUEUED }, "queued" },
        { { .record = STARTED, .listed = &(struct scheduler_job){ .state = LISTED_EXITED } },
          "running" },
        { { .record = STARTED,
            .listed = &(struct scheduler_job){ .state = LISTED_EXITED },
            .silences = 10 },
          "lost",
          "no exit status" },
        { { .record = STARTED, .listed = STRANDED }, "queued" },
        { { .record = STARTED, .listed = STRANDED, .silences = 10 }, "lost" },
        { { .record = STARTED,
            .listed = &(struct scheduler_job){ .state = LISTED_EXITED, .restarts = 1 } },
          "lost",
          "did not start again" },
        { { .record = STARTED, .listed = REQUEUED, .want = WANT_STOP }, "cancelled" },
    };

    for (EACH_CASE(c, cases))
        assert_ruling(c);
}

static void test_the_schedulers_verdict_is_a_cause(void **state)
{
    const struct {
        const struct scheduler_job *listed;
        const char *cause;
    } cases[] = {
        { SEEN(TIMEOUT), "time_limit" },
        { SEEN(OUT_OF_MEMORY), "host_oom" },
        { SEEN(EVICTED), "node_failure" },
        { &(struct scheduler_job){ .state = LISTED_EVICTED, .detail = "PREEMPTED" }, "preempted" },
        { SEEN(CANCELLED), NULL },
        { SEEN(EXITED), NULL },
    };

    for (EACH_CASE(c, cases)) {
        struct evidence evidence =
            evidence_of((struct trial){ .record = SIGNALLED, .status = 137, .listed = c->listed });

        assert_text(judge(arena, &evidence).report.cause, c->cause);
    }
}

static void test_without_its_gate_only_a_job_still_pending_never_ran(void **state)
{
    const struct ruling cases[] = {
        { { .purged = true, .waited_since_purge = true, .listed = SEEN(PENDING) }, "assigned" },
        { { .purged = true, .waited_since_purge = true, .listed = SEEN(CANCELLED) }, "returned" },
        { { .purged = true, .waited_since_purge = true, .listed = SEEN(EXITED) }, "lost" },
        { { .purged = true, .listed = SEEN(CANCELLED) }, "lost" },
        { { .purged = true, .listed = SEEN(PENDING) }, "assigned" },
        { { .purged = true, .waited_since_purge = true, .listed = REQUEUED }, "assigned" },
        { { .purged = true, .waited_since_purge = true, .listed = SEEN(ACTIVE) }, "assigned" },
        { { .purged = true, .want = WANT_WITHDRAW }, "assigned" },
        { { .purged = true, .listed = SEEN(EXITED) }, "lost", "/w/gates/7 was removed" },
        { { .purged = true, .misses = 10 }, "lost" },
        { { .purged = true, .misses = 10, .want = WANT_STOP }, "cancelled" },
    };

    for (EACH_CASE(c, cases))
        assert_ruling(c);
}

static void test_a_listing_is_hurried_only_when_nothing_else_can_settle_it(void **state)
{
    assert_true(try((struct trial){ .phase = PHASE_UNSURE }).needs_listing);
    assert_true(try((struct trial){ .record = SIGNALLED }).needs_listing);
    assert_true(try((struct trial){ .purged = true }).needs_listing);
    assert_false(try((struct trial){ .record = UNSTARTED }).needs_listing);
    assert_false(try((struct trial){ .record = STARTED }).needs_listing);
    assert_false(try((struct trial){ .record = EXITED }).needs_listing);
}

static void test_an_unsent_attempt_ends_as_it_was_recorded(void **state)
{
    struct evidence evidence = evidence_of((struct trial){ .phase = PHASE_UNSENT, .purged = true });

    evidence.submission.outcome = OUTCOME_DECLINED;
    evidence.submission.reason = text_format(arena, "\x1b[2J\n\xff%s", repeated('x', 5000));
    struct report report = judge(arena, &evidence).report;

    assert_int_equal(report.outcome, OUTCOME_DECLINED);
    assert_null(report.folder);
    assert_non_null(text_after(report.reason, "?[2J ?x"));
    assert_ok(report_check(&report, err));
}

static void test_a_run_lasts_as_its_record_or_else_the_scheduler_says(void **state)
{
    struct scheduler_job killed = { .state = LISTED_TIMEOUT, .elapsed_s = 82, .exit_code = 0 };
    const struct {
        struct trial trial;
        int64_t ended_ms;
    } cases[] = {
        { { .record = STARTED }, 0 },
        { { .record = SIGNALLED, .listed = &killed }, T0 + 60 * SECOND_MS },
        { { .record = STARTED, .listed = &killed }, T0 + 82 * SECOND_MS },
        { { .record = STARTED, .misses = 10, .silences = 10 }, T0 + 60 * SECOND_MS },
    };

    for (EACH_CASE(c, cases)) {
        struct runs runs = try(c->trial).report.runs;

        assert_int_equal(runs.count, 1);
        assert_int_equal(runs.items[0].started_ms, T0);
        assert_int_equal(runs.items[0].ended_ms, c->ended_ms);
    }
}

static void test_a_requeue_makes_a_second_run(void **state)
{
    struct scheduler_job again = { .id = "42", .state = LISTED_ACTIVE, .restarts = 1 };
    struct evidence evidence = evidence_of((struct trial){ .record = STARTED, .listed = &again });

    LIST_ADD(
        arena, evidence.gate.runs,
        { .restarts = 1, .started_ms = T0 + HOUR_MS, .alive_ms = T0 + HOUR_MS, .exit_code = NONE });
    struct report report = judge(arena, &evidence).report;

    assert_ok(report_check(&report, err));
    assert_int_equal(report.stage, STAGE_RUNNING);
    assert_int_equal(report.runs.count, 2);
    assert_int_equal(report.runs.items[0].ended_ms, T0 + 60 * SECOND_MS);
    assert_int_equal(report.runs.items[1].ended_ms, 0);
}

static void test_a_garbled_time_makes_no_report_that_the_server_would_refuse(void **state)
{
    struct scheduler_job *listed = SEEN(TIMEOUT);

    listed->elapsed_s = INT64_C(999999999999);
    struct report report = try((struct trial){ .record = STARTED, .listed = listed }).report;

    assert_ok(report_check(&report, err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_garbled_time_makes_no_report_that_the_server_would_refuse),
        TEST(test_a_job_that_has_not_started_is_judged_by_the_scheduler),
        TEST(test_a_timed_out_sbatch_may_have_made_a_job),
        TEST(test_an_exit_record_without_a_signal_ends_the_job_at_once),
        TEST(test_after_a_signal_the_scheduler_says_what_it_was),
        TEST(test_a_start_without_an_exit_record_is_lost_only_once_surely_dead),
        TEST(test_the_schedulers_verdict_is_a_cause),
        TEST(test_without_its_gate_only_a_job_still_pending_never_ran),
        TEST(test_a_listing_is_hurried_only_when_nothing_else_can_settle_it),
        TEST(test_an_unsent_attempt_ends_as_it_was_recorded),
        TEST(test_a_run_lasts_as_its_record_or_else_the_scheduler_says),
        TEST(test_a_requeue_makes_a_second_run),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
