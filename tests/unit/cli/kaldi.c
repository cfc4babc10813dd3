#include "kaldi/task.h"

#include "support.h"

#define ESPNET                                                                                     \
    "command sbatch --export=PATH\n"                                                               \
    "option name=* --job-name $0\n"                                                                \
    "option mem=* --mem-per-cpu $0\n"                                                              \
    "option num_threads=* --cpus-per-task $0\n"                                                    \
    "option num_nodes=* --nodes $0\n"                                                              \
    "default gpu=0\n"                                                                              \
    "option gpu=0 -p cpu\n"                                                                        \
    "option gpu=* -p gpu --gres=gpu:$0 -c $0  # a CPU for each\n"                                  \
    "default gpu_limit=200\n"                                                                      \
    "option gpu_limit=*\n"

#define MARCC                                                                                      \
    "command sbatch --export=PATH,LD_LIBRARY_PATH\n"                                               \
    "option mem=* --mem-per-cpu $0\n"                                                              \
    "option num_threads=* --cpus-per-task $0\n"                                                    \
    "option ntasks-per-node=*\n"                                                                   \
    "option mail-type=end\n"                                                                       \
    "option gpu=* -p gpu --gres=gpu:$0 --time 24:0:0\n"

#define GRID                                                                                       \
    "command qsub -v PATH -cwd -S /bin/bash -j y -l arch=*64*\n"                                   \
    "option mem=* -l mem_free=$0,ram_free=$0\n"                                                    \
    "option num_threads=* -pe smp $0\n"                                                            \
    "option num_nodes=* -pe mpi $0\n"                                                              \
    "option time=* -l h_rt=$0\n"                                                                   \
    "option max_jobs_run=* -tc $0\n"                                                               \
    "default gpu=0\n"                                                                              \
    "option gpu=0 -q all.q\n"                                                                      \
    "option gpu=* -l gpu=$0 -q '*.q' -l 'hostname=!g01*&!g02*'\n"

#define PBS                                                                                        \
    "command qsub -V -S /bin/bash\n"                                                               \
    "option mem=* -l mem=$0\n"                                                                     \
    "option gpu=* -l ngpus=$0\n"                                                                   \
    "option num_threads=* -l ncpus=$0\n"

static struct kaldi_call call;
static struct kaldi_submission submission;
static struct kaldi_request asked;

/* With a NULL CONFIG, the built-in config is used. */
static int read_as(enum launcher launcher, const char *config, const char *line)
{
    struct kaldi_config loaded = { "my.conf", config };

    if (kaldi_call_read(arena, launcher, words(line), &call, err) < 0
        || (!config && kaldi_config_load(arena, &call, &loaded, err) < 0)
        || kaldi_config_apply(arena, &loaded, &call, &submission, err) < 0)
        return -1;
    return kaldi_request_read(arena, &submission, &asked, err);
}

static int read_options(const char *config, const char *options)
{
    return read_as(LAUNCHER_BERTH, config, text_format(arena, "%s a.JOB.log true", options));
}

static void test_options_stand_on_both_sides_of_the_range(void **state)
{
    assert_ok(kaldi_call_read(arena, LAUNCHER_BERTH,
                              words("--num-threads 2 -V LMWT=7:17 -pe smp 5 --num_threads 3 "
                                    "log/LMWT/s.LMWT.log score --x=LMWT -y"),
                              &call, err));
    assert_int_equal(call.options.count, 1);
    assert_text(kaldi_option_named(call.options, "num_threads")->value, "3");
    assert_text(texts_join(arena, call.passed, " "), "-V -pe smp 5");
    assert_int_equal(call.threads, 5);
    assert_int_equal(kaldi_task_count(&call), 11);
    assert_text(kaldi_log_of(arena, &call, "9"), "log/9/s.9.log");
    assert_text(call.command, "score --x=LMWT -y ");
}

