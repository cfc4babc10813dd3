#include "script/header.h"

#include "support.h"

static const struct resources no_overrides = { .gpus = NONE };

static struct header header_of(const char *script)
{
    struct header header;

    assert_ok(header_read(arena, script, &no_overrides, &header, err));
    return header;
}

static const char *warnings_of(const char *script)
{
    return texts_join(arena, header_of(script).warnings, "\n");
}

static void test_the_lines_tell_the_dialect(void **state)
{
    const struct {
        const char *script, *dialect;
    } cases[] = {
        { "echo", NULL },
        { "#PBS -l walltime=60", "torque" },
        { "#PBS -l nodes=1:ppn=2,ncpus=2", "torque" },
        { "#PBS -l ncpus=2 -t 1-3", "torque" },
        { "#PBS -l ncpus=2", "pbspro" },
        { "#PBS -l nodes=1:ppn=2 -J 1-3", "pbspro" },
        { "#PBS -l select=1,feature=x", "pbspro" },
        { "#PBS -N a\n#SBATCH -J a", "slurm" },
    };

    for (EACH_CASE(c, cases))
        assert_text(header_of(c->script).script_options.dialect, c->dialect);
}

static void test_a_header_asks_for_what_its_scheduler_would_give(void **state)
{
    const struct {
        const char *script, *asks;
    } cases[] = {
        { "#SBATCH -n2 --tres-per-task=cpu=3,gres/gpu:a100=2", "4 GPUs (a100), 2 tasks, 6 CPUs" },
        { "#SBATCH --tres-per-task=gres:gpu:1", "1 GPU, 1 CPU" },
        { "#SBATCH -ON2", "no GPU, 2 nodes" },
        { "#SBATCH --nodes=4,2-8:2", "no GPU, 2 nodes" },
        { "#PBS -l nodes=1:ppn=4", "no GPU, 4 CPUs" },
        { "#PBS -l nodes=2:ppn=4 -n", "no GPU, 2 whole nodes, 8 tasks, 8 CPUs" },
        { "#PBS -l nodes=n1:ppn=2+n2", "no GPU, 2 nodes, 3 tasks, 3 CPUs" },
        { "#PBS -l nodes=1:ppn=2#excl", "no GPU, 1 whole node, 2 CPUs" },
        { "#PBS -l procs=6", "no GPU, 6 tasks, 6 CPUs" },
        { "#PBS -l nodes=1:gpus=1,feature=v100|a100", "1 GPU (a100 or v100)" },
        { "#PBS -l gres=gpus:2", "2 GPUs" },
        { "#PBS -l mem=128mw,walltime=59.6", "no GPU, 1G of memory, 1m" },
        { "#PBS -l walltime=60,\\\nmem=1gb", "no GPU, 1G of memory, 1m" },
        { ": no command\n#PBS -l walltime=60", "no GPU, 1m" },
        { "#PBS -l select=1:ncpus=8:mpiprocs=2", "no GPU, 2 tasks, 8 CPUs" },
        { "#PBS -l select=2:ncpus=4", "no GPU, 2 tasks, 8 CPUs" },
        { "#PBS -l select=2:ncpus=4,place=scatter", "no GPU, 2 nodes, 8 CPUs" },
        { "#PBS -l select=1:ngpus=1:a100=True:gpu_mem=40000mb", "1 GPU (a100) with 40G" },
        { "#PBS -l select=1:ngpus=1:gpu_type=Future9", "1 GPU (future9)" },
        { "#PBS -l ngpus=1,storage=gdata/a40", "1 GPU" },
        { "#SBATCH -c2\n#PBS -l gpus=1,walltime=60", "1 GPU, 2 CPUs, 1m" },
        { "#SBATCH -c2 --ignore-pbs\n#PBS -l nodes=2 '", "no GPU, 2 CPUs" },
    };

    for (EACH_CASE(c, cases)) {
        struct header header = header_of(c->script);

        assert_text(resources_describe(arena, &header.resources), c->asks);
        assert_text(warnings_of(c->script), "");
    }
}

