#include "core/state/machine.h"

#include "support.h"

#define T0 INT64_C(1800000000000)
#define AT(minutes) (T0 + 60 * SECOND_MS * (minutes))

/* Attempts cost one credit a minute, and may last two hours. */
#define CREDITS(count) (MILLION * (count))
#define FULL_PRICE CREDITS(120)

static struct job_set set;
static struct job job; /* the set's only job */
static int64_t now;
static int64_t booked[ENTRY_CHARGE + 1]; /* the ledger's sum of each kind */

static struct changes apply(struct event event)
{
    event.now = now;
    struct changes changes = machine_step(arena, &set, &event);

    set = changes.set;
    job = set.jobs.items[0];
    FOR_EACH (entry, changes.entries)
        booked[entry->kind] += entry->amount;
    return changes;
}

static const char *dump(const struct job_set *some)
{
    return text_format(arena, "%s %s", record_write(arena, &job_schema, some->jobs.items),
                       json_write(arena, list_to_json(arena, &attempt_schema, &some->attempts), 0));
}

static void assert_ignored(struct event event)
{
    const char *before = dump(&set);

    assert_int_equal(apply(event).entries.count, 0);
    assert_string_equal(dump(&set), before);
}

static void assert_ledger(int64_t held, int64_t charged)
{
    assert_int_equal(booked[ENTRY_HOLD] - booked[ENTRY_RELEASE], held);
    assert_int_equal(booked[ENTRY_CHARGE], charged);
}

static struct event placing(const char *attempt_id, int64_t allocation_id)
{
    struct attempt attempt = { .attempt_id = attempt_id,
                               .agent_id = 1,
                               .cluster = "yen",
                               .exclusive = true,
                               .shape = { .nodes = 1, .gpus = 1, .time_s = 7200 },
                               .allocation_id = allocation_id,
                               .hourly_price = CREDITS(60) };

    return (struct event){ .kind = EVENT_PLACE,
                           .attempt = arena_copy(arena, &attempt, sizeof attempt) };
}

static struct event reporting(struct report report)
{
    report.attempt_id = text_or(report.attempt_id, "a");
    return (struct event){ .kind = EVENT_REPORT,
                           .report = arena_copy(arena, &report, sizeof report) };
}

/* RUNS and one more run, between two minutes. That run is still going if TO is 0. */
static struct runs and_run(struct runs runs, int from, int to)
{
    struct runs more = { 0 };

    FOR_EACH (run, runs)
        LIST_ADD(arena, more, *run);
    LIST_ADD(arena, more,
             { .number = runs.count, .started_ms = AT(from), .ended_ms = to ? AT(to) : 0 });
    return more;
}

static struct runs ran(int from, int to)
{
    return and_run((struct runs){ 0 }, from, to);
}

static const struct runs no_runs;

static struct event at_stage(enum stage stage, struct runs runs)
{
    return reporting((struct report){ .stage = stage, .exit_code = NONE, .runs = runs });
}

static struct event ended(enum outcome outcome, struct runs runs)
{
    return reporting((struct report){
        .stage = STAGE_ENDED, .outcome = outcome, .exit_code = NONE, .runs = runs });
}

static const struct event hand_over = { .kind = EVENT_HAND_OVER, .attempt_id = "a" };
static const struct event cancel = { .kind = EVENT_CANCEL, .user = "ada" };
static const struct event abandon = { .kind = EVENT_ABANDON, .user = "ada" };
static const struct event withdraw = { .kind = EVENT_WITHDRAW,
                                       .attempt_id = "a",
                                       .reason = "moved" };
static const struct event keep_waiting = { .kind = EVENT_WAIT, .reason = "no agent" };
static const struct event give_up = { .kind = EVENT_GIVE_UP, .reason = "all declined" };

enum progress {
    NEW,
    PLACED,
    HANDED_OVER,
    QUEUED,
    RUNNING
};

/* A new job, brought as far as PROGRESS with the attempt "a". If it runs, it started at minute
 * 10. */
