/* berth.yaml: how its text is read, and which of its options a job takes. */
#include "submit/defaults.h"
#include "submit/project_yaml.h"
#include "support.h"

static const char *described(const struct project *project)
{
    return texts_join(arena, defaults_describe(arena, project), " ");
}

static int read_below(const char *yaml, const char *below, struct project *project)
{
    *project = (struct project){ PROJECT_FILE };
    return project_yaml_read(arena, yaml, words(below), (struct texts){ 0 }, &project->options,
                             err);
}

static void test_a_value_can_be_written_in_any_usual_way(void **state)
{
    static const struct {
        const char *yaml, *options;
    } cases[] = {
        { "", "" },
        { "# nothing\n---\n", "" },
        { "data:\nenv: ~\ntag: null\nfetch: []\nprivate: no", "" },
        { "data: a", "--data a" },
        { "data: a, b", "--data 'a, b'" },
        { "data: [a, b]", "--data a --data b" },
        { "data:\n\t- a\n\t-\tb\n", "--data a --data b" },
        { "gpus:2\ncpus  :\t4  # each\n", "--gpus 2 --cpus 4" },
        { "  --GPU_mem: 24G\n  time: 4:00:00", "--gpu-mem 24G --time 4:00:00" },
        { "private: Yes\nnotify: true\npreemptible: off", "--private --notify" },
        { "fetch: results/, *.pt", "--fetch results/ --fetch '*.pt'" },
        { "fetch:\xc2\xa0“*.pt”", "--fetch '*.pt'" },
        { "fetch: ['a,b', '!tmp/']", "--fetch a,b --fetch '!tmp/'" },
        { "set: {proxy: a, PROXY: b}", "--set proxy=... --set PROXY=..." },
        { "set:\n- A=1,2\n- B:\n", "--set A=... --set B=..." },
        { "sweep: {lr: [1e-3, 0.10]}\npack: 2", "--sweep lr=1e-3,0.10 --pack 2" },
        { "option: yen:--qos=long", "--option yen:--qos=long" },
        { "option: {yen: [--qos=long, --nice]}", "--option 'yen:--qos=long --nice'" },
    };
    struct project project;

    for (EACH_CASE(c, cases)) {
        assert_ok(read_below(c->yaml, NULL, &project));
        assert_text(described(&project), c->options);
    }
}

static void test_a_mistake_is_refused_with_its_line(void **state)
{
    static const struct {
        const char *yaml, *error;
    } cases[] = {
        { "gpus: 1\nclusters: a", "line 2: unknown key 'clusters'; did you mean cluster?" },
        { "no-default: all", "line 1: unknown key" },
        { "\ngpus: many", "line 2: gpus: " },
        { "data:\n- a\n- b c!", "line 3: data: " },
        { "gpus: [1, 2]", "line 1: gpus: a single value" },
        { "data: {a: b}", "line 1: data: a single value" },
        { "set:\n  A: [1, 2]", "line 2: set: A needs one value" },
        { "set:\n  A: b\n  2B: c", "line 3: set: '2B=c' is not NAME=VALUE" },
        { "private: maybe", "line 1: private: 'maybe' is not yes or no" },
        { "gpu-mem: 1\ngpu_mem: 2", "line 2: gpu-mem is given twice" },
        { "\n\nretry: 1000", "line 3: retry: --retry and --resume can be at most" },
        { "array: 5-1", "line 1: array: " },
        { "gpus: 0\ngpu: a100", "line 2: gpu: it names a kind of GPU" },
        { "fetch: ../out/a", "line 1: fetch: " },
        { "\nfetch: *.pt", "line 2: a value that starts with * needs quotes" },
        { "fetch:\n- a\n- !tmp/\n", "line 3: fetch: a value that starts with ! needs quotes" },
        { "gpus: 1\n---\ncpus: 2", "line 3: a second document" },
        { "gpus: 1\ncpus 2\nmem: 1G", "line 2: could not find expected ':'" },
        { "gpus: 1\n cpus: 2", "line 2: a key cannot be here" },
        { "- gpus", "line 1: expected lines of the form" },
        { "secret: HOME", "line 1: secret cannot be a default" },
        { "chdir: /", "line 1: chdir cannot be a default" },
        { "large: yes", "line 1: large cannot be a default" },
        { "after: 12", "line 1: after cannot be a default" },
    };
    struct project project;

    for (EACH_CASE(c, cases)) {
        assert_int_equal(read_below(c->yaml, NULL, &project), -1);
        assert_contains(err->text, c->error);
    }
}

