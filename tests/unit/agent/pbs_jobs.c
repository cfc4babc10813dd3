#include "scheduler/pbs/jobs.h"

#include "pbs_support.h"
#include "scheduler/pbs/qsub.h"

static void read_qstat(const struct pbs_variant *variant, const char *output, struct texts ids,
                       struct listing *listing)
{
    pbs_read_scheduler_jobs(arena, variant, stanzas_of(arena, output, "Job Id: "), ids, listing);
}

/* The first job in OUTPUT, had it been Berth's. */
static struct scheduler_job sight(const struct pbs_variant *variant, const char *output)
{
    struct listing listing = { 0 };

    read_qstat(variant,
               text_format(arena, "%sJob_Name = berth-" ATTEMPT_ID "\n%s",
                           before_mark(output, "Job_Name"), past(past(output, "Job_Name"), "\n")),
               words(text_until(arena, past(output, "Job Id: "), "\r\n")), &listing);
    assert_int_equal(listing.jobs.count, 1);
    assert_string_equal(listing.jobs.items[0].attempt_id, ATTEMPT_ID);
    return listing.jobs.items[0];
}

static void test_a_job_that_has_not_finished_says_why_it_waits(void **state)
{
    const struct {
        const struct pbs_variant *variant;
        const char *recording;
        enum scheduler_job_state state;
        const char *detail;
    } cases[] = {
        { PRO, "qstat-f-Q", LISTED_PENDING,
          "Not Running: Insufficient amount of resource: ngpus (R: 3 A: 1 T: 6)" },
        { PRO, "qstat-f-Q-estimated", LISTED_PENDING, "; may start Fri Dec 25 05:51:05 2026" },
        { PRO, "qstat-f-Q-node-offline", LISTED_PENDING, "Not enough free nodes" },
        { PRO, "qstat-f-Q-can-never-run", LISTED_HOPELESS, "Can Never Run" },
        { PRO, "qstat-f-H", LISTED_PENDING, "held" },
        { PRO, "qstat-f-W", LISTED_PENDING, "start time" },
        { PRO, "qstat-f-R", LISTED_ACTIVE, "state R" },
        { PRO, "qstat-f-S", LISTED_ACTIVE, "state S" },
        { PRO, "qstat-f-E", LISTED_ACTIVE, "state E" },
        { PRO, "odd-env-newline", LISTED_PENDING, "held" }, /* a variable has "job_state = F" */
        { TORQUE, "qstat-Q", LISTED_PENDING, "Not enough of the right type of nodes" },
        { TORQUE, "qstat-H", LISTED_PENDING, "held" },
        { TORQUE, "qstat-W", LISTED_PENDING, "start time" },
        { TORQUE, "qstat-R", LISTED_ACTIVE, "state R" },
        { TORQUE, "qstat-E", LISTED_ACTIVE, "state E" },
    };

    for (EACH_CASE(c, cases)) {
        struct scheduler_job seen =
            sight(c->variant, replay(c->variant, c->recording, "qstat -f").out);

        assert_int_equal(seen.state, c->state);
        assert_contains(seen.detail, c->detail);
    }
}

