#include "profile/read.h"
#include "scheduler/direct.h"
#include "scheduler/slurm/direct.h"
#include "support.h"

#define SUBMITTED "2026-12-25T04:53:31"
#define TIMES SUBMITTED "|2026-12-25T04:53:32|2026-12-25T05:53:32|"

/* The tests write '|' for the separator, and '!' for a '|' within a field. */
static const char *parted(const char *rows)
{
    const char *text = texts_join(arena, text_split(arena, rows, '|'), SEPARATOR);

    return texts_join(arena, text_split(arena, text, '!'), "|");
}

static struct scheduler_records recorded_runs(const char *rows)
{
    struct scheduler_records runs = { 0 };

    slurm_read_recorded_runs(arena, parted(rows), &runs);
    return runs;
}

/* REQUEST is RestartCnt, the three requests for GPUs, and NumTasks. */
static struct scheduler_records queued_runs(const char *request, const char *job_state,
                                            const char *nodes)
{
    struct scheduler_records runs = { 0 };
    const char *row = text_format(arena,
                                  "7!X!0:03!0!0!gpu!cpu=4!wrap!None|%s|5_1|%s|0|" TIMES
                                  "0:03|2:00:00|(null)|gpu|%s|cpu=4,mem=16G,node=2||/tmp|wrap\n",
                                  request, job_state, nodes);

    slurm_read_queued_runs(arena, parted(row), &runs);
    return runs;
}

static struct scheduler_records replayed(const char *name, const char *command)
{
    return recorded_runs(
        recast(recorded(name, command).out, "$0|$1|$2|$4|$5|$6|0:$7|10:00|lab|p|$8|$9||/w|job"));
}

static void test_a_record_is_read_whole_and_in_utc(void **state)
{
    set_time_zone("EET-2");
    struct scheduler_records runs = recorded_runs(
        "Welcome | to the cluster\n14_2|FAILED|3:0|" TIMES "1-01:00:00|2-00:00:00|abc@v100|gpu|"
        "n[1-2]|cpu=20,gres/gpu:tesla_v100=4,gres/"
        "gpu=4,mem=62.50G,node=2||/w/a!b|tr!ain\x1b\xff\n");
    const struct scheduler_record *run = runs.items;

    assert_int_equal(runs.count, 1);
    assert_text(record_write(arena, &resources_schema, &run->resources),
                record_write(arena, &resources_schema,
                             &(struct resources){ 2, 0, 20, 4, 64000, 2 * DAY_S }));
    assert_text(clock_format(arena, run->submitted_at), SUBMITTED "Z");
    assert_int_equal(run->ended_at - run->started_at, HOUR_MS);
    assert_int_equal(run->elapsed_s, 25 * 3600);
    assert_text(texts_join(arena,
                           TEXTS(run->id, run->account, run->gpu_model, run->folder, run->name,
                                 run->reason),
                           " "),
                "14_2 abc@v100 v100 /w/a|b tr|ain?? exit status 3");
}

static void test_each_run_of_a_requeued_job_has_its_own_record(void **state)
{
    struct scheduler_records runs = replayed("sacct-requeued.txt", "sacct -P -X -D");

    assert_int_equal(runs.count, 1); /* the second has not ended */
    assert_true(runs.items[0].interrupted);
    assert_int_equal(runs.items[0].state, JOB_QUEUED);
    assert_int_equal(runs.items[0].elapsed_s, 2);
}

static void test_a_job_that_was_cancelled_in_the_queue_never_started(void **state)
{
    struct scheduler_records runs = replayed("sacct-cancelled.txt", "sacct -P -X -j");

    assert_int_equal(runs.count, 3);
    FOR_EACH (run, runs) {
        assert_int_equal(run->state, JOB_CANCELLED);
        assert_int_equal(run->exit_code, NONE);
        assert_int_equal(run->started_at == 0, text_equal(run->id, "25"));
    }
}

static void test_what_is_not_a_direct_run_that_has_ended_is_left_out(void **state)
{
    const char *const rows[] = {
        "14_[2-5%2]|CANCELLED by 0|0:0|" TIMES "0:00|2:00|lab|p|None assigned|||/w|array",
        "9|RUNNING|0:0|" SUBMITTED "|" SUBMITTED
        "|Unknown|99-00:00:00|2:00|lab|p|n|cpu=1||/w|runaway",
        "9|COMPLETED|0:0|" TIMES "1:00|2:00|lab|p|n|cpu=1,gres/g",
    };

    for (EACH_CASE(row, rows))
        assert_int_equal(recorded_runs(*row).count, 0);
    assert_int_equal(
        recorded_runs("9|FAILED|0:0|" TIMES "1:00|2:00|lab|p|n|cpu=1||/w\nx|berth-notes").count, 1);
}