static void begin(enum progress progress)
{
    job = (struct job){ .id = 7, .exit_code = NONE };
    set = (struct job_set){ .job_id = 7, .user_id = 3, .user = "ada" };
    LIST_ADD(arena, set.jobs, job);
    now = T0;
    memset(booked, 0, sizeof booked);
    if (progress >= PLACED)
        apply(placing("a", 5));
    if (progress >= HANDED_OVER)
        apply(hand_over);
    if (progress >= QUEUED)
        apply(at_stage(STAGE_QUEUED, no_runs));
    if (progress >= RUNNING)
        apply(at_stage(STAGE_RUNNING, ran(10, 0)));
    now = AT(60);
}

static void test_placing_gives_the_permit_and_holds_the_full_price(void **state)
{
    begin(NEW);
    struct changes changes = apply(placing("a", 5));

    assert_text(job.permit, "a");
    assert_int_equal(job.state, JOB_WAITING);
    assert_ledger(FULL_PRICE, 0);
    assert_int_equal(changes.entries.count, 1);
    assert_int_equal(changes.entries.items[0].allocation_id, 5);
    assert_int_equal(changes.entries.items[0].job_id, 7);
    assert_int_equal(changes.entries.items[0].user_id, 3);
    assert_text(changes.entries.items[0].attempt, "a");
}

static void test_a_job_with_a_holder_is_not_placed_again(void **state)
{
    for (enum progress progress = PLACED; progress <= RUNNING; progress++) {
        begin(progress);
        assert_ignored(placing("b", 5));
        assert_ignored(keep_waiting);
        assert_ignored(give_up);
    }
}

static void test_a_placement_repeated_after_its_attempt_ended_is_ignored(void **state)
{
    begin(HANDED_OVER);
    apply(ended(OUTCOME_DECLINED, no_runs));
    assert_ignored(placing("a", 5));
}

static void test_an_unplaced_job_waits_or_fails_with_the_reason(void **state)
{
    begin(NEW);
    apply(keep_waiting);
    assert_int_equal(job.state, JOB_WAITING);
    assert_text(job.reason, "no agent");
    apply(give_up);
    assert_int_equal(job.state, JOB_FAILED);
    assert_text(job.reason, "all declined");
    assert_int_equal(job.ended_at, now);
}

static void test_a_job_follows_its_holder_to_success(void **state)
{
    begin(HANDED_OVER);
    apply(reporting(
        (struct report){ .stage = STAGE_QUEUED, .scheduler_id = "42", .reason = "Priority" }));
    assert_int_equal(job.state, JOB_QUEUED);
    assert_text(job.reason, "Priority");

    apply(at_stage(STAGE_RUNNING, ran(10, 0)));
    assert_int_equal(job.state, JOB_RUNNING);
    assert_null(job.reason);
    assert_int_equal(job.started_at, AT(10));
    assert_int_equal(job.exit_code, NONE);
    assert_ledger(FULL_PRICE, 0);

    apply(reporting((struct report){
        .stage = STAGE_ENDED, .outcome = OUTCOME_SUCCEEDED, .exit_code = 0, .runs = ran(10, 40) }));
    assert_int_equal(job.state, JOB_SUCCEEDED);
    assert_int_equal(job.exit_code, 0);
    assert_int_equal(job.ended_at, AT(40));
    assert_text(set.attempts.items[0].scheduler_id, "42");
    assert_ledger(0, CREDITS(30));
}

static void test_each_outcome_of_a_run_is_final_and_charged(void **state)
{
    const struct {
        enum outcome outcome;
        enum job_state state;
    } cases[] = {
        { OUTCOME_SUCCEEDED, JOB_SUCCEEDED }, { OUTCOME_FAILED, JOB_FAILED },
        { OUTCOME_TIMEOUT, JOB_TIMEOUT },     { OUTCOME_CANCELLED, JOB_CANCELLED },
        { OUTCOME_LOST, JOB_LOST },
    };

    for (EACH_CASE(c, cases)) {
        begin(HANDED_OVER); /* every report before the last was lost */
        apply(ended(c->outcome, ran(10, 25)));
        assert_int_equal(job.state, c->state);
        assert_ledger(0, CREDITS(15));

        assert_ignored(ended(c->outcome, ran(10, 25)));
        assert_ignored(ended(OUTCOME_FAILED, ran(10, 50)));
        assert_ignored(at_stage(STAGE_RUNNING, ran(10, 0)));
        assert_ignored(placing("b", 5));
        assert_ignored(cancel);
        assert_ignored(abandon);
        assert_ignored(withdraw);
        assert_ignored(give_up);
    }
}