static void test_the_command_line_wins(void **state)
{
    const struct {
        const char *script;
        struct resources overrides;
        const char *asks;
    } cases[] = {
        { "#PBS -l nodes=1:ppn=2:gpus=1",
          { .nodes = 2, .gpus = NONE },
          "2 GPUs, 2 nodes, 4 tasks, 4 CPUs" },
        { "#PBS -l nodes=2:ppn=8:gpus=1:k40", { .cpus = 4 }, "no GPU, 2 nodes, 4 tasks, 4 CPUs" },
        { "#PBS -l select=1:ngpus=1:mem=1gb",
          { .nodes = 2, .gpus = NONE },
          "2 GPUs, 2 nodes, 2G of memory" },
        { "#PBS -l select=1:ngpus=1:gpu_type=k40,walltime=9",
          { .gpus = 3, .gpu_models = words("a100"), .time_s = 60 },
          "3 GPUs (a100), 1m" },
    };
    struct header header;

    for (EACH_CASE(c, cases)) {
        assert_ok(header_read(arena, c->script, &c->overrides, &header, err));
        assert_text(resources_describe(arena, &header.resources), c->asks);
    }
}

static void test_the_lines_of_a_site_are_kept(void **state)
{
    struct header slurm = header_of("#SBATCH -p a,b -q long -A abc@v100");
    struct header pbs =
        header_of("#PBS -q a@n060 -A lab -W group_list=g,umask=22 -S /bin/sh@n1,/bin/zsh\n"
                  "#PBS -V -v \"A='x,y', HOME,B=2\"");

    assert_text(slurm.site.queue, "a,b");
    assert_text(slurm.site.qos, "long");
    assert_text(slurm.site.account, "abc@v100");
    assert_int_equal(slurm.unused.count, 0);
    assert_text(pbs.site.queue, "a@n060");
    assert_text(pbs.site.account, "lab");
    assert_text(pbs.site.group_list, "g");
    assert_text(pbs.script_options.shell, "/bin/zsh");
    assert_text(texts_join(arena, pbs.variables, " "), "A=x,y B=2");
    assert_text(line_text(arena, lines_find(&pbs.lines, "-W umask")), "-W umask=22");
}

static void test_output_files_become_patterns_of_sbatch(void **state)
{
    const struct {
        const char *script, *output, *error;
    } cases[] = {
        { "#SBATCH -o %x-%j.out", "%x-%j.out", NULL },
        { "#SBATCH -e none", NULL, "/dev/null" },
        { "#PBS -N a", NULL, NULL },
        { "#PBS -o out", "out", "/dev/null" },
        { "#PBS -e err", NULL, "err" },
        { "#PBS -o out -e err -j n", "out", "err" },
        { "#PBS -o out -e err -j oe", "out", NULL },
        { "#PBS -o out -e err -j eo", "err", NULL },
        { "#PBS -joe -o login:/a:b/5%", "/a:b/5%%", NULL },
        { "#PBS -joe -o ${PBS_JOBNAME}.$PBS_JOBID.^array_index^", "%x.%j.%a", NULL },
    };

    for (EACH_CASE(c, cases)) {
        assert_text(header_of(c->script).script_options.output, c->output);
        assert_text(header_of(c->script).script_options.error, c->error);
    }
}

static void test_what_would_be_lost_gets_a_warning(void **state)
{
    const struct {
        const char *script, *warning;
    } cases[] = {

        { "#PBS -l nodes=1 walltime=60", "'walltime=60' is ignored" },
        { "#PBS -v A=1\n#PBS -v B=2", "line 2 also has -v" },
        { "#PBS -l nodes=1 # -l mem=1gb", "counts too" },
        { "#PBS -l mem=4000", "in bytes" },
        { "#PBS -l select=1:gpu=1", "write ngpus=" },
        { "#pbs -l mem=4gb", "not in capitals" },
    };

    for (EACH_CASE(c, cases)) {
        assert_contains(warnings_of(c->script), c->warning);
        assert_contains(warnings_of(c->script), "line 1: ");
    }
}

