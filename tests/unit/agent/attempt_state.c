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

struct situation {
    enum want want;
    enum phase phase; /* PHASE_ACCEPTED unless given */
    enum record record;
    int64_t status; /* in the exit record */
    const struct scheduler_job *listed;
    int misses, silent_polls;
    bool closed, purged, waited_since_purge;
};

struct expectation {
    struct situation situation;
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
static struct observed observed_of(struct situation situation)
{
    static const struct shape shape = { .time_s = 3600 };
    struct order order = { .attempt_id = "0123456789abcdef",
                           .want = situation.want,
                           .shape = &shape };
    struct observed observed = {
        .order = arena_copy(arena, &order, sizeof order),
        .submission = { .phase = situation.phase ? situation.phase : PHASE_ACCEPTED,
                        .reason = "sbatch said so",
                        .folder = "/w/jobs/7",
                        .gate = "/w/gates/7" },
        .gate = { .closed = situation.closed, .purged = situation.purged },
        .listed = situation.listed,
        .misses = situation.misses,
        .silent_polls = situation.silent_polls,
        .waited_since_purge = situation.waited_since_purge,
    };

    if (situation.record != UNSTARTED)
        LIST_ADD(arena, observed.gate.runs,
                 { .scheduler_id = "42",
                   .node = "gpu1",
                   .started_ms = T0,
                   .alive_ms = T0 + 60 * SECOND_MS,
                   .exit_code = situation.record == STARTED ? NONE : situation.status,
                   .end = situation.record == SIGNALLED ? END_SIGNALLED : END_BY_ITSELF });
    return observed;
}

static struct attempt_state state_in(struct situation situation)
{
    struct observed observed = observed_of(situation);