static void test_only_a_word_with_whitespace_is_quoted(void **state)
{
    assert_ok(kaldi_call_read(arena, LAUNCHER_BERTH,
                              TEXTS("log", "a|b", "", "ark:cat $x|", "say \"hi\"", "it's"), &call,
                              err));
    assert_text(call.command, "a|b \"\" \"ark:cat $x|\" 'say \"hi\"' it's ");
}

static void test_a_config_asks_for_what_its_scheduler_would_give(void **state)
{
    const struct {
        const char *config, *options, *asks, *queue;
    } cases[] = {
        { NULL, "", "no GPU, 1 CPU", "shared" },
        { NULL, "--mem 2G --num-threads 4", "no GPU, 4 CPUs, 8G of memory", "shared" },
        { NULL, "--mem 0 --gpu 2", "2 GPUs, 1 CPU, 4h", "gpu" },
        { NULL, "--time 9:00:00 --gpu 1", "1 GPU, 1 CPU, 9h", "gpu" },
        { NULL, "--gpu-mem 24G", "1 GPU with 24G, 1 CPU, 4h", "gpu" },
        { NULL, "--gpu 0 --gpu-mem 24G", "no GPU, 1 CPU", "shared" },
        { NULL, "--gpu 0 --gpu-mem 24G --gpu 2", "2 GPUs with 24G, 1 CPU, 4h", "gpu" },
        { NULL, "-q all.q -l ram_free=2.5G,gpu=1 -pe smp 3", "1 GPU, 3 CPUs, 2.5G of memory",
          "all.q" },
        { ESPNET, "--gpu 2", "2 GPUs, 2 CPUs", "gpu" },
        { ESPNET, "--num-threads 8 --gpu 2 --num-nodes 2", "4 GPUs, 2 nodes, 16 CPUs", "gpu" },
        { ESPNET, "--gpu-limit 3 --name a", "no GPU", "cpu" },
        { MARCC, "--mem 3G --gpu 1 --num_threads 6", "1 GPU, 6 CPUs, 18G of memory, 1d", "gpu" },
        { MARCC, "--gpu 0 --mem 0", "no GPU, 1d", "gpu" },
        { MARCC, "", "no GPU", NULL },
        { GRID, "--mem 4G --num-threads 2", "no GPU, 2 CPUs, 4G of memory", "all.q" },
        { GRID, "--gpu 1 --time 7200 --mem 2097152", "1 GPU, 2M of memory, 2h", "*.q" },
        { GRID, "--gpu 2 --num-nodes 2 --time 1:30:00", "4 GPUs, 2 nodes, 1h30m", "*.q" },
        { GRID, "-pe smp 4 -l h_vmem=1G -p -5", "no GPU, 4 CPUs, 4G of memory", "all.q" },
        { PBS, "--gpu 2 --num-threads 4 --mem 8G", "2 GPUs, 4 CPUs, 8G of memory", NULL },
        { PBS, "--mem 8G", "no GPU, 8G of memory", NULL },
        { "command env A=1 /opt/sbatch\noption gpu=* -G$0 -c $((6*$0))", "--gpu 2",
          "2 GPUs, 12 CPUs", NULL },
        { "command sbatch\noption gpu_mem=* -C gpu$0", "--gpu-mem 32", "no GPU", NULL },
        { "  command \t sbatch\n \n\toption  a=1   -c 2\ndefault a=1", "", "no GPU, 2 CPUs", NULL },
    };

    for (EACH_CASE(c, cases)) {
        assert_ok(read_options(c->config, c->options));
        assert_text(resources_describe(arena, &asked.header.resources), c->asks);
        assert_text(asked.header.site.queue, c->queue);
        assert_int_equal(call.warnings.count, 0);
    }
}