static void test_an_attempt_that_never_ran_frees_the_permit(void **state)
{
    const enum outcome cases[] = { OUTCOME_DECLINED, OUTCOME_RETURNED, OUTCOME_WITHDRAWN };

    for (EACH_CASE(c, cases)) {
        begin(QUEUED);
        apply(ended(*c, no_runs));
        assert_int_equal(job.state, JOB_WAITING);
        assert_null(job.permit);
        assert_ledger(0, 0);

        apply(placing("b", 5));
        assert_text(job.permit, "b");
        assert_ignored(at_stage(STAGE_QUEUED, no_runs));
        assert_ignored(ended(*c, no_runs));
        assert_ignored(hand_over);
    }
}

static void test_a_job_that_was_seen_running_never_goes_elsewhere(void **state)
{
    begin(RUNNING);
    apply(ended(OUTCOME_RETURNED, no_runs));
    assert_int_equal(job.state, JOB_LOST);
    assert_text(job.permit, "a");
}

static void test_a_run_with_no_known_end_is_charged_at_most_its_time_limit(void **state)
{
    const struct {
        int reported_at, charged;
    } cases[] = { { 5, 0 }, { 60, 50 }, { 1000, 120 } };

    for (EACH_CASE(c, cases)) {
        begin(RUNNING);
        now = AT(c->reported_at);
        apply(ended(OUTCOME_LOST, no_runs));
        assert_ledger(0, CREDITS(c->charged));
    }
}

static void test_a_charge_may_exceed_the_hold(void **state)
{
    begin(RUNNING);
    apply(ended(OUTCOME_TIMEOUT, ran(10, 132)));
    assert_ledger(0, CREDITS(122));
}

static void test_an_unmetered_attempt_books_nothing_but_counts_its_time(void **state)
{
    begin(NEW);
    assert_int_equal(apply(placing("a", 0)).entries.count, 0);
    apply(hand_over);
    assert_int_equal(apply(ended(OUTCOME_SUCCEEDED, ran(10, 70))).entries.count, 0);
    assert_int_equal(set.attempts.items[0].used_ms, HOUR_MS);
}

static void test_late_and_repeated_reports_change_nothing(void **state)
{
    begin(QUEUED);
    assert_ignored(at_stage(STAGE_ASSIGNED, no_runs));
    assert_ignored(at_stage(STAGE_QUEUED, no_runs));
    begin(RUNNING);
    assert_ignored(at_stage(STAGE_QUEUED, no_runs));
    assert_ignored(at_stage(STAGE_RUNNING, ran(10, 0)));
}

static void test_a_report_on_an_attempt_that_was_not_handed_over_is_ignored(void **state)
{
    begin(PLACED);
    assert_ignored(ended(OUTCOME_SUCCEEDED, ran(10, 20)));
    begin(RUNNING);
    assert_ignored(reporting(
        (struct report){ .attempt_id = "z", .stage = STAGE_ENDED, .outcome = OUTCOME_FAILED }));
}

static void test_a_requeue_is_charged_once(void **state)
{
    begin(RUNNING);
    apply(at_stage(STAGE_QUEUED, ran(10, 20)));
    assert_int_equal(job.state, JOB_QUEUED);
    assert_text(job.permit, "a");
    assert_ledger(FULL_PRICE, CREDITS(10));
    assert_ignored(at_stage(STAGE_QUEUED, ran(10, 20)));
    assert_ignored(at_stage(STAGE_RUNNING, ran(10, 0)));
    assert_ignored(withdraw);

    apply(at_stage(STAGE_RUNNING, and_run(ran(10, 20), 30, 0)));
    assert_int_equal(job.state, JOB_RUNNING);
    assert_ignored(at_stage(STAGE_QUEUED, ran(10, 20)));

    apply(ended(OUTCOME_SUCCEEDED, and_run(ran(10, 20), 30, 55)));
    assert_ledger(0, CREDITS(10 + 25));
    assert_int_equal(job.started_at, AT(10));
    assert_int_equal(job.ended_at, AT(55));
}

