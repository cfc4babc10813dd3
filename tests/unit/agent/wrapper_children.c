/* What the real wrapper.sh says of children, with scripts in place of the scheduler's commands. */
#include "attempt/gate.h"
#include "pbs_support.h"

/* Runs it as the job ID, with a script as COMMAND. That finds the job's folder in $WORK. */
static enum sent_jobs wrapper_says(const char *variable, const char *id, const char *command,
                                   const char *script)
{
    const char *path = temporary_folder(), *folder = path_real(arena, temporary_folder());
    const char *batch = text_format(arena,
                                    "folder=%s gate=%s submission=%s:n restarts=0 heartbeat=1 "
                                    "patience=0 pack=0 interactive=0\n"
                                    "variables=() command=(true)\nsource " TEST_DATA
                                    "/../../agent/wrapper/wrapper.sh",
                                    folder, path, id);
    struct process process = { TEXTS("bash", "-c", batch),
                               TEXTS(text_format(arena, "PATH=%s:/usr/bin:/bin", folder),
                                     text_format(arena, "WORK=%s/work", folder),
                                     text_format(arena, "%s=%s", variable, id),
                                     "HOME=/nonexistent") };
    struct process_result result;
    struct gate gate;

    assert_ok(gate_make(arena, path, err));
    put_file(folder, "work/file", "");
    put_file(folder, "built", "");
    put_file(folder, "permit", "");
    put_file(folder, command, text_format(arena, "#!/bin/sh\n%s\n", script));
    assert_int_equal(chmod(path_join(arena, folder, command), 0700), 0);
    assert_ok(process_run(arena, &process, 60 * SECOND_MS, &result, err));
    assert_ok(gate_read(arena, path, folder, &gate, err));
    assert_int_equal(gate.runs.items[0].exit_code, 0);
    return gate.runs.items[0].sent;
}

#define OWN "echo \"42|R|$WORK/|renamed\"; "

static void test_slurm_must_show_the_job_itself_and_no_other_from_its_folder(void **state)
{
    const struct {
        enum sent_jobs sent;
        const char *squeue;
    } cases[] = {
        { SENT_NONE, "echo 'Welcome | to Yen'; " OWN "echo \"43|R|${WORK}2/|a\"" },
        { SENT_NONE, OWN "echo \"43|PD|$WORK/|berth-" ATTEMPT_ID "\"" },
        { SENT_SOME, OWN "echo \"43|CD|$WORK/a|b/|c|d\"" },
        { SENT_UNKNOWN, "true" },
        { SENT_UNKNOWN, OWN "exit 1" },
    };

    for (EACH_CASE(c, cases))
        assert_int_equal(wrapper_says("SLURM_JOB_ID", "42", "squeue", c->squeue), c->sent);
}

static const char *printing(const char *text)
{
    return text_format(arena, "printf %%s %s", text_quote(arena, text));
}

static void test_pbs_is_asked_for_the_folders_of_newer_jobs(void **state)
{
    const char *pro = printing(replay(PRO, "qstat-tables", "qstat -u").out);
    const char *torque = printing(replay(TORQUE, "qstat-listing", "qstat -u").out);
    const char *elsewhere = printing(replay(PRO, "qstat-f-H-depend", "qstat -f").out);
    const char *wrapped = "printf '\\tPBS_O_WORKDIR=%s\\n\\tork/sub,A=b\\n' \"${WORK%ork}\"";
    const struct {
        enum sent_jobs sent;
        const char *id, *table, *long_form;
    } cases[] = {
        { SENT_NONE, "5.n060", pro, elsewhere },
        { SENT_SOME, "5.n060", pro, wrapped },
        { SENT_SOME, "5.rudens", torque, wrapped },
        { SENT_UNKNOWN, "5.n060", pro, "exit 153" },
        { SENT_UNKNOWN, "99.n060", pro, elsewhere },
        { SENT_UNKNOWN, "5.n060", "exit 255", elsewhere },
        { SENT_NONE, "5.s", "echo 4.s a q x; echo 5.s a q y; echo '6.s a q berth-012*'", "exit 1" },
        { SENT_SOME, "9999999.s", "echo 9999999.s a q x; echo '1[].s a q y'", wrapped },
    };

    for (EACH_CASE(c, cases))
        assert_int_equal(wrapper_says("PBS_JOBID", c->id, "qstat",
                                      text_format(arena, "case $1 in -u) %s;; *) %s;; esac",
                                                  c->table, c->long_form)),
                         c->sent);
}

static void test_the_record_of_an_older_wrapper_does_not_say(void **state)
{
    const char *folder = temporary_folder();

    put_file(folder, "end", "5000 0 2\n");
    struct gate_run end = gate_read_seat(arena, folder);

    assert_true(end.exit_code == 0 && end.end == END_WARNED);
    assert_int_equal(end.sent, SENT_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_slurm_must_show_the_job_itself_and_no_other_from_its_folder),
        TEST(test_pbs_is_asked_for_the_folders_of_newer_jobs),
        TEST(test_the_record_of_an_older_wrapper_does_not_say),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