static void test_a_run_of_berths_own_has_its_attempt_id_and_slurms_bill(void **state)
{
    struct scheduler_records runs = recorded_runs(
        "9|COMPLETED|0:0|" TIMES "0:14|2:00|lab|p|n|billing=64,cpu=24,gres/gpu=4|high|"
        "/w|lab_berth-0123456789abcdef-train");

    assert_int_equal(runs.jobs.count, 0);
    assert_text(runs.items->attempt_id, "0123456789abcdef");
    assert_text(runs.items->qos, "high");
    assert_int_equal(runs.items->billing, 64);
    assert_true(runs.items->is_recorded && runs.items->counts_gpus && runs.items->has_billing);
}

static void test_without_accounting_the_gpus_are_those_asked_for(void **state)
{
    const struct {
        const char *request;
        int64_t gpus;
    } cases[] = {
        { "0|gres:gpu:a40:2|N/A|N/A|2", 4 }, { "0|gpu|N/A|N/A|2", 2 },
        { "0|N/A|gres/gpu:3|N/A|2", 3 },     { "0|N/A|N/A|gres/gpu=2|3", 6 },
        { "0|gres/gpu:a40|N/A|N/A|2", 2 },   { "0|gres:shard:2|N/A|N/A|2", 0 },
    };

    for (EACH_CASE(c, cases)) {
        const struct scheduler_record *run = queued_runs(c->request, "RUNNING", "n[1-2]").items;

        assert_int_equal(run->resources.gpus, c->gpus);
        assert_int_equal(run->ended_at, 0);
        assert_null(run->account);
    }
}

static void test_a_job_that_waits_is_reported_only_after_a_requeue(void **state)
{
    assert_int_equal(queued_runs("0|gpu|N/A|N/A|1", "PENDING", "").count, 0);
    const struct scheduler_record *run = queued_runs("1|gpu|N/A|N/A|1", "PENDING", "").items;

    assert_true(run->restarted && run->state == JOB_QUEUED && !run->started_at);
}

static struct scheduler_record completed(const char *partition, const char *nodes,
                                         const char *folder)
{
    struct scheduler_record run = { .partition = partition,
                                    .nodes = nodes,
                                    .folder = folder,
                                    .resources = { .gpus = 1, .cpus = 20 } };
    struct profile profile;

    assert_ok(profile_read(
        arena,
        "scheduler: slurm\nwork_dir: /w\n"
        "folders: {/lab/ada/: ada, /lab: head, /lab/ada/lent: grace}\n"
        "offers:\n a: {partition: mixed, gpu: a100}\n b: {partition: mixed, gpu: k80}\n"
        " c: {partition: plain, gpu: h100, options: [--hint=nomultithread]}\n",
        &profile, err));
    direct_complete(arena, &profile,
                    slurm_read_node_infos(
                        arena,
                        "r7i3n1|2|gpu:4,prof,v100-32g,mixed\ng01|2|gpu:a40:4(S:0-1),(null),mixed\n"
                        "g02|1|gpu:2,(null),gpuk80\ng03|2|gpu:2,(null),plain\n"),
                    &run);
    return run;
}

static void test_the_model_is_the_nodes_or_else_the_partitions_only_one(void **state)
{
    const struct {
        const char *partition, *nodes, *model;
        int64_t cpus;
    } cases[] = {
        { "mixed", "r7i[3-5]n[1,4],g01", "v100", 20 },
        { "mixed", "g[01-02]", "a40", 20 },
        { "gpuk80", "g02", "k80", 20 },
        { "plain", "g03", "h100", 10 },
        { "mixed", "gone[", NULL, 20 },
    };

    for (EACH_CASE(c, cases)) {
        assert_text(completed(c->partition, c->nodes, NULL).gpu_model, c->model);
        assert_int_equal(completed(c->partition, c->nodes, NULL).resources.cpus, c->cpus);
    }
}