static void test_a_clock_that_drifts_does_not_change_a_runs_length(void **state)
{
    struct event start = at_stage(STAGE_RUNNING, ran(10, 0));
    struct event end = ended(OUTCOME_SUCCEEDED, ran(10, 40));

    begin(QUEUED);
    start.skew_ms = HOUR_MS;
    end.skew_ms = 2 * HOUR_MS;
    apply(start);
    apply(end);
    assert_int_equal(job.started_at, AT(70));
    assert_int_equal(job.ended_at, AT(100));
    assert_ledger(0, CREDITS(30));
}

static void test_a_job_that_no_agent_has_is_cancelled_at_once(void **state)
{
    for (enum progress progress = NEW; progress <= PLACED; progress++) {
        for (int force = 0; force <= 1; force++) {
            begin(progress);
            apply(force ? abandon : cancel);
            assert_int_equal(job.state, JOB_CANCELLED);
            assert_text(job.reason, "cancelled by ada");
            assert_ledger(0, 0);
            assert_ignored(hand_over);
        }
    }
}

static void test_a_cancel_waits_for_the_agents_report(void **state)
{
    const struct {
        enum progress progress;
        struct event report;
        enum job_state state;
        int charged;
    } cases[] = {
        { HANDED_OVER, ended(OUTCOME_WITHDRAWN, no_runs), JOB_CANCELLED, 0 },
        { QUEUED, ended(OUTCOME_DECLINED, no_runs), JOB_CANCELLED, 0 },
        { RUNNING, ended(OUTCOME_CANCELLED, ran(10, 30)), JOB_CANCELLED, 20 },
        { RUNNING, ended(OUTCOME_SUCCEEDED, ran(10, 30)), JOB_SUCCEEDED, 20 },
    };

    for (EACH_CASE(c, cases)) {
        begin(c->progress);
        apply(cancel);
        assert_false(job_state_is_final(job.state));
        assert_int_equal(set.attempts.items[0].want, WANT_STOP);
        assert_ledger(FULL_PRICE, 0);
        assert_ignored((struct event){ .kind = EVENT_CANCEL, .user = "bob" });
        assert_ignored(withdraw);

        apply(c->report);
        assert_int_equal(job.state, c->state);
        assert_ledger(0, CREDITS(c->charged));
    }
}

static void test_an_abandoned_job_stays_lost_but_pays_for_its_real_time(void **state)
{
    begin(RUNNING);
    apply(abandon);
    assert_int_equal(job.state, JOB_LOST);
    assert_int_equal(set.attempts.items[0].want, WANT_STOP);
    assert_ledger(0, 0);
    const char *given_up = record_write(arena, &job_schema, &job);

    apply(at_stage(STAGE_RUNNING, ran(10, 0)));
    apply(ended(OUTCOME_SUCCEEDED, ran(10, 90)));
    assert_string_equal(record_write(arena, &job_schema, &job), given_up);
    assert_ledger(0, CREDITS(80));
}

static void test_an_attempt_that_was_not_handed_over_is_withdrawn_at_once(void **state)
{
    begin(PLACED);
    apply(withdraw);
    assert_null(job.permit);
    assert_int_equal(set.attempts.items[0].outcome, OUTCOME_WITHDRAWN);
    assert_ledger(0, 0);
}

static void test_a_withdrawn_attempt_keeps_the_permit_until_its_gate_is_closed(void **state)
{
    begin(QUEUED);
    apply(withdraw);
    assert_int_equal(set.attempts.items[0].want, WANT_WITHDRAW);
    assert_ignored(placing("b", 5));

    apply(ended(OUTCOME_WITHDRAWN, no_runs));
    assert_null(job.permit);
    assert_text(set.attempts.items[0].reason, "moved");
    assert_ledger(0, 0);
}

static void test_a_start_beats_a_withdrawal(void **state)
{
    begin(QUEUED);
    apply(withdraw);
    apply(at_stage(STAGE_RUNNING, ran(10, 0)));
    assert_int_equal(job.state, JOB_RUNNING);
    assert_text(job.permit, "a");
    assert_null(job.reason);
}

