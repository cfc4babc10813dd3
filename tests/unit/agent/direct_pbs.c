#include "pbs_support.h"
#include "scheduler/pbs/direct.h"

static struct scheduler_records read_runs_on(const struct pbs_variant *variant, const char *nodes,
                                             const char *output, const char *ids)
{
    struct pbs_server server = server_from(arena, variant, (struct pbs_answers){ .nodes = nodes });
    struct scheduler_records runs = { 0 };

    pbs_read_direct(arena, &server, stanzas_of(arena, output, "Job Id: "), words(ids), &runs);
    return runs;
}

static struct scheduler_records read_runs(const struct pbs_variant *variant, const char *output,
                                          const char *ids)
{
    return read_runs_on(variant, NULL, output, ids);
}

/* Each as "ID STATE EXIT GPUS CPUS SECONDS NODES". */
static const char *summary(struct scheduler_records runs)
{
    struct texts lines = { 0 };

    FOR_EACH (run, runs)
        LIST_ADD(arena, lines,
                 text_format(arena, "%s %s %s %d %d %d %s", run->id, job_state_names[run->state],
                             run->exit_code == NONE ? "-" : format_integer(arena, run->exit_code),
                             (int)run->resources.gpus, (int)run->resources.cpus,
                             (int)run->elapsed_s, text_or(run->nodes, "-")));
    return texts_join(arena, lines, "; ");
}

static void test_the_recordings_give_each_job_and_task_that_has_run(void **state)
{
    const struct {
        const struct pbs_variant *variant;
        const char *name, *command, *ids, *runs;
    } cases[] = {
        { PRO, "qstat-f-R", "qstat -f", "1.n060", "1.n060 running - 1 1 3 n060" },
        { PRO, "qstat-f-R", "qstat -f", "2.n060 11.n060", "" },
        { PRO, "qstat-f-F-ok", "qstat -x -f", "2", "2.n060 succeeded 0 0 1 0 n060" },
        { PRO, "qstat-f-X", "qstat -f", "33[].n060", "33[1].n060 failed 3 3 1 0 n060" },
        { PRO, "qstat-f-t-array-finished", "qstat -x -t", "33[].n060",
          "33[2].n060 cancelled - 3 1 4 n060; 33[3].n060 cancelled - 3 1 3 n060" },
        { TORQUE, "qstat-R-with-usage", "qstat -f", "5.rudens", "5.rudens running - 2 2 30 wn60" },
        { TORQUE, "qstat-C-ok", "qstat -f", "0.rudens", "0.rudens succeeded 0 0 1 0 wn59" },
        { TORQUE, "qstat-Q", "qstat -f", "0 1 2 3 4 5 6 7 8 9 10 11 12", "" },
    };

    for (EACH_CASE(c, cases))
        assert_text(
            summary(read_runs(c->variant, replay(c->variant, c->name, c->command).out, c->ids)),
            c->runs);
    assert_int_equal(
        read_runs(TORQUE, replay(TORQUE, "qstat-array-finished", "qstat -t -f").out, "1[0].rudens")
            .count,
        4);
}

static void test_the_account_the_folder_and_the_times_are_read(void **state)
{
    set_time_zone("EET-2");
    const struct scheduler_record *pro =
        read_runs(PRO, replay(PRO, "qstat-f-R", "qstat -f").out, "1").items;
    const struct scheduler_record *torque =
        read_runs(TORQUE, replay(TORQUE, "qstat-C-ok", "qstat -f").out, "0").items;

    assert_text(pro->account, "deeplearning");
    assert_text(pro->folder, "/home/pbsuser/jobs");
    assert_int_equal(pro->resources.mem_mib, 32 * 1024);
    assert_true(pro->started_at && !pro->ended_at);
    assert_null(torque->account);
    assert_text(torque->folder, "/home/tqueuser/jobs");
    assert_int_equal(torque->ended_at, 1798174504 * SECOND_MS); /* as its XML has it */
}

#define JOB(rest) "Job Id: 7.s\n Job_Name = j\n ctime = Fri Dec 25 04:51:05 2026\n" rest

