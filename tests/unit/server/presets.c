/* Each preset gives the header that its site's own guide shows. */
#include "profile/presets.h"
#include "berth/base/limits.h"
#include "berth/batch/render.h"
#include "config/profile.h"
#include "core/placement/rank.h"
#include "core/placement/reasons.h"
#include "profile/read.h"

#include "support.h"

#define HOURS(count) (INT64_C(3600) * (count))

/* The directives that a job gets at a site where all is free, less those that every job gets; or
 * why it cannot run there. */
static const char *header_at(const char *name, struct resources resources, struct needs needs)
{
    struct lab_agent agent = { .agent_id = 1, .cluster = name, .owner = "ada", .online = true };
    struct job_set job = { .user = "ada", .resources = resources, .needs = needs };
    struct lab lab = { .clusters = words(name) };
    struct texts kept = { 0 };
    struct profile profile;
    const char *text;

    assert_ok(parse_preset(arena, name, &text, err));
    text = text_format(arena, "work_dir: /w\n%s", preset_fill(arena, text, "abc"));
    assert_ok(profile_read(arena, text, &profile, err));
    agent.survey = (struct survey){ profile.scheduler, "/w", words("ada"), .max_queued = 1,
                                    .offers = profile.offers };
    FOR_EACH (offer, profile.offers)
        LIST_ADD(arena, agent.survey.nodes,
                 { words(offer->name), 4, 4, 40, KIB * 200, 4, 40, KIB * 200 });
    LIST_ADD(arena, lab.agents, agent);

    struct choices choices = placement_rank(arena, &lab, &job);

    if (placement_check(arena, choices, err) < 0)
        return err->text;
    struct batch batch = {
        .scheduler = profile.scheduler,
        .cluster = name,
        .work_dir = "/w",
        .job_id = "1",
        .attempt_id = "t",
        .nonce = "n",
        .spec = &(struct spec){ .name = "job" },
        .offer = &choices.items[0].view.offer,
        .shape = &choices.items[0].view.shape,
    };

    assert_ok(batch_render(arena, &batch, &text, err));
    struct texts lines = text_words(arena, text, "\n");

    FOR_EACH (line, lines) {
        const char *directive = text_or(text_after(*line, "#SBATCH "), text_after(*line, "#PBS "));

        if (directive && !strstr(directive, "berth-") && !strstr(directive, "/w/")
            && !strstr(directive, "--export")
            && !texts_have(TEXTS("-r", "-m", "-j", "-S", "-o", "-e", "-k"),
                           text_until(arena, directive, " ")))
            LIST_ADD(arena, kept, directive);
    }
    return texts_join(arena, kept, " ");
}

static const char *header(const char *site, struct resources resources)
{
    return header_at(site, resources, (struct needs){ 0 });
}

static void test_jean_zay_has_its_constraint_a_qos_by_time_and_no_mem(void **state)
{
    struct resources training = {
        .gpus = 1, .gpu_models = words("v100"), .gpu_mem_gb = 32, .time_s = HOURS(99)
    };

    assert_text(header("jean-zay", training),
                "--partition=gpu_p13 --account=abc@v100 --nodes=1 --cpus-per-task=10 --gres=gpu:1 "
                "--time=99:00:00 --constraint=v100-32g --qos=qos_gpu-t4 --hint=nomultithread");
    training.time_s = HOURS(20);
    training.mem_mib = 60 * KIB;
    assert_text(header("jean-zay", training),
                "--partition=gpu_p13 --account=abc@v100 --nodes=1 --cpus-per-task=16 --gres=gpu:1 "
                "--time=20:00:00 --constraint=v100-32g --qos=qos_gpu-t3 --hint=nomultithread");
    assert_contains(header_at("jean-zay",
                              (struct resources){ .gpus = 1, .gpu_models = words("v100") },
                              (struct needs){ .site.qos = "qos_gpu-dev" }),
                    "--qos=qos_gpu-dev");
    assert_contains(
        header("jean-zay",
               (struct resources){ .gpus = 1, .gpu_models = words("a100"), .time_s = HOURS(21) }),
        "none of its QoS allows 21h");
    assert_contains(
        header_at("jean-zay", (struct resources){ 0 }, (struct needs){ .prepare = true }),
        "--partition=prepost");
}

static void test_rtu_has_fixed_cores_a_feature_and_an_account(void **state)
{
    struct resources k40 = {
        .gpus = 1, .cpus = 2, .gpu_models = words("k40"), .mem_mib = 40 * KIB, .time_s = HOURS(96)
    };

    assert_text(
        header("rtu", k40),
        "-q batch -A abc -l nodes=1:ppn=12:gpus=1,feature=k40 -l mem=40gb -l walltime=96:00:00");
    assert_contains(header("rtu", (struct resources){ .gpus = 2, .gpu_models = words("v100") }),
                    "nodes=1:ppn=16:gpus=2,feature=v100");
    k40.cpus = 13;
    assert_contains(header("rtu", k40), "allows 12 CPUs for each GPU");
}

static void test_yen_allows_a_day_and_four_gpus(void **state)
{
    assert_text(header("yen", (struct resources){ .gpus = 1, .cpus = 20, .time_s = HOURS(24) }),
                "--partition=gpu --nodes=1 --cpus-per-task=20 --gres=gpu:1 --time=24:00:00");
    assert_contains(header("yen", (struct resources){ .gpus = 1, .time_s = HOURS(25) }),
                    "its time limit is 1d");
    assert_contains(header("yen", (struct resources){ .gpus = 8, .nodes = 2 }),
                    "allows 4 GPUs per user");
}

static void test_griffith_has_its_second_server_and_its_group(void **state)
{
    assert_text(
        header("griffith",
               (struct resources){ .gpus = 1, .mem_mib = 32 * KIB, .time_s = HOURS(300) }),
        "-q dljun@n060 -A deeplearning -l select=1:ncpus=1:ngpus=1:mem=32gb -l walltime=300:00:00 "
        "-W group_list=deeplearning");
}

static void test_marcc_has_six_cores_for_each_gpu(void **state)
{
    struct resources k80 = { .gpus = 2, .gpu_models = words("k80") };

    assert_text(header("marcc", k80),
                "--partition=gpuk80 --nodes=1 --cpus-per-task=12 --gres=gpu:2 --time=01:00:00");
    k80.cpus = 13;
    assert_contains(header("marcc", k80), "allows 6 CPUs for each GPU");
}

static void test_without_an_account_its_lines_become_comments(void **state)
{
    assert_text(preset_fill(arena, "  account: {account}@v100\n", NULL),
                "  # account: ACCOUNT@v100\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_jean_zay_has_its_constraint_a_qos_by_time_and_no_mem),
        TEST(test_rtu_has_fixed_cores_a_feature_and_an_account),
        TEST(test_yen_allows_a_day_and_four_gpus),
        TEST(test_griffith_has_its_second_server_and_its_group),
        TEST(test_marcc_has_six_cores_for_each_gpu),
        TEST(test_without_an_account_its_lines_become_comments),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