static void test_a_failure_is_retried_and_a_timeout_resumed_as_often_as_asked(void **state)
{
    begin(RUNNING);
    set.policy = (struct policy){ .retry = 1, .resume = 1 };
    apply(ended(OUTCOME_FAILED, ran(10, 20)));
    assert_int_equal(job.state, JOB_WAITING);
    assert_null(job.pinned_folder);

    const struct {
        const char *attempt_id;
        enum job_state state;
    } cases[] = { { "b", JOB_WAITING }, { "c", JOB_TIMEOUT } };

    for (EACH_CASE(c, cases)) {
        apply(placing(c->attempt_id, 5));
        apply((struct event){ .kind = EVENT_HAND_OVER, .attempt_id = c->attempt_id });
        apply(reporting((struct report){ c->attempt_id, STAGE_ENDED, OUTCOME_TIMEOUT,
                                         .folder = "/work", .runs = ran(30, 40) }));
        assert_int_equal(job.state, c->state);
        assert_null(job.pinned_folder); /* it may go on anywhere, */
        assert_true(job.blocked);       /* once its files are listed */
        job.blocked = set.blocked = false;
    }
    assert_int_equal(job.started_at, AT(10));
    assert_ledger(0, CREDITS(30));
}

static void test_an_interrupted_job_resumes_anywhere_unless_it_ran_in_place(void **state)
{
    const struct {
        const char *cause;
        bool in_place;
        int64_t resumes;
        const char *pinned_folder;
    } cases[] = {
        { CAUSE_PREEMPTED, false, 1 },
        { CAUSE_NODE_FAILURE, true, 1, "/work" },
        { CAUSE_HOST_OOM, true, 0 },
    };

    for (EACH_CASE(c, cases)) {
        struct event end = ended(OUTCOME_FAILED, ran(10, 20));
        struct report report = *end.report;

        begin(RUNNING);
        set.policy.resume = 1;
        set.in_place = c->in_place;
        report.cause = c->cause;
        report.folder = "/work";
        apply(reporting(report));
        assert_int_equal(job.state, c->resumes ? JOB_WAITING : JOB_FAILED);
        assert_int_equal(job.resumes, c->resumes);
        assert_text(job.pinned_folder, c->pinned_folder);
    }
}

static void test_a_job_that_is_being_cancelled_is_not_retried(void **state)
{
    begin(RUNNING);
    set.policy.retry = 1;
    apply(cancel);
    apply(ended(OUTCOME_FAILED, ran(10, 20)));
    assert_int_equal(job.state, JOB_FAILED);
}

/* The random walk. Its generator is its own, so that a seed means the same everywhere. */

static uint64_t seed;

static int roll(int sides)
{
    seed = seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int)((seed >> 33) % sides);
}

/* A report from any point of one history: a run from minute 10 to 20, a requeue, and a run from 30
 * to 55. */
static struct event random_report(const char *attempt_id)
{
    const struct runs histories[] = { no_runs,
                                      no_runs,
                                      no_runs,
                                      ran(10, 0),
                                      ran(10, 20),
                                      and_run(ran(10, 20), 30, 0),
                                      and_run(ran(10, 20), 30, 55) };
    struct report report = { .attempt_id = attempt_id, .exit_code = NONE };

    report.runs = histories[roll(COUNT(histories))];
    if (report.runs.count == 0)
        report.stage = roll(2) ? STAGE_QUEUED : STAGE_ASSIGNED;
    else
        report.stage = LIST_LAST(report.runs)->ended_ms ? STAGE_QUEUED : STAGE_RUNNING;
    if (roll(3) == 0) {
        report.stage = STAGE_ENDED;
        report.outcome =
            report.runs.count > 0 ? OUTCOME_SUCCEEDED + roll(5) : OUTCOME_DECLINED + roll(3);
    }
    return reporting(report);
}

static struct event random_event(void)
{
    const struct event rare[] = { cancel, abandon, give_up, keep_waiting };
    const char *any = format_integer(arena, roll((int)set.attempts.count + 1));
    const char *attempt_id = job.permit && roll(4) ? job.permit : any;
    int kind = roll(20);

