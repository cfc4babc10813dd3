#include "berth/batch/render.h"

#include "support.h"

static const char *render(const char *scheduler, struct offer offer, struct shape shape)
{
    const struct spec spec = { .argv = words("true") };
    const struct batch batch = { .scheduler = scheduler,
                                 .cluster = "site",
                                 .work_dir = "/w",
                                 .job_id = "7",
                                 .attempt_id = "0123456789abcdef",
                                 .nonce = "beef",
                                 .heartbeat_s = 30,
                                 .spec = &spec,
                                 .offer = &offer,
                                 .shape = &shape };
    const char *script;

    assert_ok(batch_render(arena, &batch, &script, err));
    return script;
}

#define CLOSING                                                                                    \
    "#PBS -N berth-0123456789abcdef\n"                                                             \
    "#PBS -r n -m n\n"                                                                             \
    "#PBS -j oe -o /dev/null\n"                                                                    \
    "\n"                                                                                           \
    "exec >>/w/jobs/7-0123456789abcdef/log 2>&1\n"

static void test_a_pbspro_script_has_the_header_of_griffiths_guide(void **state)
{
    struct offer offer = { .partition = "dljun@n060",
                           .account = "deeplearning",
                           .options = TEXTS("-W group_list=deeplearning") };
    struct shape shape = { .nodes = 1, .gpus = 1, .mem_per_node_mib = 32768, .time_s = 1080000 };
    const char *script = render("pbspro", offer, shape);

    assert_string_equal(before_mark(script, "\nfolder="),
                        "#!/bin/bash\n"
                        "#PBS -q dljun@n060\n"
                        "#PBS -A deeplearning\n"
                        "#PBS -l select=1:ncpus=1:ngpus=1:mem=32gb\n"
                        "#PBS -l walltime=300:00:00\n"
                        "#PBS -W group_list=deeplearning\n" CLOSING "linger=1\n");
    assert_contains(script, "\nsubmission=${PBS_JOBID%%:*}:beef\nrestarts=0\n");
}

static void test_a_torque_script_has_the_header_of_rtus_guide(void **state)
{
    struct offer offer = { .partition = "batch", .account = "ditf_ldi", .gres = "feature=v100" };
    struct shape shape = {
        .nodes = 1, .gpus = 1, .cpus_per_task = 8, .mem_per_node_mib = 40960, .time_s = 345600
    };
    const char *script = render("torque", offer, shape);

    assert_string_equal(before_mark(script, "if [["), "#!/bin/bash\n"
                                                      "#PBS -q batch\n"
                                                      "#PBS -A ditf_ldi\n"
                                                      "#PBS -l nodes=1:ppn=8:gpus=1,feature=v100\n"
                                                      "#PBS -l mem=40gb\n"
                                                      "#PBS -l walltime=96:00:00\n" CLOSING);
    assert_contains(script, "\nsubmission=${PBS_JOBID%%:*}:beef\nrestarts=0\n");
}

static void test_a_shape_is_asked_for_exactly(void **state)
{
    const struct {
        const char *scheduler, *gres;
        struct shape shape;
        const char *directives;
    } cases[] = {
        { "pbspro", "gpu_model=v100", { .nodes = 1 }, "-l select=1:ncpus=1" },
        { "pbspro",
          "gpu_model=v100",
          { .nodes = 1, .gpus = 2, .mem_per_node_mib = 1500 },
          "-l select=1:ncpus=1:ngpus=2:mem=1500mb:gpu_model=v100" },
        { "pbspro",
          NULL,
          { .nodes = 2, .gpus = 8, .tasks = 8, .cpus_per_task = 3 },
          "-l select=2:ncpus=12:mpiprocs=4:ngpus=4 -l place=scatter" },
        { "pbspro",
          NULL,
          { .nodes = 3, .gpus = 2, .tasks = 4 },
          "-l select=1:ncpus=2:mpiprocs=2:ngpus=1+1:ncpus=1:mpiprocs=1:ngpus=1"
          "+1:ncpus=1:mpiprocs=1 -l place=scatter" },
        { "pbspro",
          NULL,
          { .nodes = 1, .whole_nodes = true },
          "-l select=1:ncpus=1 -l place=exclhost" },
        { "torque", "feature=v100", { .nodes = 1 }, "-l nodes=1:ppn=1" },
        { "torque",
          "v100",
          { .nodes = 1, .gpus = 1, .cpus_per_task = 8 },
          "-l nodes=1:ppn=8:gpus=1:v100" },
        { "torque",
          "shared,feature=k40",
          { .nodes = 1, .gpus = 1, .cpus_per_task = 12 },
          "-l nodes=1:ppn=12:gpus=1:shared,feature=k40" },
        { "torque",
          "v100",
          { .nodes = 2, .gpus = 3, .mem_per_node_mib = 512 },
          "-l nodes=1:ppn=1:gpus=2:v100+1:ppn=1:gpus=1:v100 -l mem=1gb" },
        { "torque", NULL, { .nodes = 1, .whole_nodes = true }, "-l nodes=1:ppn=1 -n" },
    };

    for (EACH_CASE(c, cases)) {
        const char *script = render(c->scheduler, (struct offer){ .gres = c->gres }, c->shape);
        const char *head = before_mark(past(script, "\n"), "#PBS -l walltime");

        assert_string_equal(texts_join(arena, text_words(arena, head, "#PBS \n"), " "),
                            c->directives);
    }
}

static void test_a_torque_job_sees_only_its_own_gpus(void **state)
{
    const struct {
        const char *gpu_file, *variable, *visible;
    } cases[] = {
        { "wn5-gpu3\nwn59-gpu0\nwn5-gpu1\n", "A=", "3,1\n" },
        { "wn5-gpu3\n", "CUDA_VISIBLE_DEVICES=0", "0\n" },
        { "wn59-gpu0\n", "A=", "" },
        { "", "A=", "" },
    };
    const char *script =
        render("torque", (struct offer){ 0 }, (struct shape){ .nodes = 2, .gpus = 3 });
    const char *commands = text_format(arena, "%sprintenv CUDA_VISIBLE_DEVICES",
                                       before_mark(past(script, "2>&1\n"), "\nfolder="));

    for (EACH_CASE(c, cases)) {
        struct process bash = {
            .argv = TEXTS("/bin/bash", "-c", commands),
            .environment =
                TEXTS("PBS_NODEFILE=nodes", "PBS_GPUFILE=gpus", "PATH=/usr/bin:/bin", c->variable),
            .folder = temporary_folder(),
        };
        struct process_result result;

        put_file(bash.folder, "nodes", "wn5\nwn5\nwn59\n");
        put_file(bash.folder, "gpus", c->gpu_file);
        assert_ok(process_run(arena, &bash, 10 * SECOND_MS, &result, err));
        assert_string_equal(result.out, c->visible);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_pbspro_script_has_the_header_of_griffiths_guide),
        TEST(test_a_torque_script_has_the_header_of_rtus_guide),
        TEST(test_a_shape_is_asked_for_exactly),
        TEST(test_a_torque_job_sees_only_its_own_gpus),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