static void test_a_rerun_is_another_run_of_the_same_job(void **state)
{
    const struct scheduler_record *waits =
        read_runs(PRO, JOB(" job_state = Q\n run_count = 1\n"), "7").items;
    const struct scheduler_record *again =
        read_runs(PRO, JOB(" job_state = R\n run_count = 2\n"), "7").items;

    assert_true(waits->number == 0 && waits->state == JOB_QUEUED);
    assert_true(again->number == 1 && again->restarted);
}

static void test_berths_own_run_is_reported_once_it_has_its_final_record(void **state)
{
    const struct {
        const struct pbs_variant *variant;
        const char *name, *command, *id, *runs;
    } cases[] = {
        { PRO, "qstat-f-R", "qstat -f", "1", "" },
        { PRO, "qstat-f-F-deleted-running", "qstat -x", "1", "1.n060 cancelled - 1 1 27 n060" },
        { TORQUE, "qstat-R-with-usage", "qstat -f", "5", "" },
        { TORQUE, "qstat-C-ok", "qstat -f", "0", "0.rudens succeeded 0 0 1 0 wn59" },
    };

    for (EACH_CASE(c, cases)) {
        struct bytes output = bytes_of(replay(c->variant, c->name, c->command).out);

        assert_true(
            bytes_replace(arena, &output, "Job_Name = ", "Job_Name = x.berth-" ATTEMPT_ID "-"));
        struct scheduler_records runs = read_runs(c->variant, output.data, c->id);

        assert_text(summary(runs), c->runs);
        FOR_EACH (run, runs)
            assert_true(text_equal(run->attempt_id, ATTEMPT_ID) && run->is_recorded
                        && run->counts_gpus);
    }
    assert_false(read_runs(PRO, replay(PRO, "qstat-f-R", "qstat -f").out, "1").items->is_recorded);
}

#define VNODE(name)                                                                                \
    name "\n resources_available.host = g\n resources_available.ncpus = 8\n"                       \
         " resources_available.ngpus = 2\n resources_available.mem = 4gb\n"
#define ON_G " exec_host = g/0\n Resource_List.ngpus = 1\n Resource_List.ncpus = 1\n"

static void test_a_run_holds_what_it_was_given_and_not_what_it_asked_for(void **state)
{
    const struct {
        const struct pbs_variant *variant;
        const char *record;
        int64_t gpus, cpus, mem_mib;
    } cases[] = {
        { PRO, ON_G " exec_vnode = (g[0]:ncpus=2:ngpus=2+g[1]:ngpus=1:mem=1048576kb)", 3, 2, 1024 },
        { PRO, ON_G " exec_vnode = (g[0]:ncpus=1)\n Resource_List.place = free", 1, 1, 0 },
        { PRO, ON_G " exec_vnode = (g[0]:ncpus=1)+(g[0]:ncpus=1)\n Resource_List.place = pack:excl",
          2, 8, 4096 },
        { PRO, ON_G " exec_vnode = (g[1]:ncpus=1)\n Resource_List.place = exclhost", 4, 16, 8192 },
        { PRO, ON_G " exec_vnode = (gone:ncpus=1)\n Resource_List.place = excl", 1, 1, 0 },
        { TORQUE, " exec_host = wn59/0-3,6\n exec_gpus = wn59-gpu/0-1+wn59-gpu/3", 3, 5, 0 },
        { TORQUE, " exec_host = wn59/0\n node_exclusive = True", 4, 32, 2048 },
        { TORQUE, " exec_host = wn59/0\n Resource_List.naccesspolicy = SINGLEJOB", 4, 32, 2048 },
    };
    const char *nodes =
        VNODE("g[0]") VNODE("g[1]") "wn59\n np = 32\n gpus = 4\n status = physmem=2gb\n";

    for (EACH_CASE(c, cases)) {
        const char *job = text_format(arena, JOB(" job_state = R\n%s\n"), c->record);
        struct resources held = read_runs_on(c->variant, nodes, job, "7").items->resources;

        assert_int_equal(held.nodes, 1);
        assert_int_equal(held.gpus, c->gpus);
        assert_int_equal(held.cpus, c->cpus);
        assert_int_equal(held.mem_mib, c->mem_mib);
    }
}