static void test_aliases_cannot_multiply_the_values_past_the_limit(void **state)
{
    struct buf yaml = { .arena = arena };
    struct project project;

    buf_printf(&yaml, "set: [&a {A: b, C: d}");
    for (int i = 0; i < LIMIT_PROJECT_VALUES / 2; i++)
        buf_printf(&yaml, ", *a");
    buf_printf(&yaml, "]");
    assert_fails(read_below(buf_text(&yaml), NULL, &project), ERROR_TOO_LARGE);
}

static void test_paths_count_from_the_projects_folder(void **state)
{
    static const struct {
        const char *yaml, *options;
    } cases[] = {
        { "without: big/x", "--without ../../big/x" },
        { "without: /big/x", "--without /big/x" },
        { "env: torch", "--env torch" },
        { "fetch: out/", "--fetch out/" },
        { "fetch: /out/", "--fetch ../../out/" },
        { "fetch: exp/b/out", "--fetch ../b/out" },
        { "fetch: ./exp/a/out/", "--fetch /out/" },
        { "fetch: ['!exp/*/tmp']", "--fetch '!/tmp'" },
        { "fetch: exp/**/x", "--fetch '/**/x'" },
        { "fetch: /exp/", "--fetch '/*'" },
    };
    struct project project;

    for (EACH_CASE(c, cases)) {
        assert_ok(read_below(c->yaml, "exp a", &project));
        assert_text(described(&project), c->options);
    }
}

/* TYPED are options of `berth submit` without their dashes, such as "gpus=2 here". */
static struct project applied(const char *yaml, const char *script, const char *typed,
                              struct job_settings *settings)
{
    struct flags flags = flags_of(arena, job_flags);
    struct texts options = words(typed);
    struct project project, taken;

    assert_ok(read_below(yaml, NULL, &project));
    FOR_EACH (option, options) {
        const char *key = text_until(arena, *option, "=");

        LIST_ADD(arena, project.typed, key);
        FOR_EACH (flag, flags)
            if (flag->value && text_equal(flag->name + 2, key))
                assert_ok(
                    flag->parse(arena, past(*option, "="), (char *)settings + flag->offset, err));
    }
    assert_ok(defaults_apply(arena, &(struct job_source){ "a.sh", script, .project = &project },
                             settings, &taken, err));
    return taken;
}