static void test_a_finished_job_says_how_it_ended(void **state)
{
    const struct {
        const struct pbs_variant *variant;
        const char *recording;
        enum scheduler_job_state state;
        int64_t exit_code;
    } cases[] = {
        { PRO, "qstat-f-F-ok", LISTED_EXITED, 0 },
        { PRO, "qstat-f-F-exit-3", LISTED_EXITED, 3 },
        { PRO, "qstat-f-F-signal-script", LISTED_EXITED, 137 },
        { PRO, "qstat-f-F-signal-session", LISTED_EXITED, 137 },
        { PRO, "qstat-f-F-output-undeliverable", LISTED_EXITED, 0 },
        { PRO, "qstat-f-F-walltime", LISTED_TIMEOUT, NONE },
        { PRO, "qstat-f-F-deleted-queued", LISTED_CANCELLED, NONE },
        { PRO, "qstat-f-F-deleted-running", LISTED_CANCELLED, NONE },
        { PRO, "qstat-f-F-dependency-failed", LISTED_CANCELLED, NONE },
        { TORQUE, "qstat-C-ok", LISTED_EXITED, 0 },
        { TORQUE, "qstat-C-exit3", LISTED_EXITED, 3 },
        { TORQUE, "qstat-C-signal-9", LISTED_EXITED, 137 },
        { TORQUE, "qstat-C-signal-11", LISTED_EXITED, 139 },
        { TORQUE, "qstat-C-memory-one-node", LISTED_EXITED, 0 },
        { TORQUE, "qstat-C-memory-two-nodes", LISTED_OUT_OF_MEMORY, NONE },
        { TORQUE, "qstat-C-walltime", LISTED_TIMEOUT, NONE },
        { TORQUE, "qstat-C-deleted-queued", LISTED_CANCELLED, NONE },
        { TORQUE, "qstat-C-deleted-running", LISTED_CANCELLED, NONE },
        { TORQUE, "qstat-C-deleted-traps-term", LISTED_CANCELLED, NONE },
        { TORQUE, "qstat-C-deleted-ignores-term", LISTED_CANCELLED, NONE },
    };

    for (EACH_CASE(c, cases)) {
        const char *command = c->variant == PRO ? "qstat -x -f" : "qstat -f";
        struct scheduler_job seen =
            sight(c->variant, replay(c->variant, c->recording, command).out);

        assert_int_equal(seen.state, c->state);
        assert_int_equal(seen.exit_code, c->exit_code);
    }
}

static void test_exit_statuses_that_were_not_recorded_are_read_too(void **state)
{
    const struct {
        const struct pbs_variant *variant;
        const char *attributes;
        enum scheduler_job_state state;
    } cases[] = {
        { PRO, "F\n Exit_status = -11", LISTED_EVICTED },
        { PRO, "F\n Exit_status = -27", LISTED_OUT_OF_MEMORY },
        { PRO, "F\n Exit_status = -99", LISTED_EXITED },
        { PRO, "F\n Exit_status = 0\n substate = 91", LISTED_CANCELLED },
        { PRO, "H\n comment = job held, too many failed attempts to run", LISTED_HOPELESS },
        { PRO, "Z", LISTED_ACTIVE },
        { TORQUE, "C\n exit_status = -10", LISTED_OUT_OF_MEMORY },
        { TORQUE,
          "C\n exit_status = 271\n Resource_List.walltime = 01:00:00\n"
          " resources_used.walltime = 01:00:20",
          LISTED_TIMEOUT },
    };

    for (EACH_CASE(c, cases)) {
        const char *job = "Job Id: 7.host:15001\r\n Job_Name = x\n job_state = ";
        struct scheduler_job seen =
            sight(c->variant, text_format(arena, "%s%s", job, c->attributes));

        assert_int_equal(seen.state, c->state);
        assert_string_equal(seen.id, "7.host");
    }
}

static void test_a_listing_that_is_cut_short_ends_no_running_job(void **state)
{
    const char *whole = "Welcome!\n\nJob Id: 7.n060\n    Job_Name = berth-" ATTEMPT_ID "\n"
                        "    resources_used.walltime = 00:01:07\n    job_state = R\n\n"
                        "Job Id: 8.n060\n    Job_Name = mine\n    job_state = F\n";

    for (size_t size = 0; size <= strlen(whole); size++) {
        struct listing listing = { 0 };

        read_qstat(PRO, arena_copy(arena, whole, size), words("7.n060 8.n060"), &listing);
        FOR_EACH (listed, listing.jobs)
            assert_int_equal(listed->state, LISTED_ACTIVE);
    }
    assert_int_equal(sight(PRO, whole).elapsed_s, 67);
}

