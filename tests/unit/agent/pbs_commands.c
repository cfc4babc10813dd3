/* The two back ends as a whole, with scripts in place of the commands. */
#include "pbs_support.h"
#include "scheduler/backends/backends.h"

static const char *folder;

static void fake_in(const char *where, const char *name, const char *script)
{
    put_file(
        where, name,
        text_format(arena, "#!/bin/sh\necho \"%s $*\" >>%s/calls\n%s\n", name, folder, script));
    assert_int_equal(chmod(path_join(arena, where, name), 0700), 0);
}

static void fake(const char *name, const char *script)
{
    fake_in(folder, name, script);
}

static const char *printing(const char *text)
{
    return text_format(arena, "printf %%s %s", text_quote(arena, text));
}

/* An agent with an offer for each of the PARTITIONS, and only the fakes on its PATH. */
static struct agent agent_for(const struct scheduler *scheduler, const char *partitions)
{
    struct agent agent = { .scheduler = scheduler };
    struct texts names = words(partitions);

    folder = temporary_folder();
    put_file(folder, "calls", "");
    setenv("PATH", folder, 1);
    FOR_EACH (name, names)
        LIST_ADD(arena, agent.profile.offers, { .name = "o", .partition = *name });
    return agent;
}

/* The commands that were run since the last call of this function, without the user's name. */
static const char *calls(void)
{
    struct texts lines = text_words(arena, get_file(folder, "calls"), "\n");

    FOR_EACH (line, lines)
        if (strstr(*line, " -u "))
            *line = text_format(arena, "%s%s", before_mark(*line, " -u "),
                                text_or(strchr(past(*line, " -u "), ' '), ""));
    put_file(folder, "calls", "");
    return texts_join(arena, lines, "; ");
}

static const char *job(const char *id, const char *state)
{
    return printing(text_format(
        arena, "Job Id: %s\n Job_Name = berth-" ATTEMPT_ID "\n job_state = %s\n", id, state));
}

static int list(const struct agent *agent, struct listing *listing)
{
    struct tracked_attempts tracked = { 0 };

    *listing = (struct listing){ 0 };
    LIST_ADD(arena, tracked, { .attempt_id = ATTEMPT_ID, .submitted_at = clock_now() });
    return agent->scheduler->list(arena, agent, tracked, listing, err);
}

static void test_the_two_are_told_apart_and_from_others_with_a_qsub(void **state)
{
    const struct {
        const char *qstat, *scheduler;
    } cases[] = {
        { printing(replay(PRO, "version", "qstat").out), "pbspro" },
        { text_format(arena, "%s >&2", printing(replay(TORQUE, "version", "qstat").errors)),
          "torque" },
        { "echo SGE 8.1.9; exit 1", "local" },
    };

    for (EACH_CASE(c, cases)) {
        agent_for(NULL, NULL);
        fake("qsub", "");
        fake("qstat", c->qstat);
        assert_string_equal(scheduler_detect(arena)->name, c->scheduler);
    }
}

static void test_of_two_schedulers_the_first_that_answers_is_taken(void **state)
{
    const char *slurm = temporary_folder();

    agent_for(NULL, NULL);
    fake("qsub", "");
    fake("qstat", "echo pbs_version = 1; printf 'Server: s\\n a = b\\nQueue: q\\n a = b\\n'");
    fake("pbsnodes", printing(replay(PRO, "pbsnodes-av-free", "pbsnodes").out));
    fake_in(slurm, "sbatch", "");
    fake_in(slurm, "scontrol", "");
    fake_in(slurm, "sinfo", "echo 'n|p|up|infinite|n/a|idle|(null)|gpu:0|0/8/0/8|1000|0|x'");
    setenv("PATH", text_format(arena, "%s:%s", folder, slurm), 1);
    assert_string_equal(scheduler_detect(arena)->name, "pbspro");
    setenv("PATH", text_format(arena, "%s:%s", slurm, folder), 1);
    assert_string_equal(scheduler_detect(arena)->name, "slurm");
    fake_in(slurm, "sinfo", "exit 1");
    assert_string_equal(scheduler_detect(arena)->name, "pbspro");
}