static void test_the_deepest_folder_names_the_member(void **state)
{
    const char *const cases[][2] = {
        { "/lab/ada", "ada" },   { "/lab/ada/x/y", "ada" }, { "/lab/ada/lent/x", "grace" },
        { "/lab/adam", "head" }, { "/labs", NULL },         { NULL, NULL },
    };

    for (EACH_CASE(c, cases))
        assert_text(completed("p", "n", (*c)[0]).member, (*c)[1]);
}

static void test_a_job_is_noted_before_it_starts_with_what_keeps_it_from_starting(void **state)
{
    const struct {
        const char *id, *job_state, *reason;
        enum job_state expected;
        enum start_obstacle obstacle;
        bool is_range;
    } cases[] = {
        { "5", "PENDING", "Dependency", JOB_QUEUED },
        { "5", "PENDING", "DependencyNeverSatisfied", JOB_QUEUED, OBSTACLE_DEPENDENCY },
        { "5", "CANCELLED", "DependencyNeverSatisfied", JOB_CANCELLED, OBSTACLE_DEPENDENCY },
        { "5", "PENDING", "PartitionTimeLimit", JOB_QUEUED, OBSTACLE_REQUEST },
        { "5", "PENDING", "launch failed requeued held", JOB_QUEUED, OBSTACLE_REQUEST },
        { "5", "RUNNING", "PartitionTimeLimit", JOB_RUNNING },
        { "5_[2-5%2]", "PENDING", "JobArrayTaskLimit", JOB_QUEUED, .is_range = true },
        { "5_[1,4,7,10,13,16,19,22,25,28,3", "PENDING", "None", JOB_QUEUED, .is_range = true },
    };

    for (EACH_CASE(c, cases)) {
        struct scheduler_records runs = { 0 };
        const char *row = text_format(arena,
                                      "5!X!0:00!0!0!gpu!!PerJob!%s|0||||1|%s|%s|0|" TIMES
                                      "0:00|2:00:00|(null)|gpu||||/w/a!b|PerJob\n",
                                      c->reason, c->id, c->job_state);

        slurm_read_queued_runs(arena, parted(row), &runs);
        const struct direct_job *job = runs.jobs.items;

        assert_int_equal(runs.jobs.count, 1);
        assert_text(job->id, c->id);
        assert_text(job->folder, "/w/a|b");
        assert_int_equal(job->state, c->expected);
        assert_int_equal(job->obstacle, c->obstacle);
        assert_int_equal(job->is_range, c->is_range);
    }
}

static void test_each_task_that_waits_for_its_first_start_is_counted(void **state)
{
    const struct {
        const char *id, *job_state;
        int restarts, queued;
    } cases[] = {
        { "5", "PENDING", 0, 1 },          { "5", "PENDING", 1, 0 },
        { "5", "RUNNING", 0, 0 },          { "5_3", "PENDING", 0, 1 },
        { "5_[2-5%2]", "PENDING", 0, 4 },  { "5_[1-9:2,20]", "PENDING", 0, 6 },
        { "5_[1,4,10-", "PENDING", 0, 2 },
    };

    for (EACH_CASE(c, cases)) {
        struct scheduler_records runs = { 0 };
        const char *row = text_format(arena,
                                      "5!X!0:00!0!0!gpu!!job!None|%d||||1|%s|%s|0|" TIMES
                                      "0:00|2:00:00|(null)|gpu||||/w|job\n",
                                      c->restarts, c->id, c->job_state);

        slurm_read_queued_runs(arena, parted(row), &runs);
        assert_int_equal(direct_count_queued(&runs), c->queued);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_job_is_noted_before_it_starts_with_what_keeps_it_from_starting),
        TEST(test_each_task_that_waits_for_its_first_start_is_counted),
        TEST(test_a_record_is_read_whole_and_in_utc),
        TEST(test_each_run_of_a_requeued_job_has_its_own_record),
        TEST(test_a_job_that_was_cancelled_in_the_queue_never_started),
        TEST(test_what_is_not_a_direct_run_that_has_ended_is_left_out),
        TEST(test_a_run_of_berths_own_has_its_attempt_id_and_slurms_bill),
        TEST(test_without_accounting_the_gpus_are_those_asked_for),
        TEST(test_a_job_that_waits_is_reported_only_after_a_requeue),
        TEST(test_the_model_is_the_nodes_or_else_the_partitions_only_one),
        TEST(test_the_deepest_folder_names_the_member),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