static void test_the_recorded_jobs_on_vnodes_hold_a_chunk_a_vnode_and_a_host(void **state)
{
    assert_text(summary(read_runs_on(PRO, replay(PRO, "vnodes", "pbsnodes").out,
                                     replay(PRO, "vnodes", "qstat -x").out, "0 1 2")),
                "0.n060 succeeded 0 4 1 4 n060; 1.n060 succeeded 0 2 8 3 n060; "
                "2.n060 succeeded 0 4 16 3 n060");
}

static void test_a_job_that_is_listed_twice_is_not_believed(void **state)
{
    assert_int_equal(read_runs(PRO, JOB(" job_state = R\n") JOB(" job_state = F\n"), "7").count, 0);
}

static void test_nodes_tell_their_models(void **state)
{
    const char *nodes = replay(TORQUE, "pbsnodes-partly-used", "pbsnodes").out;
    struct pbs_server server = server_from(arena, TORQUE, (struct pbs_answers){ .nodes = nodes });
    struct node_infos hosts = { 0 };

    pbs_read_node_infos(arena, &server, &hosts);
    assert_int_equal(hosts.count, 4);
    FOR_EACH (host, hosts)
        assert_text(host->gpu_model, text_equal(host->name, "wn01")   ? "k40"
                                     : text_equal(host->name, "wn44") ? "a100"
                                                                      : "v100");
}

static void test_the_recordings_give_each_job_that_could_be_a_child(void **state)
{
    const struct {
        const struct pbs_variant *variant;
        const char *name, *command, *ids, *jobs;
    } cases[] = {
        { PRO, "qstat-f-H-depend", "qstat -f", "8", "8.n060 queued" },
        { PRO, "qstat-f-F-dependency-failed", "qstat -x", "8", "8.n060 cancelled unneeded" },
        { PRO, "qstat-f-Q-can-never-run", "qstat -f", "7", "7.n060 queued hopeless" },
        { PRO, "qstat-f-B", "qstat -f", "33[]", "33[].n060 running range" },
        { PRO, "qstat-f-t-array", "qstat", "33[]",
          "33[0].n060 succeeded; 33[1].n060 failed; 33[2].n060 running; 33[3].n060 running; "
          "33[4].n060 queued" },
        { TORQUE, "qstat-array-running", "qstat -f", "1[]", "1[].rudens running range" },
        { TORQUE, "qstat-C-deleted-queued", "qstat -f", "9", "9.rudens cancelled" },
    };

    for (EACH_CASE(c, cases)) {
        struct direct_jobs jobs =
            read_runs(c->variant, replay(c->variant, c->name, c->command).out, c->ids).jobs;
        struct texts lines = { 0 };

        FOR_EACH (job, jobs) {
            assert_text(job->folder,
                        c->variant == PRO ? "/home/pbsuser/jobs" : "/home/tqueuser/jobs");
            LIST_ADD(arena, lines,
                     text_format(arena, "%s %s%s%s", job->id, job_state_names[job->state],
                                 job->is_range ? " range" : "",
                                 TEXTS("", " unneeded", " hopeless").items[job->obstacle]));
        }
        assert_text(texts_join(arena, lines, "; "), c->jobs);
    }
}

static void test_only_torque_drops_a_job_that_waits_for_another(void **state)
{
    const char *held = "Job Id: 142.rudens\n    job_state = H\n    depend = afterok:141.rudens\n";

    assert_true(read_runs(TORQUE, held, "142").jobs.items[0].may_be_dropped);
    assert_false(read_runs(PRO, held, "142").jobs.items[0].may_be_dropped);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_the_recordings_give_each_job_that_could_be_a_child),
        TEST(test_only_torque_drops_a_job_that_waits_for_another),
        TEST(test_the_recordings_give_each_job_and_task_that_has_run),
        TEST(test_the_account_the_folder_and_the_times_are_read),
        TEST(test_a_rerun_is_another_run_of_the_same_job),
        TEST(test_berths_own_run_is_reported_once_it_has_its_final_record),
        TEST(test_a_run_holds_what_it_was_given_and_not_what_it_asked_for),
        TEST(test_the_recorded_jobs_on_vnodes_hold_a_chunk_a_vnode_and_a_host),
        TEST(test_a_job_that_is_listed_twice_is_not_believed),
        TEST(test_nodes_tell_their_models),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