static void test_another_users_job_cannot_end_ours(void **state)
{
    const char *output = "Job Id: 6.n060\n Job_Name = berth-" ATTEMPT_ID "\n job_state = F\n"
                         " Variable_List = A=\n"
                         "Job Id: 7.x\n Job_Name = berth-" ATTEMPT_ID "\n job_state = F\n\n"
                         "Job Id: 7.n060\n Job_Name = berth-" ATTEMPT_ID "\n job_state = R\n";
    struct listing listing = { 0 };

    read_qstat(PRO, output, words("7.n060"), &listing);
    assert_int_equal(listing.jobs.count, 2);
    FOR_EACH (listed, listing.jobs)
        assert_int_equal(listed->state, LISTED_ACTIVE);
}

static void test_qsub_gives_an_id_a_refusal_or_no_answer(void **state)
{
    const struct {
        const struct pbs_variant *variant;
        const char *recording, *command;
        enum error_kind kind;
        const char *cause;
    } cases[] = {
        { PRO, "qsub-reject-unknown-queue", "qsub", ERROR_REFUSED, "Unknown queue" },
        { PRO, "qsub-reject-unknown-resource", "qsub", ERROR_REFUSED, "Unknown resource" },
        { PRO, "qsub-reject-over-limit", "qsub", ERROR_REFUSED, "resource limits" },
        { PRO, "qsub-reject-group", "qsub", ERROR_REFUSED, "qsub: " },
        { PRO, "qsub-reject-usage", "qsub", ERROR_REFUSED, "invalid option" },
        { PRO, "qsub-reject-hook", "qsub", ERROR_REFUSED, "open a connection" },
        { PRO, "qsub-reject-max-queued", "qsub", ERROR_BUSY, "per-user limit" },
        { PRO, "qsub-reject-queue-disabled", "qsub", ERROR_BUSY, "not enabled" },
        { PRO, "server-down-qsub", "qsub -f", ERROR_UNAVAILABLE, "cannot connect" },
        { PRO, "server-stalled", "timeout", ERROR_UNAVAILABLE, "exit status 137" },
        { TORQUE, "qsub-reject-unknown-queue", "qsub", ERROR_REFUSED, "Unknown queue" },
        { TORQUE, "qsub-reject-impossible-nodes", "qsub", ERROR_REFUSED, "feasible nodes" },
        { TORQUE, "qsub-reject-non-ascii", "qsub", ERROR_REFUSED, "ascii script" },
        { TORQUE, "qsub-reject-bad-values", "qsub -p", ERROR_REFUSED, "illegal -p value" },
        { TORQUE, "qsub-reject-server-down", "qsub", ERROR_UNAVAILABLE, "cannot connect" },
        { TORQUE, "qsub-submit-filter", "qsub -j oe -o filter4", ERROR_REFUSED, "submit filter" },
        { TORQUE, "trqauthd-down", "qsub", ERROR_UNAVAILABLE, "trqauthd" },
    };
    struct process_result result = replay(PRO, "qsub-site-header", "qsub");
    const char *id;

    assert_ok(pbs_read_qsub(arena, PRO, &result, &id, err));
    assert_string_equal(id, "1.n060");
    result.out = "2026-12-25\n7.rudens\n3 days to the outage\n";
    assert_ok(pbs_read_qsub(arena, PRO, &result, &id, err));
    assert_string_equal(id, "7.rudens");
    result.out = "";
    assert_fails(pbs_read_qsub(arena, PRO, &result, &id, err), ERROR_UNAVAILABLE);

    for (EACH_CASE(c, cases)) {
        result = replay(c->variant, c->recording, c->command);
        assert_fails(pbs_read_qsub(arena, c->variant, &result, &id, err), c->kind);
        assert_contains(err->text, c->cause);
    }
}