static void test_a_refusal_quotes_the_line(void **state)
{
    const struct {
        const char *line, *cause;
    } cases[] = {
        { "#SBATCH --hold=no", "takes no value" },
        { "#SBATCH --Time=5", "lower case" },
        { "#SBATCH --tres-per-task=gpu=1", "gres/gpu=1" },
        { "#PBS -l nodes=0", "whole number" },
        { "#PBS -l nodes=1:ppn=2:mem=4gb", "follow a comma" },
        { "#PBS -l nodes=1, mem=1gb", "nothing follows a comma" },
        { "#PBS -l mem = 1gb", "name=value" },
        { "#PBS -l mem=4GiB", "not a size" },
        { "#PBS -l mem=999999999999999999pw", "more memory" },
        { "#PBS -l walltime=999999999999999999:0:0", "more than a year" },
        { "#PBS -l select=1,walltime=1:00:00:00", "hours:minutes:seconds" },
        { "#PBS -l select=1:ncpus=2:ncpus=3", "twice" },
        { "#PBS -l select=1:walltime=60", "whole job" },
        { "#PBS -l select=1,nodes=1", "beside select" },
        { "#PBS -l select=1,place=near", "scatter" },
        { "#PBS -l select=1 mem=1gb", "not an option" },
        { "#PBS -l select=1 -t 1-3", "belongs to TORQUE" },
        { "#PBS -J 1,3", "one rising range" },
        { "#PBS -t 1-9:2", "no step" },
        { "#PBS -N 'a b'", "no spaces" },
        { "#PBS -j x", "oe, eo or n" },
        { "#PBS -q # none", "needs a value" },
        { "#PBS --mem=4G", "no option" },
    };
    struct header header;

    for (EACH_CASE(c, cases)) {
        assert_fails(header_read(arena, c->line, &no_overrides, &header, err), ERROR_INVALID);
        assert_contains(err->text, c->cause);
        assert_contains(err->text, c->line);
    }
}

static void test_two_headers_with_different_shapes_are_refused(void **state)
{
    struct header header;

    assert_fails(header_read(arena, "#SBATCH -G1\n#PBS -l gpus=2", &no_overrides, &header, err),
                 ERROR_INVALID);
    assert_contains(err->text, "--ignore-pbs");
}

static const char *summary_of(const char *script)
{
    struct header header = header_of(script);

    return text_format(arena, "%s; %s; %d tasks; %s", text_or(header.name, ""),
                       resources_describe(arena, &header.resources), (int)header.array.tasks,
                       warnings_of(script));
}

static void test_a_pasted_header_reads_as_a_typed_one(void **state)
{
    const struct {
        const char *pasted, *typed;
    } cases[] = {
        { "#SBATCH –t 10 –N2 –mem=1G", "#SBATCH -t 10 -N2 --mem=1G" },
        { "#SBATCH\u00a0—job–name=“a b”", "#SBATCH --job-name='a b'" },
        { "#SBATCH -J ‘a b’ -–array=1–4", "#SBATCH -J 'a b' --array=1-4" },
        { "#SBATCH -J it’s", "#SBATCH -J \"it’s\"" },
        { "\u00a0\n\u00a0#PBS\t\u2212l\u202fmem=1gb", "#PBS -l mem=1gb" },
        { "#PBS –lnodes=1:ppn=2 –t 1–4", "#PBS -l nodes=1:ppn=2 -t 1-4" },
        { "#PBS -l Select=1:NCPUS=2:Mem=1GB", "#PBS -l select=1:ncpus=2:mem=1gb" },
    };

    for (EACH_CASE(c, cases))
        assert_text(summary_of(c->pasted), summary_of(c->typed));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_the_lines_tell_the_dialect),
        TEST(test_a_header_asks_for_what_its_scheduler_would_give),
        TEST(test_the_command_line_wins),
        TEST(test_the_lines_of_a_site_are_kept),
        TEST(test_output_files_become_patterns_of_sbatch),
        TEST(test_what_would_be_lost_gets_a_warning),
        TEST(test_a_refusal_quotes_the_line),
        TEST(test_two_headers_with_different_shapes_are_refused),
        TEST(test_a_pasted_header_reads_as_a_typed_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