static void test_the_header_and_the_command_line_overrule_a_default_in_any_words(void **state)
{
    static const char gpus[] = "gpus: 2\ngpu: v100\ngpu-mem: 32G", size[] = "cpus: 8\nmem: 8G",
                      place[] = "cluster: a\noffer: b\naccount: c", tasks[] = "array: 1-4\npack: 2",
                      sets[] = "set: {A: 1, B: 2}",
                      options[] = "option: [a:--qos=long, a:--tmp=1G, a:--mem=4G]";
    static const struct {
        const char *yaml, *script, *typed, *taken;
    } cases[] = {
        { gpus, "#SBATCH -t 5", "", "--gpus 2 --gpu v100 --gpu-mem 32G" },
        { gpus, "#SBATCH --gpus-per-node=1", "", "--gpu v100 --gpu-mem 32G" },
        { gpus, "#PBS -l nodes=1:gpus=1", "", "--gpu v100 --gpu-mem 32G" },
        { gpus, "#SBATCH --exclusive -p big", "", "--gpu v100 --gpu-mem 32G" },
        { gpus, "#SBATCH --gres=gpu:a100:1", "", "" },
        { gpus, "#SBATCH -C a100", "", "--gpus 2" },
        { gpus, "#SBATCH -p a100", "", "--gpus 2" },
        { gpus, "#SBATCH --gres=gpu:0", "", "" },
        { gpus, "#SBATCH --gres=none", "", "" },
        { gpus, "#PBS -l select=1:ncpus=2:ngpus=0", "", "" },
        { gpus, "", "gpus=0", "" },
        { gpus, "", "gpu=a100", "--gpus 2" },
        { gpus, "", "offer=x", "--gpus 2" },
        { size, "#SBATCH --ntasks=1", "", "--cpus 8 --mem 8G" },
        { size, "#SBATCH -c 1", "", "--mem 8G" },
        { size, "#SBATCH -n 16", "", "--mem 8G" },
        { size, "#SBATCH --exclusive", "", "--mem 8G" },
        { size, "#PBS -l nodes=1:ppn=1", "", "--mem 8G" },
        { size, "#SBATCH --mem-per-cpu=1G", "", "--cpus 8" },
        { size, "#SBATCH --mem=0", "", "--cpus 8" },
        { size, "#PBS -l pmem=1gb", "", "--cpus 8" },
        { size, "#SBATCH --cpus-per-gpu=2 --mem-per-gpu=1G", "", "" },
        { "nodes: 2", "#SBATCH -t 5", "", "--nodes 2" },
        { "nodes: 2", "#PBS -l walltime=60", "", "--nodes 2" },
        { "nodes: 2", "#SBATCH -N 1", "", "" },
        { "nodes: 2", "#SBATCH -w n1", "", "" },
        { "nodes: 2", "#PBS -l select=1", "", "" },
        { "time: 0", "#SBATCH -t 5", "", "" },
        { "time: 1h", "#SBATCH -t 0", "", "" },
        { "time: 1h", "", "time=0", "" },
        { place, "#SBATCH -p x", "", "--cluster a --account c" },
        { place, "#SBATCH -A x", "", "--cluster a --offer b" },
        { place, "#SBATCH -M all", "", "--account c" },
        { place, "", "here", "--account c" },
        { "name: a\nsignal: USR1", "#SBATCH -J b --signal=USR2", "", "" },
        { "notify: yes", "#SBATCH --mail-user=a@b.org", "", "--notify" },
        { "notify: yes", "#SBATCH --mail-type=NONE", "", "" },
        { "notify: yes", "#PBS -m n", "", "" },
        { tasks, "", "", "--array 1-4 --pack 2" },
        { tasks, "#SBATCH -a 1-9", "", "--pack 2" },
        { tasks, "#SBATCH -a 1-9%1", "", "" },
        { tasks, "#SBATCH -N 2", "", "--array 1-4" },
        { tasks, "", "set=SLURM_ARRAY_TASK_ID=3", "" },
        { "sweep: A=1,2\npack: 2", "", "set=A=3", "" },
        { sets, "#SBATCH --export=A=3", "", "--set B=..." },
        { sets, "", "set=B=3", "--set A=..." },
        { sets, "", "sweep=B=3,4", "--set A=..." },
        { "data: [a, b]\nfetch: c", "", "data=d", "--fetch c" },
        { options, "#SBATCH -q short", "", "--option a:--tmp=1G --option a:--mem=4G" },
        { options, "#SBATCH --tmp=2G", "mem=1G", "--option a:--qos=long" },
    };

    for (EACH_CASE(c, cases)) {
        struct job_settings settings = job_defaults;
        struct project taken = applied(c->yaml, c->script, c->typed, &settings);

        assert_text(described(&taken), c->taken);
    }
}

static void test_default_counts_give_way_to_the_jobs_own(void **state)
{
    static const struct {
        const char *yaml, *script, *typed;
        int64_t nodes, gpus;
    } cases[] = {
        { "gpus: 1", "#SBATCH -N 4", "", 0, 4 },
        { "gpus: 0", "#SBATCH -N 4", "", 0, 0 },
        { "nodes: 2\ngpus: 8", "", "gpus=1", 1, 1 },
        { "nodes: 4", "#SBATCH -n 2", "", 2, NONE },
        { "nodes: 4", "#SBATCH --gres=gpu:1", "", 4, NONE },
    };

    for (EACH_CASE(c, cases)) {
        struct job_settings settings = job_defaults;

        applied(c->yaml, c->script, c->typed, &settings);
        assert_int_equal(settings.spec.resources.nodes, c->nodes);
        assert_int_equal(settings.spec.resources.gpus, c->gpus);
    }
}

static void test_a_shell_and_an_install_take_only_what_suits_them(void **state)
{
    const char *yaml =
        "env: e\ndata: d\ngpus: 1\nname: n\nsweep: A=1,2\nretry: 1\nfetch: f\ntag: t";
    struct job_settings shell = job_defaults, install = job_defaults;

    shell.spec.policy.interactive = install.spec.needs.prepare = true;
    struct project by_shell = applied(yaml, "", "", &shell),
                   by_install = applied(yaml, "", "", &install);

    assert_text(described(&by_shell), "--env e --data d --gpus 1 --fetch f --tag t");
    assert_text(described(&by_install), "--env e --tag t");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_value_can_be_written_in_any_usual_way),
        TEST(test_a_mistake_is_refused_with_its_line),
        TEST(test_aliases_cannot_multiply_the_values_past_the_limit),
        TEST(test_paths_count_from_the_projects_folder),
        TEST(test_the_header_and_the_command_line_overrule_a_default_in_any_words),
        TEST(test_default_counts_give_way_to_the_jobs_own),
        TEST(test_a_shell_and_an_install_take_only_what_suits_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
