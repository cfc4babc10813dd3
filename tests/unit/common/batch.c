#include "berth/batch/render.h"

#include "support.h"

static const char *render(struct batch batch)
{
    const struct spec spec = { .argv = words("true") };
    const struct shape shape = { .nodes = 1, .time_s = 60 };
    const struct offer offer = { 0 };
    const char *script;

    batch.scheduler = text_or(batch.scheduler, "slurm");
    batch.work_dir = text_or(batch.work_dir, "/w");
    batch.spec = batch.spec ? batch.spec : &spec;
    batch.shape = batch.shape ? batch.shape : &shape;
    batch.offer = batch.offer ? batch.offer : &offer;
    batch.cluster = "jz";
    batch.job_id = "7";
    batch.attempt_id = "0123456789abcdef";
    batch.nonce = "beef";
    batch.heartbeat_s = 30;
    assert_ok(batch_render(arena, &batch, &script, err));
    return script;
}

static void test_a_slurm_script_has_the_request_and_then_calls_the_wrapper(void **state)
{
    struct spec spec = { .script = bytes_of("#!/bin/sh\n#SBATCH -p elsewhere\n"),
                         .script_path = "train.sh",
                         .argv = TEXTS("a b"),
                         .variables = words("LR=0.1") };
    struct offer offer = { .partition = "gpu_p13",
                           .gres = "v100",
                           .account = "abc@v100",
                           .options = words("--qos=qos_gpu-t4") };
    struct shape shape = { .nodes = 2,
                           .gpus = 8,
                           .tasks = 8,
                           .cpus_per_task = 10,
                           .mem_per_node_mib = 4096,
                           .time_s = 360000 };

    assert_string_equal(render((struct batch){ .spec = &spec, .offer = &offer, .shape = &shape }),
                        "#!/bin/bash\n"
                        "#SBATCH --partition=gpu_p13\n"
                        "#SBATCH --account=abc@v100\n"
                        "#SBATCH --nodes=2\n"
                        "#SBATCH --ntasks=8\n"
                        "#SBATCH --ntasks-per-node=4\n"
                        "#SBATCH --cpus-per-task=10\n"
                        "#SBATCH --gres=gpu:v100:4\n"
                        "#SBATCH --mem=4096M\n"
                        "#SBATCH --time=100:00:00\n"
                        "#SBATCH --qos=qos_gpu-t4\n"
                        "#SBATCH --job-name=berth-0123456789abcdef\n"
                        "#SBATCH --output=\"/w/jobs/7-0123456789abcdef/log\"\n"
                        "#SBATCH --open-mode=append --export=ALL --propagate=NONE --ignore-pbs\n"
                        "\n"
                        "folder=/w/jobs/7-0123456789abcdef\n"
                        "gate=/w/gates/0123456789abcdef\n"
                        "submission=$SLURM_JOB_ID:beef\n"
                        "restarts=${SLURM_RESTART_COUNT:-0}\n"
                        "heartbeat=30 node_cpus=40\n"
                        "patience=150 pack=0 interactive=0\n"
                        "node_gpus=4\n"
                        "job_name='' script=train.sh requeues=1\n"
                        "variables=(BERTH_JOB_ID=7 BERTH_CLUSTER=jz "
                        "SLURM_SUBMIT_DIR=\"$(cd \"$folder/work\" && pwd -P)\" LR=0.1)\n"
                        "command=(/bin/sh ./train.sh 'a b')\n"
                        "source \"$folder/wrapper.sh\"\n");
}

static void test_only_what_is_asked_for_becomes_a_directive(void **state)
{
    const struct {
        struct shape shape;
        const char *directives;
    } cases[] = {
        { { .nodes = 1 }, "--nodes=1" },
        { { .nodes = 1, .gpus = 2 }, "--nodes=1 --gres=gpu:2" },
        { { .nodes = 2, .gpus = 3, .tasks = 3 }, "--nodes=2 --ntasks=3 --gpus=3" },
        { { .nodes = 1, .whole_nodes = true }, "--nodes=1 --exclusive" },
    };

    for (EACH_CASE(c, cases)) {
        const char *head =
            before_mark(past(render((struct batch){ .shape = &c->shape }), "\n"), "#SBATCH --time");

        assert_string_equal(texts_join(arena, text_words(arena, head, "#SBATCH \n"), " "),
                            c->directives);
    }
}

static void test_the_interpreter_is_read_as_the_kernel_does(void **state)
{
    const struct {
        const char *script, *command;
    } cases[] = {
        { "echo hi\n", "command=(/bin/bash ./a)" },
        { "#! /usr/bin/env python3 \n", "command=(/usr/bin/env python3 ./a)" },
        { "#!/usr/bin/env -S python3 -u", "command=(/usr/bin/env '-S python3 -u' ./a)" },
        { "#!/bin/zsh\r\n", "command=(/bin/zsh ./a)" },
    };

    for (EACH_CASE(c, cases)) {
        struct spec spec = { .script = bytes_of(c->script), .script_path = "a" };

        assert_contains(render((struct batch){ .spec = &spec }), c->command);
    }
}

static void test_any_argument_reaches_the_wrapper_unchanged(void **state)
{
    const char *work_dir = path_join(arena, temporary_folder(), "Ada's work");
    struct spec spec = { .argv = TEXTS("", "it's $HOME", ") `echo x`", "a\r\nb", "[1]=x", "*") };
    const char *script = render((struct batch){ .spec = &spec, .work_dir = work_dir });
    struct process bash = { .argv = TEXTS("bash", "--norc", "-c", script) };
    struct process_result result;

    put_file(work_dir, "jobs/7-0123456789abcdef/wrapper.sh", "printf '<%s>' \"${command[@]}\"");
    assert_ok(process_run(arena, &bash, 60 * SECOND_MS, &result, err));
    assert_string_equal(result.out, text_format(arena, "<%s>", texts_join(arena, spec.argv, "><")));
    assert_null(strchr(script, '\r')); /* sbatch would refuse it */
}

static void test_a_local_script_has_no_directives(void **state)
{
    assert_null(strstr(render((struct batch){ .scheduler = "local" }), "#SBATCH"));
}

static void test_an_unknown_scheduler_is_refused(void **state)
{
    const char *script;

    assert_fails(
        batch_render(arena, &(struct batch){ .scheduler = "novel", .offer = &(struct offer){ 0 } },
                     &script, err),
        ERROR_REFUSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_slurm_script_has_the_request_and_then_calls_the_wrapper),
        TEST(test_only_what_is_asked_for_becomes_a_directive),
        TEST(test_the_interpreter_is_read_as_the_kernel_does),
        TEST(test_any_argument_reaches_the_wrapper_unchanged),
        TEST(test_a_local_script_has_no_directives),
        TEST(test_an_unknown_scheduler_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