static void test_every_server_is_listed_once_and_history_only_for_a_missing_job(void **state)
{
    struct agent agent = agent_for(&pbspro_scheduler, "workq dljun@n060 gpuq@n060");
    struct listing listing;

    fake("qselect", "case $* in *@n060*) printf '58.n060\\n59.n060\\n60[].n060\\n';; esac");
    fake("qstat", job("58.n060", "R"));
    assert_ok(list(&agent, &listing));
    assert_string_equal(listing_find(&listing, ATTEMPT_ID, NULL)->id, "58.n060");
    assert_string_equal(calls(), "qselect; qselect -q @n060; qstat -f -t @n060");

    fake("qselect", "case $* in -H*@n060*) printf '57.n060\\n58.n060\\n';; esac");
    fake("qstat",
         text_format(arena, "case $1 in -H) %s;; *) %s;; esac",
                     printing("57.n060 ada dljun berth-9d929033f* 4833 1 1 -- -- F 00:00\n"
                              "58.n0*  ada dljun berth-012345678* 4834 1 1 -- -- F 00:00\n"),
                     job("58.n060", "F")));
    assert_ok(list(&agent, &listing));
    assert_true(scheduler_job_has_ended(listing_find(&listing, ATTEMPT_ID, NULL)));
    assert_string_equal(calls(), "qselect; qselect -q @n060; qselect -H; qselect -H -q @n060; "
                                 "qstat -H -w @n060; qstat -E -x -f 58.n060@n060");
}

static void test_the_history_of_a_window_takes_two_calls_however_many_jobs_ended(void **state)
{
    struct agent agent = agent_for(&pbspro_scheduler, "workq");
    struct period window = { 1798174504 * SECOND_MS, 1798178104 * SECOND_MS };
    struct scheduler_records runs = { 0 };

    fake("qselect", "printf '2.n060\\n33[].n060\\n'");
    fake("qstat", printing(replay(PRO, "qstat-f-t-array-finished", "qstat").out));
    assert_ok(agent.scheduler->read_history(arena, &agent, window, &runs, err));
    assert_int_equal(runs.count, 2);
    assert_string_equal(calls(), "qselect -H -tm.ge.202612250455.04 -tm.le.202612250555.04; "
                                 "qstat -E -x -f -t 2.n060 33[].n060");

    fake("qselect", "i=0; while [ $i -le 1000 ]; do echo $((i += 1)).n060; done");
    assert_fails(agent.scheduler->read_history(arena, &agent, window, &runs, err), ERROR_TOO_LARGE);
}

static void test_history_has_a_job_whose_attempt_id_the_table_cuts_off(void **state)
{
    const struct {
        const char *id, *calls;
    } cases[] = {
        { "58.n060", "qselect; qselect -H; qstat -H -w; qstat -E -x -f 58.n060" },
        { NULL, "qselect; qselect -H; qstat -H -w; "
                "qselect -H -tc.ge.202612250445.04 -tc.le.202612250505.04; "
                "qstat -E -x -f 57.n060 58.n060" },
    };

    for (EACH_CASE(c, cases)) {
        struct agent agent = agent_for(&pbspro_scheduler, "workq");
        struct tracked_attempt attempt = { ATTEMPT_ID, 1798174504 * SECOND_MS, .id = c->id };
        struct listing listing = { 0 };

        fake("qselect", "case $1 in -H) printf '57.n060\\n58.n060\\n';; esac");
        fake("qstat",
             text_format(arena, "case $1 in -H) %s;; *) %s;; esac",
                         printing("58.n060 ada workq physics-depart* 4834 1 1 -- -- F 00:00\n"),
                         printing("Job Id: 58.n060\n job_state = F\n"
                                  " Job_Name = physics-department.berth-" ATTEMPT_ID "\n")));
        assert_ok(agent.scheduler->list(arena, &agent, (struct tracked_attempts){ &attempt, 1 },
                                        &listing, err));
        assert_true(scheduler_job_has_ended(listing_find(&listing, ATTEMPT_ID, NULL)));
        assert_string_equal(calls(), c->calls);
    }
}

static void test_a_renamed_job_is_deleted_by_its_id_alone(void **state)
{
    const struct {
        const char *partitions, *calls;
    } cases[] = { { "dljun@n060", "qdel 58.n060@n060" }, { "a@x b@n060", "qdel 58.n060" } };

    for (EACH_CASE(c, cases)) {
        struct agent agent = agent_for(&pbspro_scheduler, c->partitions);
        struct direct_jobs jobs = { &(struct direct_job){ .id = "58.n060" }, 1 };

        fake("qdel", "");
        assert_ok(agent.scheduler->cancel_direct(arena, &agent, jobs, err));
        assert_string_equal(calls(), c->calls);
    }
}