static void test_a_sites_own_words_do_not_make_its_refusal_a_fault(void **state)
{
    const struct {
        const struct pbs_variant *variant;
        int status;
        enum error_kind kind;
        const char *errors;
    } cases[] = {
        { PRO, 32, ERROR_REFUSED, "qsub: jobs may not open a connection to the outside\n" },
        { PRO, 32, ERROR_REFUSED, "qsub: would exceed your project's budget\n" },
        { PRO, 32, ERROR_BUSY, "qsub: the accounts are being updated, try again later\n" },
        { PRO, 32, ERROR_UNAVAILABLE, "qsub: cannot connect to server n060 (errno=32)\n" },
        { PRO, 32, ERROR_UNAVAILABLE, "" },
        { PRO, 183, ERROR_UNAVAILABLE, "qsub: Error (15031) submitting job\n" },
        { PRO, 1, ERROR_UNAVAILABLE, "qsub: lost the connection\n" },
        { TORQUE, 1, ERROR_REFUSED,
          "qsub: no connection to licence servers from jobs\n"
          "qsub: Your job has been administratively rejected by the queueing system.\n" },
        { TORQUE, 1, ERROR_BUSY,
          "qsub: submit error (Maximum number of jobs already in queue for user MSG=total number "
          "of current user's jobs exceeds the queue limit)\n" },
        { TORQUE, 1, ERROR_BUSY,
          "qsub: submit error (Queue is not enabled MSG=queue is disabled)\n" },
        { TORQUE, 32, ERROR_UNAVAILABLE, "qsub: submit error (End of File)\n" },
    };
    const char *id;

    for (EACH_CASE(c, cases))
        assert_fails(pbs_read_qsub(arena, c->variant,
                                   &(struct process_result){ c->status, "", c->errors }, &id, err),
                     c->kind);
}

static void test_a_job_is_known_by_its_attempt_id_whatever_a_hook_adds_to_its_name(void **state)
{
    const struct {
        const char *name, *tag;
        bool is_renamed;
    } cases[] = {
        { "berth-" ATTEMPT_ID "-train", ATTEMPT_ID "-train", false },
        { "berth-" ATTEMPT_ID "-train.phys", ATTEMPT_ID "-train.phys", false },
        { "phys.berth-" ATTEMPT_ID "-train", ATTEMPT_ID "-train", true },
        { "berth-" ATTEMPT_ID " (phys)", NULL, true },
    };

    for (EACH_CASE(c, cases)) {
        const char *job = text_format(arena,
                                      "Job Id: 7.s\n Job_Name = %s\n job_state = Q\n"
                                      " Resource_List.walltime = 01:30:00\n",
                                      c->name);
        struct listing listing = { 0 }, doubled = { 0 };

        read_qstat(PRO, job, words("7.s"), &listing);
        const struct scheduler_job *seen = listing_find(&listing, ATTEMPT_ID, NULL);

        assert_text(seen->tag, c->tag);
        assert_int_equal(seen->is_renamed, c->is_renamed);
        assert_int_equal(seen->time_s, 5400);

        /* Otherwise another user could have any of the account's jobs deleted by its id. */
        read_qstat(PRO, text_format(arena, "%sJob Id: 7.s\n Job_Name = mine\n", job), words("7.s"),
                   &doubled);
        assert_false(listing_find(&doubled, ATTEMPT_ID, NULL)->is_renamed);
    }
}

static void test_a_job_that_has_just_ended_is_no_fault_but_an_outage_is(void **state)
{
    assert_true(pbs_jobs_had_ended(replay(PRO, "qstat-f-several-one-unknown", "qstat").status));
    assert_true(pbs_jobs_had_ended(replay(PRO, "qdel-finished", "qdel").status));
    assert_true(pbs_jobs_had_ended(replay(TORQUE, "qdel-unknown", "qdel").status));
    assert_false(pbs_jobs_had_ended(replay(PRO, "server-down-qstat", "qstat").status));
    assert_false(pbs_jobs_had_ended(replay(TORQUE, "server-down", "qstat").status));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_job_that_has_not_finished_says_why_it_waits),
        TEST(test_a_finished_job_says_how_it_ended),
        TEST(test_exit_statuses_that_were_not_recorded_are_read_too),
        TEST(test_a_listing_that_is_cut_short_ends_no_running_job),
        TEST(test_another_users_job_cannot_end_ours),
        TEST(test_qsub_gives_an_id_a_refusal_or_no_answer),
        TEST(test_a_sites_own_words_do_not_make_its_refusal_a_fault),
        TEST(test_a_job_is_known_by_its_attempt_id_whatever_a_hook_adds_to_its_name),
        TEST(test_a_job_that_has_just_ended_is_no_fault_but_an_outage_is),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