static void test_an_exact_rule_beats_the_general_one_in_either_order(void **state)
{
    const char *cases[] = { "command sbatch\noption a=1 -c 7\noption a=* -c $0",
                            "command qsub\ncommand sbatch\noption a=* -c $0\noption a=1 -c 7" };

    for (EACH_CASE(config, cases)) {
        assert_ok(read_options(*config, "--a 1"));
        assert_text(submission.line, "sbatch -c 7");
        assert_ok(read_options(*config, "--a 01"));
        assert_text(submission.line, "sbatch -c 01");
    }
}

static void test_mistakes_are_fatal_in_the_way_that_they_are_for_kaldi(void **state)
{
    const struct {
        const char *config, *options;
        enum error_kind kind;
        const char *says;
    } cases[] = {
        { NULL, "--colour red", ERROR_USAGE, "option colour not described in default config file" },
        { NULL, "--mem=2G x", ERROR_USAGE, "two words" },
        { NULL, "JOB=3:2", ERROR_USAGE, "invalid job range JOB=3:2" },
        { NULL, "JOB=0:2", ERROR_USAGE, "strictly positive" },
        { NULL, "JOB=1:99999999999999999999", ERROR_USAGE, "at most" },
        { NULL, "N=1:2", ERROR_INVALID, "just one log file (a.JOB.log)" },
        { NULL, "--mem", ERROR_INVALID, "Usage:" },
        { NULL, "--mem lots", ERROR_INVALID, "--mem-per-cpu: 'lots' is not a size" },
        { NULL, "--gpu-mem lots", ERROR_INVALID, "--gpu-mem: 'lots' is not a size" },
        { NULL, "--max-jobs-run few", ERROR_INVALID, "--max-jobs-run: " },
        { NULL, "--config /nonexistent", ERROR_NOT_FOUND, "Could not open config file" },
        { NULL, "-pe smp many", ERROR_INVALID, "-pe: " },
        { NULL, "--time $(reboot)", ERROR_INVALID, "runs no shell" },
        { MARCC, "--mail-type end", ERROR_USAGE, "option mail_type not described in my.conf" },
        { MARCC, "--time 1:00:00", ERROR_USAGE, "option time not described" },
        { "command sbatch\noption a=1", "--a 2", ERROR_USAGE, "value '2' not allowed" },
        { "command sbatch\ndefault a=1", "", ERROR_USAGE, "option a not described" },
        { "option a=1", "", ERROR_INVALID, "does not contain the line \"command .*\"" },
        { "command sbatch\nopton a=1", "", ERROR_INVALID, "unable to parse line 'opton a=1'" },
        { "command sbatch\noption a", "", ERROR_INVALID, "unable to parse line" },
        { "command bsub", "", ERROR_INVALID, "must be sbatch or qsub" },
        { "command sbatch -p 'a", "", ERROR_INVALID, "closed quotes" },
        { "command sbatch -Z", "", ERROR_INVALID, "no option -Z\n    sbatch -Z" },
    };

    for (EACH_CASE(c, cases)) {
        assert_int_equal(read_options(c->config, c->options), -1);
        assert_contains(err->text, c->says);
        assert_int_equal(err->kind, c->kind);
    }
}

static void test_queue_pl_is_stricter_about_rules_than_slurm_pl(void **state)
{
    const char *bare = "command qsub\noption a=*", *constant = "command qsub\noption a=* -cwd";

    assert_ok(read_as(LAUNCHER_SLURM, bare, "--a 1 log true"));
    assert_int_equal(read_as(LAUNCHER_QUEUE, bare, "--a 1 log true"), -1);
    assert_ok(read_as(LAUNCHER_SLURM, constant, "log true"));
    assert_contains(call.warnings.items[0], "does not use $0");
    assert_int_equal(read_as(LAUNCHER_QUEUE, constant, "log true"), -1);
    assert_int_equal(read_as(LAUNCHER_QUEUE, NULL, "--time 1:00:00 log true"), -1);
    assert_ok(read_as(LAUNCHER_QUEUE, NULL, "--mem 2G --num-threads 4 --gpu 1 log true"));
    assert_text(resources_describe(arena, &asked.header.resources), "1 GPU, 4 CPUs, 2G of memory");
}