static void test_the_record_of_an_exclusive_job_is_completed_from_its_nodes(void **state)
{
    struct agent agent = agent_for(&pbspro_scheduler, "workq");
    struct bytes record = bytes_of(replay(PRO, "qstat-f-F-deleted-running", "qstat -x").out);
    struct scheduler_records runs = { 0 };

    assert_true(bytes_replace(arena, &record, "place = free", "place = excl"));
    fake("qselect", "echo 1.n060");
    fake("qstat", printing(record.data));
    fake("pbsnodes", printing(replay(PRO, "pbsnodes-av-free", "pbsnodes").out));
    assert_ok(
        agent.scheduler->read_history(arena, &agent, (struct period){ 0, HOUR_MS }, &runs, err));
    assert_int_equal(runs.items->resources.gpus, 6);

    fake("pbsnodes", "exit 1");
    assert_fails(
        agent.scheduler->read_history(arena, &agent, (struct period){ 0, HOUR_MS }, &runs, err),
        ERROR_UNAVAILABLE);
}

static void test_the_server_is_asked_if_it_hides_jobs_only_when_none_of_others_shows(void **state)
{
    struct agent agent = agent_for(&pbspro_scheduler, "workq");
    struct survey survey = { .offers = agent.profile.offers };

    fake("qstat",
         printing("Server: s\n query_other_jobs = False\nQueue: workq\n started = True\n"));
    fake("pbsnodes", printing(replay(PRO, "pbsnodes-av-free", "pbsnodes").out));
    assert_ok(agent.scheduler->survey(arena, &agent, &(struct listing){ 0 }, &survey, err));
    assert_true(survey.offers.items[0].hides_queue);
    assert_string_equal(calls(), "qstat -f; qstat -Qf; pbsnodes -av; qstat -Bf");
}

static void test_a_poll_takes_four_calls(void **state)
{
    struct agent agent = agent_for(&pbspro_scheduler, "workq");
    struct survey survey = { .offers = agent.profile.offers };
    struct listing listing;

    fake("qselect", "echo 58.n060");
    fake("qstat", text_format(arena, "case $1 in -Qf) %s;; *) %s;; esac",
                              printing(replay(PRO, "qstat-Qf", "qstat").out), job("58.n060", "Q")));
    fake("pbsnodes", printing(replay(PRO, "pbsnodes-av-free", "pbsnodes").out));
    assert_ok(list(&agent, &listing));
    assert_ok(agent.scheduler->survey(arena, &agent, &listing, &survey, err));
    assert_string_equal(calls(), "qselect; qstat -f; qstat -Qf; pbsnodes -av");
}

static void test_a_server_that_is_down_never_makes_a_job_look_gone(void **state)
{
    struct agent agent = agent_for(&pbspro_scheduler, "workq dljun@n060");
    struct listing listing;

    fake("qselect", "case $* in *@n060*) echo refused >&2; exit 162;; esac");
    assert_fails(list(&agent, &listing), ERROR_UNAVAILABLE);
    assert_string_equal(err->text, "refused");

    fake("qselect", "case $* in *@n060*) exit 162;; esac; echo 7.main");
    fake("qstat", job("7.main", "R"));
    assert_ok(list(&agent, &listing));
    assert_true(listing.is_partial);
}

static void test_a_cancel_goes_on_to_the_next_server_after_a_failure(void **state)
{
    struct agent agent = agent_for(&pbspro_scheduler, "workq dljun@n060");

    fake("qselect", "case $* in *@n060*) echo 58.n060;; *) exit 162;; esac");
    fake("qdel", "");
    assert_fails(agent.scheduler->cancel(arena, &agent, ATTEMPT_ID, err), ERROR_UNAVAILABLE);
    assert_string_equal(calls(), "qselect -N berth-" ATTEMPT_ID "; qselect -N berth-" ATTEMPT_ID
                                 " -q @n060; qdel 58.n060@n060");
}

static void test_a_job_sent_between_qselect_and_qstat_is_listed(void **state)
{
    struct agent agent = agent_for(&torque_scheduler, "batch");
    struct listing listing;

    fake("qselect",
         text_format(arena, "echo 7.s; [ -e %s/asked ] && echo 8.s; : >%s/asked", folder, folder));
    fake("qstat",
         text_format(arena, "%s; %s", job("7.s", "C"),
                     printing(text_format(arena, "Job Id: 8.s\n Job_Owner = %s@s\n job_state = Q\n",
                                          process_account(arena)))));
    assert_ok(list(&agent, &listing));
    assert_int_equal(listing.direct.jobs.count, 1);
    assert_string_equal(calls(), "qselect; qstat -f; qselect");
}

static void test_children_are_deleted_on_their_own_server_and_arrays_whole(void **state)
{
    struct agent agent = agent_for(&pbspro_scheduler, "workq dljun@n060");
    struct listing listing;

    fake("qselect", "case $* in -H*) ;; *@n060*) echo '33[].n060';; esac");
    fake("qstat", printing(replay(PRO, "qstat-f-t-array", "qstat").out));
    fake("qdel", "");
    assert_ok(list(&agent, &listing));
    calls();
    assert_ok(agent.scheduler->cancel_direct(arena, &agent, listing.direct.jobs, err));
    assert_string_equal(calls(), "qdel 33[].n060@n060");
}

