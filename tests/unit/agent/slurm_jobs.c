#include "berth/base/limits.h"
#include "scheduler/slurm/jobs.h"
#include "scheduler/slurm/sbatch.h"
#include "support.h"

#define ATTEMPT_ID "0123456789abcdef"
#define NAME "berth-" ATTEMPT_ID

static struct listing squeue(const char *output)
{
    struct listing listing = { 0 };

    slurm_read_squeue(arena, output, &listing);
    return listing;
}

static struct scheduler_job sight(const char *job_state, const char *exit_code, const char *reason)
{
    struct listing listing = squeue(text_format(
        arena, "42|%s|1-02:03:04|2|%s|gpu|cpu=1|" NAME "|%s\n", job_state, exit_code, reason));

    assert_int_equal(listing.jobs.count, 1);
    return listing.jobs.items[0];
}

static void test_a_state_is_finished_only_if_it_is_known_to_be(void **state)
{
    const struct {
        const char *names;
        enum scheduler_job_state state;
    } cases[] = {
        { "PENDING REQUEUED REQUEUE_HOLD", LISTED_PENDING },
        { "RUNNING SUSPENDED COMPLETING CONFIGURING STAGE_OUT EXPEDITING NOVEL", LISTED_ACTIVE },
        { "COMPLETED FAILED", LISTED_EXITED },
        { "TIMEOUT DEADLINE", LISTED_TIMEOUT },
        { "CANCELLED CANCELLED+", LISTED_CANCELLED },
        { "OUT_OF_MEMORY", LISTED_OUT_OF_MEMORY },
        { "NODE_FAIL BOOT_FAIL PREEMPTED", LISTED_EVICTED },
    };

    for (EACH_CASE(c, cases)) {
        struct texts names = words(c->names);

        FOR_EACH (name, names)
            assert_int_equal(sight(*name, "0", "None").state, c->state);
    }
    assert_text(sight("NOVEL", "0", "None").detail, "NOVEL");
}

static void test_a_pending_job_is_hopeless_only_for_a_lasting_reason(void **state)
{
    const struct {
        const char *reason;
        enum scheduler_job_state state;
    } cases[] = {
        { "Resources", LISTED_PENDING },
        { "QOSMaxGRESPerUser", LISTED_PENDING },
        { "JobHeldAdmin", LISTED_PENDING },
        { "ReqNodeNotAvail, UnavailableNodes:gpu[026-027]", LISTED_PENDING },
        { "PartitionTimeLimit", LISTED_HOPELESS },
        { "QOSMaxWallDurationPerJobLimit", LISTED_HOPELESS },
        { "InvalidAccount", LISTED_HOPELESS },
    };

    for (EACH_CASE(c, cases)) {
        assert_int_equal(sight("PENDING", "0", c->reason).state, c->state);
        assert_text(sight("PENDING", "0", c->reason).detail, c->reason);
    }
    assert_null(sight("PENDING", "0", "None").detail);
}

static void test_exit_codes_are_read_in_the_old_form_and_the_new(void **state)
{
    const struct {
        const char *text;
        int64_t code;
    } cases[] = {
        { "0", 0 },   { "768", 3 },   { "9", 137 },    { "35584", 139 },
        { "3:0", 3 }, { "0:9", 137 }, { "N/A", NONE },
    };

    for (EACH_CASE(c, cases))
        assert_int_equal(sight("FAILED", c->text, "None").exit_code, c->code);
}

static void test_banners_cut_lines_and_foreign_jobs_are_passed_over(void **state)
{
    struct listing listing = squeue("*** Maintenance | Friday ***\n\n"
                                    "40|RUNNING|0:05|0|0|gpu|cpu=1,gres/gpu=2|my|own\xff|None\n"
                                    "41|RUNNING|0:05|0|0|cpu|cpu=1|berth-notes|None\n"
                                    "42|RUNNING|1-02:03:04|2|0|gpu|gres/gpu=1|" NAME "|None\r\n"
                                    "43|COMPLETED|0:05|0|0|gpu|cpu=1|" NAME);

    assert_int_equal(listing.jobs.count, 1);
    assert_text(listing.jobs.items[0].attempt_id, ATTEMPT_ID);
    assert_text(listing.jobs.items[0].id, "42");
    assert_int_equal(listing.jobs.items[0].elapsed_s, 93784);
    assert_int_equal(listing.jobs.items[0].restarts, 2);
    assert_int_equal(listing.gpus_in_use.count, 3);
    assert_int_equal(listing.gpus_in_use.items[0].gpus, 2);
}

static void test_only_running_jobs_hold_gpus(void **state)
{
    const char *rows = recorded("squeue-format-long.txt", "squeue -h").out;
    struct listing listing = squeue(recast(rows, "$0|$1|0:04|$6|$7|gpu_p13|$3|" NAME "|$2"));

    assert_int_equal(listing.jobs.count, 2);
    assert_int_equal(listing.gpus_in_use.count, 1);
    assert_int_equal(listing.gpus_in_use.items[0].gpus, 1);
}