    return attempt_state_of(arena, &observed);
}

static void assert_state(const struct expectation *expectation)
{
    struct report report = state_in(expectation->situation).report;

    assert_ok(report_check(&report, err));
    assert_string_equal(report.stage == STAGE_ENDED ? outcome_names[report.outcome]
                                                    : stage_names[report.stage],
                        expectation->expected);
    if (expectation->reason)
        assert_contains(report.reason, expectation->reason);
}

static void test_the_scheduler_gives_the_state_of_a_job_that_has_not_started(void **state)
{
    const struct expectation cases[] = {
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
        assert_state(c);
}

static void test_a_timed_out_sbatch_may_have_made_a_job(void **state)
{
    const struct expectation cases[] = {
        { { .phase = PHASE_UNSURE }, "assigned", "sbatch said so" },
        { { .phase = PHASE_UNSURE, .misses = 1 }, "assigned" },
        { { .phase = PHASE_UNSURE, .listed = SEEN(PENDING) }, "queued" },
        { { .phase = PHASE_UNSURE, .misses = 10 }, "returned", "sbatch said so" },
        { { .phase = PHASE_UNSURE, .misses = 10, .record = STARTED }, "running" },
        { { .phase = PHASE_REFUSED, .record = EXITED }, "succeeded" },
    };

    for (EACH_CASE(c, cases))
        assert_state(c);
}

static void test_an_exit_record_without_a_signal_ends_the_job_at_once(void **state)
{
    const struct expectation cases[] = {
        { { .record = EXITED, .listed = SEEN(ACTIVE) }, "succeeded" },
        { { .record = EXITED, .listed = SEEN(TIMEOUT) }, "succeeded" },
        { { .record = EXITED, .want = WANT_STOP }, "succeeded" },
        { { .record = EXITED, .status = 3 }, "failed", "exit status 3" },
        { { .record = EXITED, .status = 139 }, "failed", "Segmentation fault" },
    };

    for (EACH_CASE(c, cases)) {
        assert_state(c);
        assert_int_equal(state_in(c->situation).report.exit_code, c->situation.status);
    }
}

static void test_after_a_signal_the_scheduler_says_what_it_was(void **state)
{
    const struct expectation cases[] = {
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
        assert_state(c);
}

static void test_a_start_without_an_exit_record_is_lost_only_once_surely_dead(void **state)
{
    const struct expectation cases[] = {
        { { .record = STARTED, .listed = SEEN(PENDING) }, "running" },
        { { .record = STARTED, .want = WANT_WITHDRAW }, "running" },
        { { .record = STARTED, .want = WANT_STOP }, "running" },
        { { .record = STARTED, .misses = 10 }, "running" },
        { { .record = STARTED, .misses = 1, .silent_polls = 10 }, "running" },
        { { .record = STARTED, .listed = SEEN(ACTIVE), .silent_polls = 10 }, "running" },
        { { .record = STARTED, .misses = 10, .silent_polls = 10 }, "lost" },
        { { .record = STARTED, .listed = SEEN(EXITED) }, "lost" },
        { { .record = STARTED, .listed = SEEN(EVICTED) }, "failed", "lost its node" },
        { { .record = STARTED, .listed = SEEN(TIMEOUT) }, "timeout" },
        { { .record = STARTED, .listed = REQUEUED }, "queued" },
        { { .record = STARTED, .listed = &(struct scheduler_job){ .state = LISTED_EXITED } },
          "running" },
        { { .record = STARTED,
            .listed = &(struct scheduler_job){ .state = LISTED_EXITED },
            .silent_polls = 10 },
          "lost",
          "no exit status" },
        { { .record = STARTED, .listed = STRANDED }, "queued" },
        { { .record = STARTED, .listed = STRANDED, .silent_polls = 10 }, "lost" },
        { { .record = STARTED,
            .listed = &(struct scheduler_job){ .state = LISTED_EXITED, .restarts = 1 } },
          "lost",
          "did not start again" },
        { { .record = STARTED, .listed = REQUEUED, .want = WANT_STOP }, "cancelled" },
    };

    for (EACH_CASE(c, cases))
        assert_state(c);
}

static void test_the_schedulers_final_state_gives_the_cause(void **state)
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
        struct observed observed = observed_of(
            (struct situation){ .record = SIGNALLED, .status = 137, .listed = c->listed });

        assert_text(attempt_state_of(arena, &observed).report.cause, c->cause);
    }
}

static void test_without_its_gate_only_a_job_still_pending_never_ran(void **state)
{
    const struct expectation cases[] = {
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
        assert_state(c);
}

static void test_an_early_listing_is_asked_for_only_when_nothing_else_can_tell(void **state)
{
    assert_true(state_in((struct situation){ .phase = PHASE_UNSURE }).needs_listing);
    assert_true(state_in((struct situation){ .record = SIGNALLED }).needs_listing);
    assert_true(state_in((struct situation){ .purged = true }).needs_listing);
    assert_false(state_in((struct situation){ .record = UNSTARTED }).needs_listing);
    assert_false(state_in((struct situation){ .record = STARTED }).needs_listing);
    assert_false(state_in((struct situation){ .record = EXITED }).needs_listing);
}

static void test_an_unsent_attempt_ends_as_it_was_recorded(void **state)
{
    struct observed observed =
        observed_of((struct situation){ .phase = PHASE_UNSENT, .purged = true });

    observed.submission.outcome = OUTCOME_DECLINED;
    observed.submission.reason = text_format(arena, "\x1b[2J\n\xff%s", repeated('x', 5000));
    struct report report = attempt_state_of(arena, &observed).report;

    assert_int_equal(report.outcome, OUTCOME_DECLINED);
    assert_null(report.folder);
    assert_non_null(text_after(report.reason, "?[2J ?x"));
    assert_ok(report_check(&report, err));
}

static void test_a_run_lasts_as_its_record_or_else_the_scheduler_says(void **state)
{
    struct scheduler_job killed = { .state = LISTED_TIMEOUT, .elapsed_s = 82, .exit_code = 0 };
    const struct {
        struct situation situation;
        int64_t ended_ms;
    } cases[] = {
        { { .record = STARTED }, 0 },
        { { .record = SIGNALLED, .listed = &killed }, T0 + 60 * SECOND_MS },
        { { .record = STARTED, .listed = &killed }, T0 + 82 * SECOND_MS },
        { { .record = STARTED, .misses = 10, .silent_polls = 10 }, T0 + 60 * SECOND_MS },
    };

    for (EACH_CASE(c, cases)) {
        struct runs runs = state_in(c->situation).report.runs;

        assert_int_equal(runs.count, 1);
        assert_int_equal(runs.items[0].started_ms, T0);
        assert_int_equal(runs.items[0].ended_ms, c->ended_ms);
    }
}

static void test_a_requeue_makes_a_second_run(void **state)
{
    struct scheduler_job again = { .id = "42", .state = LISTED_ACTIVE, .restarts = 1 };
    struct observed observed =
        observed_of((struct situation){ .record = STARTED, .listed = &again });

    LIST_ADD(
        arena, observed.gate.runs,
        { .restarts = 1, .started_ms = T0 + HOUR_MS, .alive_ms = T0 + HOUR_MS, .exit_code = NONE });
    struct report report = attempt_state_of(arena, &observed).report;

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
    struct report report =
        state_in((struct situation){ .record = STARTED, .listed = listed }).report;

    assert_ok(report_check(&report, err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_garbled_time_makes_no_report_that_the_server_would_refuse),
        TEST(test_the_scheduler_gives_the_state_of_a_job_that_has_not_started),
        TEST(test_a_timed_out_sbatch_may_have_made_a_job),
        TEST(test_an_exit_record_without_a_signal_ends_the_job_at_once),
        TEST(test_after_a_signal_the_scheduler_says_what_it_was),
        TEST(test_a_start_without_an_exit_record_is_lost_only_once_surely_dead),
        TEST(test_the_schedulers_final_state_gives_the_cause),
        TEST(test_without_its_gate_only_a_job_still_pending_never_ran),
        TEST(test_an_early_listing_is_asked_for_only_when_nothing_else_can_tell),
        TEST(test_an_unsent_attempt_ends_as_it_was_recorded),
        TEST(test_a_run_lasts_as_its_record_or_else_the_scheduler_says),
        TEST(test_a_requeue_makes_a_second_run),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