static void test_the_limit_on_tasks_needs_no_rule(void **state)
{
    assert_ok(read_options(MARCC, "--max-jobs-run 3 JOB=1:9"));
    assert_int_equal(asked.max_running, 3);
    assert_ok(read_options(GRID, "-tc 4 JOB=1:9"));
    assert_int_equal(asked.max_running, 4);
    assert_ok(read_options(NULL, "--max-jobs-run 3"));
    assert_contains(call.warnings.items[0], "Ignoring max_jobs_run");
}

static void test_options_that_a_spec_lacks_are_kept_for_the_scheduler(void **state)
{
    assert_ok(read_options("command sbatch --exclude=n[1-2] -G1 -C v100 --wait --nice=5 -L 'a b'",
                           "-x n3 -l arch=x"));
    assert_text(texts_join(arena, asked.extras, " "), "--nice=5 --licenses=\"a b\" --exclude=n3");
}

static struct task task_of(const char *config, const char *line)
{
    struct texts environment = words("PATH=/k LD_LIBRARY_PATH=/l KEY=s3cret SLURM_JOB_ID=1 f%%=x");

    assert_ok(read_as(LAUNCHER_BERTH, config, line));
    return task_write(arena, &call, &asked, environment, 42);
}

static void test_the_variables_that_the_config_names_travel_apart_from_the_script(void **state)
{
    const struct {
        const char *config, *variables;
    } cases[] = {
        { NULL, "" },
        { GRID, "" },
        { MARCC, "export LD_LIBRARY_PATH=/l\n" },
        { "command sbatch --export ALL --export PATH,KEY", "export KEY=s3cret\n" },
        { "command sbatch", "export LD_LIBRARY_PATH=/l\nexport KEY=s3cret\n" },
        { PBS, "export LD_LIBRARY_PATH=/l\nexport KEY=s3cret\n" },
    };

    for (EACH_CASE(c, cases)) {
        struct task task = task_of(c->config, "a.log true");

        assert_text(task.variables, c->variables);
        assert_text(task.files.variables, *c->variables ? "./q/env.42" : NULL);
        assert_contains(task.script, "export PATH=/k\n");
        assert_null(strstr(task.script, "s3cret"));
    }
}

static void test_work_files_go_where_kaldi_puts_them(void **state)
{
    const struct {
        const char *line, *script, *queue_log;
    } cases[] = {
        { "JOB=1:2 exp/log/a.JOB.log x", "exp/q/a.sh", "exp/q/a.log" },
        { "log/a.log x", "log/q/a.sh", "log/q/a.log" },
        { "/e/LOG/a x", "/e/q/a.sh", "/e/q/a" },
        { "JOB=1:2 exp/JOB/a.1.output x", "exp/q/a.1.output.sh", "exp/q/a.1.output" },
        { "JOB=1:2 exp/JOB x", "exp/q/.sh", "exp/q/queue.log" },
    };

    for (EACH_CASE(c, cases)) {
        struct task task = task_of(NULL, c->line);

        assert_text(task.files.script, c->script);
        assert_text(task.files.queue_log, c->queue_log);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_options_stand_on_both_sides_of_the_range),
        TEST(test_only_a_word_with_whitespace_is_quoted),
        TEST(test_a_config_asks_for_what_its_scheduler_would_give),
        TEST(test_an_exact_rule_beats_the_general_one_in_either_order),
        TEST(test_mistakes_are_fatal_in_the_way_that_they_are_for_kaldi),
        TEST(test_queue_pl_is_stricter_about_rules_than_slurm_pl),
        TEST(test_the_limit_on_tasks_needs_no_rule),
        TEST(test_options_that_a_spec_lacks_are_kept_for_the_scheduler),
        TEST(test_the_variables_that_the_config_names_travel_apart_from_the_script),
        TEST(test_work_files_go_where_kaldi_puts_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