static void test_an_attempt_id_listed_twice_means_the_known_id_or_the_live_job(void **state)
{
    struct listing listing = squeue("1|COMPLETED|0:01|0|0|gpu||" NAME "|None\n"
                                    "2|RUNNING|0:01|0|0|gpu||" NAME "|None\n"
                                    "3|COMPLETED|0:01|0|0|gpu||" NAME "|None\n");

    assert_text(listing_find(&listing, ATTEMPT_ID, "3")->id, "3");
    assert_text(listing_find(&listing, ATTEMPT_ID, NULL)->id, "2");
    assert_text(listing_find(&listing, ATTEMPT_ID, "1.server")->id, "1");
    assert_null(
        listing_find(&listing, ATTEMPT_ID, "22")); /* the others were turned away at its gate */
    assert_null(listing_find(&listing, "fedcba9876543210", "2"));
}

static void test_accounting_tells_how_a_job_ended(void **state)
{
    const struct {
        const char *file;
        enum scheduler_job_state state;
        int64_t elapsed_s, exit_code;
    } cases[] = {
        { "sacct-failed.txt", LISTED_EXITED, 0, 3 },
        { "sacct-signal.txt", LISTED_EXITED, 0, 137 },
        { "sacct-timeout.txt", LISTED_TIMEOUT, 82, 0 },
        { "sacct-cancelled.txt", LISTED_CANCELLED, 61, 0 },
    };

    for (EACH_CASE(c, cases)) {
        struct listing listing = { 0 };

        slurm_read_sacct(arena,
                         recast(recorded(c->file, "sacct -P -X").out, "$0|$1|$7|$2|1:00|" NAME),
                         (struct tracked_attempts){ 0 }, &listing);
        assert_true(listing.jobs.count > 0);
        assert_int_equal(listing.jobs.items[0].state, c->state);
        assert_int_equal(listing.jobs.items[0].elapsed_s, c->elapsed_s);
        assert_int_equal(listing.jobs.items[0].exit_code, c->exit_code);
    }
}

static void test_accounting_is_not_believed_about_unfinished_jobs(void **state)
{
    struct listing listing = { 0 };

    slurm_read_sacct(arena, "2|PENDING|0|0:0||" NAME "\n3|RUNNING|9|0:0||" NAME "\n",
                     (struct tracked_attempts){ 0 }, &listing);
    assert_int_equal(listing.jobs.count, 0);
}

static void test_a_typed_tres_item_repeats_the_same_gpus(void **state)
{
    const struct {
        const char *tres;
        int64_t gpus;
        const char *type;
    } cases[] = {
        { "", 0, NULL },
        { "cpu=1,mem=4000M,node=1,billing=1,gres/gpu=1", 1, NULL },
        { "gres/gpu=2,gres/gpu:v100=2", 2, "v100" },
        { "gres/gpumem=80,gres/gpuutil=9", 0, NULL },
    };
    const char *type;

    for (EACH_CASE(c, cases)) {
        assert_int_equal(slurm_tres_gpus(arena, c->tres, &type), c->gpus);
        assert_text(type, c->type);
    }
}

static void test_sbatch_gives_the_id_among_banners_and_warnings(void **state)
{
    const struct {
        struct process_result result;
        const char *id;
    } cases[] = {
        { recorded("sbatch-parsable.txt", "sbatch"), "2" },
        { recorded("sbatch-parsable.txt", "sbatch --parsable -M"), "4" },
        { recorded("sbatch-parsable.txt", "sbatch --parsable -N"), "5" },
        { recorded("sbatch-plain.txt", "sbatch"), "1" },
        { { .out = "Welcome!\n\n77\r\n12 hours of quota left\n", .errors = "" }, "77" },
    };
    const char *id;

    for (EACH_CASE(c, cases)) {
        assert_ok(slurm_read_sbatch(arena, &c->result, &id, err));
        assert_text(id, c->id);
    }
}

static void test_a_clear_no_from_sbatch_is_a_refusal_in_its_own_words(void **state)
{
    const struct {
        const char *file, *command, *said;
    } cases[] = {
        { "sbatch-bad-account.txt", "sbatch", "Invalid account" },
        { "sbatch-bad-gres.txt", "sbatch", "Invalid generic resource" },
        { "sbatch-bad-partition.txt", "sbatch", "nope" },
        { "sbatch-bad-qos.txt", "sbatch", "Invalid qos" },
        { "sbatch-bad-request.txt", "sbatch -C", "Invalid feature" },
        { "sbatch-bad-request.txt", "sbatch --mem", "Memory specification" },
        { "sbatch-bad-request.txt", "sbatch --nope", "unrecognized option" },
        { "sbatch-bad-request.txt", "sbatch -t", "Invalid --time" },
        { "sbatch-over-time-partition.txt", "sbatch", "time limit is invalid" },
        { "sbatch-over-time-qos.txt", "sbatch", "QOSMaxWallDurationPerJobLimit" },
    };
    const char *id;

    for (EACH_CASE(c, cases)) {
        struct process_result result = recorded(c->file, c->command);

        assert_fails(slurm_read_sbatch(arena, &result, &id, err), ERROR_REFUSED);
        assert_contains(err->text, c->said);
    }
}