/* No Moab was recorded. This follows the layout that sites' guides show. */
static const char showq[] =
    "\nactive jobs------------------------\n"
    "JOBID              USERNAME      STATE PROCS   REMAINING            STARTTIME\n\n"
    "3                       bob    Running     8    00:56:45  Fri Dec 25 04:31:29\n\n"
    "1 active job             8 of 88 processors in use by local jobs (9.09%)\n"
    "                          1 of 3 nodes active      (33.33%)\n\n"
    "eligible jobs----------------------\n"
    "JOBID              USERNAME      STATE PROCS     WCLIMIT            QUEUETIME\n\n"
    "5*                      bob       Idle     8  1:00:00:00  Fri Dec 25 04:40:00\n"
    "4                       ada       Idle     8     1:00:00  Fri Dec 25 04:35:00\n\n"
    "2 eligible jobs\n\n"
    "blocked jobs-----------------------\n"
    "JOBID              USERNAME      STATE PROCS     WCLIMIT            QUEUETIME\n\n"
    "6                       ada  BatchHold     8     1:00:00  Fri Dec 25 04:41:00\n\n"
    "1 blocked job\n\nTotal jobs:  4\n";

static void test_moab_says_why_a_job_waits(void **state)
{
    const struct {
        const char *id, *showq, *estimate, *detail;
    } cases[] = {
        { "4.rudens", showq, "1:04:55 on Fri Dec 25 05:53:40",
          "number 2 in Moab's queue; may start Fri Dec 25 05:53" },
        { "5.rudens", showq, "INFINITY on Sat Oct 24 12:26:40", "number 1 in Moab's queue" },
        { "6.rudens", showq, "", "blocked by Moab (BatchHold); `checkjob 6` says why" },
        { "7.rudens", showq, "", NULL },
        { "4.rudens", "ERROR: cannot connect", "", NULL },
    };

    for (EACH_CASE(c, cases)) {
        struct agent agent = agent_for(&torque_scheduler, "batch");
        struct listing listing;

        fake("qselect", printing(c->id));
        fake("qstat", job(c->id, "Q"));
        fake("showq", printing(c->showq));
        fake("showstart",
             text_format(arena, "echo 'Estimated Rsv based start in    %s'", c->estimate));
        assert_ok(list(&agent, &listing));
        assert_text(listing_find(&listing, ATTEMPT_ID, NULL)->detail, c->detail);
    }
}

static void test_a_job_that_moab_blocks_is_in_nobodys_way(void **state)
{
    struct agent agent = agent_for(&torque_scheduler, "batch");
    struct survey survey = { .offers = agent.profile.offers };

    fake("qstat", printing("Server: rudens\n a = b\nQueue: batch\n started = True\n"
                           "Job Id: 4.rudens\n job_state = Q\n queue = batch\n"
                           "Job Id: 6.rudens\n job_state = Q\n queue = batch\n"));
    fake("pbsnodes", printing(replay(TORQUE, "pbsnodes-free", "pbsnodes -a").out));
    fake("showq", printing(showq));
    assert_ok(agent.scheduler->survey(arena, &agent, &(struct listing){ 0 }, &survey, err));
    assert_int_equal(survey.offers.items[0].queued, 1);
    assert_string_equal(calls(), "showq ; qstat -f -t; qstat -Qf; pbsnodes -a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_the_two_are_told_apart_and_from_others_with_a_qsub),
        TEST(test_of_two_schedulers_the_first_that_answers_is_taken),
        TEST(test_every_server_is_listed_once_and_history_only_for_a_missing_job),
        TEST(test_the_history_of_a_window_takes_two_calls_however_many_jobs_ended),
        TEST(test_history_has_a_job_whose_attempt_id_the_table_cuts_off),
        TEST(test_a_renamed_job_is_deleted_by_its_id_alone),
        TEST(test_the_record_of_an_exclusive_job_is_completed_from_its_nodes),
        TEST(test_the_server_is_asked_if_it_hides_jobs_only_when_none_of_others_shows),
        TEST(test_a_poll_takes_four_calls),
        TEST(test_a_server_that_is_down_never_makes_a_job_look_gone),
        TEST(test_a_cancel_goes_on_to_the_next_server_after_a_failure),
        TEST(test_a_job_sent_between_qselect_and_qstat_is_listed),
        TEST(test_children_are_deleted_on_their_own_server_and_arrays_whole),
        TEST(test_moab_says_why_a_job_waits),
        TEST(test_a_job_that_moab_blocks_is_in_nobodys_way),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