    if (kind == 0)
        return rare[roll(COUNT(rare))];
    if (kind < 3)
        return (
            struct event){ .kind = EVENT_WITHDRAW, .attempt_id = attempt_id, .reason = "moved" };
    if (kind < 7)
        return placing(format_integer(arena, (int64_t)set.attempts.count), 5);
    if (kind < 11)
        return (struct event){ .kind = EVENT_HAND_OVER, .attempt_id = attempt_id };
    return random_report(attempt_id);
}

static void assert_invariants(const struct job *before)
{
    const struct attempt *former = job_set_attempt(&set, before->permit);
    int64_t held = 0, used_ms = 0;

    if (job_state_is_final(before->state))
        assert_string_equal(record_write(arena, &job_schema, &job),
                            record_write(arena, &job_schema, before));
    if (former && !text_equal(job.permit, former->attempt_id))
        assert_true(outcome_never_ran(former->outcome));
    FOR_EACH (attempt, set.attempts) {
        if (!text_equal(attempt->attempt_id, job.permit)) {
            assert_int_equal(attempt->stage, STAGE_ENDED);
            assert_int_equal(attempt->runs.count, 0);
        }
        held += attempt->stage != STAGE_ENDED && !job_state_is_final(job.state) ? FULL_PRICE : 0;
        FOR_EACH (run, attempt->runs)
            used_ms += run->ended_ms ? run->ended_ms - run->started_ms : 0;
    }
    assert_ledger(held, CREDITS(used_ms / (60 * SECOND_MS)));
}

static void test_the_invariants_hold_in_any_order_of_events(void **state)
{
    bool reached[JOB_LOST + 1] = { false };

    for (size_t walk = 0; enter_case(walk, 400); walk++) {
        seed = walk;
        begin(NEW);
        for (int step = 0; step < 30; step++) {
            struct job_set before = set;
            const char *untouched = dump(&before);
            struct event event = random_event();
            struct changes changes = apply(event);

            assert_string_equal(dump(&before), untouched);
            FOR_EACH (entry, changes.entries)
                assert_true(entry->amount > 0);
            assert_invariants(before.jobs.items);
            assert_ignored(event);
            reached[job.state] = true;
        }
        arena_free(arena);
    }
    for (EACH_CASE(c, reached))
        assert_true(*c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_placing_gives_the_permit_and_holds_the_full_price),
        TEST(test_a_job_with_a_holder_is_not_placed_again),
        TEST(test_a_placement_repeated_after_its_attempt_ended_is_ignored),
        TEST(test_an_unplaced_job_waits_or_fails_with_the_reason),
        TEST(test_a_job_follows_its_holder_to_success),
        TEST(test_each_outcome_of_a_run_is_final_and_charged),
        TEST(test_an_attempt_that_never_ran_frees_the_permit),
        TEST(test_a_job_that_was_seen_running_never_goes_elsewhere),
        TEST(test_a_run_with_no_known_end_is_charged_at_most_its_time_limit),
        TEST(test_a_charge_may_exceed_the_hold),
        TEST(test_an_unmetered_attempt_books_nothing_but_counts_its_time),
        TEST(test_late_and_repeated_reports_change_nothing),
        TEST(test_a_report_on_an_attempt_that_was_not_handed_over_is_ignored),
        TEST(test_a_requeue_is_charged_once),
        TEST(test_a_clock_that_drifts_does_not_change_a_runs_length),
        TEST(test_a_job_that_no_agent_has_is_cancelled_at_once),
        TEST(test_a_cancel_waits_for_the_agents_report),
        TEST(test_an_abandoned_job_stays_lost_but_pays_for_its_real_time),
        TEST(test_an_attempt_that_was_not_handed_over_is_withdrawn_at_once),
        TEST(test_a_withdrawn_attempt_keeps_the_permit_until_its_gate_is_closed),
        TEST(test_a_start_beats_a_withdrawal),
        TEST(test_a_failure_is_retried_and_a_timeout_resumed_as_often_as_asked),
        TEST(test_an_interrupted_job_resumes_anywhere_unless_it_ran_in_place),
        TEST(test_a_job_that_is_being_cancelled_is_not_retried),
        TEST(test_the_invariants_hold_in_any_order_of_events),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