#define FAILED_WITH(text)                                                                          \
    {                                                                                              \
        .status = 1, .out = "", .errors = "sbatch: error: Batch job submission failed: " text      \
    }

static void test_any_other_failure_of_sbatch_may_have_made_a_job(void **state)
{
    const struct process_result cases[] = {
        recorded("sbatch-controller-hung.txt", "sbatch"),
        recorded("sbatch-controller-down.txt", "sbatch"),
        { .status = 137, .out = "", .errors = "" },
        FAILED_WITH("Unexpected missing socket error"), /* slurmctld died in mid-call */
        FAILED_WITH("Message send failure"),
        FAILED_WITH("Message receive failure"),
        FAILED_WITH("Communication shutdown failure"),
        FAILED_WITH("Insane message length"),
        { .status = 0, .out = "Welcome!\n", .errors = "" },
    };
    const char *id;

    for (EACH_CASE(c, cases))
        assert_fails(slurm_read_sbatch(arena, c, &id, err), ERROR_UNAVAILABLE);
}

static void test_a_refusal_for_now_is_told_from_a_final_one_by_slurms_own_line(void **state)
{
    const char *policy = "Job violates accounting/QOS policy (job submit limit, user's size and/or "
                         "time limits)";
    const struct {
        const char *before, *error;
        enum error_kind kind;
    } cases[] = {
        { "AssocGrpSubmitJobsLimit", policy, ERROR_BUSY },
        { "QOSMaxSubmitJobPerUserLimit", policy, ERROR_BUSY },
        { "QOSMaxGRESPerJob", policy, ERROR_REFUSED },
        { "Welcome", "Required partition not available (inactive or drain)", ERROR_BUSY },
        { "No connection to a project: it timed out", "Unspecified error", ERROR_REFUSED },
        { "See MaxSubmit in our guide, and try again", "Access/permission denied", ERROR_REFUSED },
    };
    const char *id;

    for (EACH_CASE(c, cases)) {
        struct process_result result = {
            1, "",
            text_format(arena,
                        "sbatch: error: %s\nsbatch: error: Batch job submission failed: %s\n",
                        c->before, c->error)
        };

        assert_fails(slurm_read_sbatch(arena, &result, &id, err), c->kind);
        assert_contains(err->text, c->before);
    }
}

static void test_a_cli_filters_refusal_is_final(void **state)
{
    struct process_result result = { 1, "",
                                     "sbatch: error: cli_filter plugin terminated with error" };

    assert_fails(slurm_read_sbatch(arena, &result, &(const char *){ 0 }, err), ERROR_REFUSED);
}

static void test_a_long_refusal_keeps_its_reason_and_its_verdict(void **state)
{
    struct buf errors = { .arena = arena };
    const char *id;

    for (int line = 0; line < 100; line++)
        buf_printf(&errors, "line %d of the message of the day\n", line);
    buf_printf(&errors, "sbatch: error: ********\nsbatch: error: Your project is out of hours\n");
    for (int line = 0; line < 100; line++)
        buf_printf(&errors, "sbatch: error: line %d of how to ask for more\n", line);
    buf_printf(&errors, "sbatch: error: Batch job submission failed: Unspecified error\n");
    assert_fails(
        slurm_read_sbatch(arena, &(struct process_result){ 1, "", buf_text(&errors) }, &id, err),
        ERROR_REFUSED);
    assert_non_null(text_after(err->text, "sbatch: error: Your project is out of hours; line 0 "));
    assert_contains(err->text, "Unspecified error");
    assert_true(strlen(err->text) < LIMIT_REASON);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_state_is_finished_only_if_it_is_known_to_be),
        TEST(test_a_pending_job_is_hopeless_only_for_a_lasting_reason),
        TEST(test_exit_codes_are_read_in_the_old_form_and_the_new),
        TEST(test_banners_cut_lines_and_foreign_jobs_are_passed_over),
        TEST(test_only_running_jobs_hold_gpus),
        TEST(test_an_attempt_id_listed_twice_means_the_known_id_or_the_live_job),
        TEST(test_accounting_tells_how_a_job_ended),
        TEST(test_accounting_is_not_believed_about_unfinished_jobs),
        TEST(test_a_typed_tres_item_repeats_the_same_gpus),
        TEST(test_sbatch_gives_the_id_among_banners_and_warnings),
        TEST(test_a_clear_no_from_sbatch_is_a_refusal_in_its_own_words),
        TEST(test_a_refusal_for_now_is_told_from_a_final_one_by_slurms_own_line),
        TEST(test_a_cli_filters_refusal_is_final),
        TEST(test_a_long_refusal_keeps_its_reason_and_its_verdict),
        TEST(test_any_other_failure_of_sbatch_may_have_made_a_job),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
