#include "config/profile.h"

#include "berth/base/embedded.h"
#include "profile/read.h"
#include "profile/write.h"
#include "support.h"

extern const struct embedded_file site_presets[];

#define HEAD "scheduler: slurm\nwork_dir: /w\n"

/* As the manual shows it. */
static const char example[] =
    "scheduler: slurm\n"
    "work_dir: /scratch/ada/berth  # visible from the compute nodes\n"
    "serves: [ada]  # a lab account lists more names, or all\n"
    "poll: 30s\n"
    "max_queued: 50\n"
    "offers:\n"
    "  v100-32g-long:\n"
    "    partition: gpu_p13\n"
    "    gpu: v100\n"
    "    gpu_mem: 32G\n"
    "    cpus_per_gpu: 10\n"
    "    max_time: 100:00:00\n"
    "    account: abc@v100\n"
    "    options: [--constraint=v100-32g, --qos=qos_gpu-t4]\n"
    "envs:  # --env torch runs these lines first\n"
    "  torch: |\n"
    "    module purge\n"
    "    module load pytorch-gpu/py3/2.3.0\n"
    "data:  # --data imagenet sets $BERTH_DATA_IMAGENET\n"
    "  imagenet: /datasets/imagenet\n"
    "aliases:  # lets a script that was written for another site run here\n"
    "  modules: {anaconda3: miniforge/24.9}\n";

static struct profile must_read(const char *yaml)
{
    struct profile profile;

    assert_ok(profile_read(arena, yaml, &profile, err));
    return profile;
}

static void test_the_manuals_example_is_read_with_either_line_end(void **state)
{
    const char *cases[] = { example, texts_join(arena, text_split(arena, example, '\n'), "\r\n"),
                            text_format(arena, "\xef\xbb\xbf%s", example) };

    for (EACH_CASE(c, cases)) {
        struct profile profile = must_read(*c);
        const struct offer *offer = offer_named(profile.offers, "v100-32g-long");

        assert_text(profile.scheduler, "slurm");
        assert_text(profile.work_dir, "/scratch/ada/berth");
        assert_text(texts_join(arena, profile.serves, " "), "ada");
        assert_non_null(offer);
        assert_text(offer->partition, "gpu_p13");
        assert_text(offer->gpu, "v100");
        assert_int_equal(offer->gpu_mem_gb, 32);
        assert_int_equal(offer->cpus_per_gpu, 10);
        assert_int_equal(offer->max_time_s, 100 * 3600);
        assert_text(offer->account, "abc@v100");
        assert_text(texts_join(arena, offer->options, " "),
                    "--constraint=v100-32g --qos=qos_gpu-t4");
    }
}

static void test_what_is_left_out_has_a_default(void **state)
{
    struct profile profile = must_read(HEAD "offers:\n  cpu:\n  big: {GPU: A100, max-time: 2h}\n");

    assert_int_equal(profile.poll_s, 30);
    assert_int_equal(profile.max_queued, 200);
    assert_int_equal(profile.offers.count, 2);
    assert_null(profile.offers.items[0].gpu);
    assert_text(profile.offers.items[1].gpu, "a100");
    assert_int_equal(profile.offers.items[1].gpu_mem_gb, 40);
    assert_int_equal(profile.offers.items[1].max_time_s, 7200);
}

static void test_what_is_written_is_read_back(void **state)
{
    struct offer offers[] = {
        { .name = "no" },
        { .name = "slice",
          .partition = "a,b",
          .gpu = "a100-3g",
          .gres = "a100_3g.20gb",
          .gpu_mem_gb = 20,
          .cpus_per_gpu = 4,
          .min_cpus_per_gpu = 2,
          .max_cpus_per_gpu = 6,
          .mem_per_cpu_mib = 3900,
          .max_time_s = 360001,
          .default_time_s = 90,
          .max_gpus = 8,
          .account = "@abc",
          .options = TEXTS("--constraint=[a|b]&c", "--comment=it's: #1, ok") },
    };
    struct profile written = { .scheduler = "slurm",
                               .scheduler_env = words("SLURM_CONF=/etc/a:b"),
                               .work_dir = "/scratch/Ada's work #2",
                               .serves = words("ada bob@lab"),
                               .poll_s = 90,
                               .max_queued = 7,
                               .offers = { .items = offers, .count = COUNT(offers) } };
    struct profile found =
        must_read(text_format(arena, "%s%s", profile_write(arena, &written, NULL),
                              profile_write_offers(arena, written.offers)));

    assert_text(found.work_dir, written.work_dir);
    assert_text(texts_join(arena, found.scheduler_env, " "), "SLURM_CONF=/etc/a:b");
    assert_text(texts_join(arena, found.serves, " "), "ada bob@lab");
    assert_int_equal(found.poll_s, 90);
    assert_int_equal(found.max_queued, 7);
    assert_int_equal(found.offers.count, COUNT(offers));
    for (size_t i = 0; i < COUNT(offers); i++)
        assert_string_equal(record_write(arena, &offer_schema, &found.offers.items[i]),
                            record_write(arena, &offer_schema, &offers[i]));
}

static void test_what_is_written_fits_80_columns_with_a_long_path_and_any_preset(void **state)
{
    struct profile profile = must_read(example);

    profile.work_dir = "/lustre/fswork/projects/rech/abc/uxy12ab/berth/work";
    struct texts own = text_split(arena, profile_write(arena, &profile, NULL), '\n');

    FOR_EACH (line, own)
        assert_in_range(strlen(*line), 0, 80);
    for (const struct embedded_file *preset = site_presets; preset->name; preset++) {
        struct texts lines = text_split(arena, profile_write(arena, &profile, preset->text), '\n');

        FOR_EACH (line, lines)
            if (strlen(*line) > 80)
                fail_msg("%s: %s", preset->name, *line);
    }
}

static void test_a_mistake_is_named_with_its_line(void **state)
{
    const struct {
        const char *yaml, *message;
    } cases[] = {
        { "", "`scheduler` is missing" },
        { "scheduler: slurm\n", "`work_dir` is missing" },
        { HEAD "offers:\n", "`offers` is empty" },
        { HEAD "offers: {a: {}}\nadjust: {a: off}\n", "`adjust` is for discovered offers" },
        { HEAD "adjust:\n  a: {gpus: 4}\n", "line 4: unknown key 'gpus'" },
        { "- a\n", "line 1: expected" },
        { "scheduler: lsf\n", "line 1: scheduler" },
        { "work_dir: scratch\n", "line 1: work_dir" },
        { "work_dir: /scratch/$USER\n", "line 1: work_dir" },
        { "work_dir: /scratch/%j\n", "line 1: work_dir" },
        { HEAD "pol: 30s\n", "line 3: unknown key 'pol'" },
        { HEAD "poll: soon\n", "line 3: poll" },
        { HEAD "poll: [1, 2]\n", "line 3: poll: must be a single value" },
        { HEAD "work_dir: /x\n", "line 3: work_dir is given twice" },
        { HEAD "serves: [\xff]\n", "line 3" },
        { HEAD "offers:\n\tgpu:\n", "line 4: it is indented with a tab" },
        { HEAD "offers:\r\n  a:\r\n    gpus: 4\r\n", "line 5: unknown key 'gpus'" },
        { HEAD "offers:\n  a:\n  a:\n", "line 5: a is given twice" },
        { HEAD "offers:\n  a: {partition: two words}\n", "line 4: partition" },
        { HEAD "offers:\n  a: {options: [qos=long]}\n", "line 4: options" },
        { HEAD "offers:\n  a: {options: [\"-C a\\nid\"]}\n", "line 4: options" },
        { HEAD "offers: &loop {a: *loop}\n", "line 3" },
        { repeated('[', 10000), "nest" },
    };
    struct profile profile;

    for (EACH_CASE(c, cases)) {
        assert_true(profile_read(arena, c->yaml, &profile, err) < 0);
        assert_contains(err->text, c->message);
    }
}

static void test_an_adjustment_changes_only_what_it_names(void **state)
{
    struct offers discovered = { 0 };
    struct profile profile;

    LIST_ADD(arena, discovered, { "gpu-a100", "gpu", "a100", .gpu_mem_gb = 80, .max_time_s = 60 });
    LIST_ADD(arena, discovered,
             { "gpu-a40", "gpu", "a40", .gpu_mem_gb = 48, .options = words("-Ca40") });
    LIST_ADD(arena, discovered, { "debug", "debug" });
    LIST_ADD(arena, discovered, { "spare", "spare", "unknown", .preemptible = true });
    assert_ok(profile_read_with(arena,
                                HEAD "adjust:\r\n  Debug: OFF\r\n  gpu: {options: [--nice]}\r\n"
                                     "  spare: {gpu: v100, preemptible: no}\r\n  gone: off\r\n"
                                     "  login: {prepare: login}\r\n",
                                discovered, &profile, err));
    assert_string_equal(profile_write_offers(arena, profile.offers),
                        "offers:\n"
                        "  gpu-a100:\n    partition: gpu\n    gpu: a100\n    gpu_mem: 80G\n"
                        "    max_time: 1m\n    options: [--nice]\n"
                        "  gpu-a40:\n    partition: gpu\n    gpu: a40\n    gpu_mem: 48G\n"
                        "    options: [-Ca40, --nice]\n"
                        "  spare:\n    partition: spare\n    gpu: v100\n    gpu_mem: 16G\n"
                        "  login:\n    prepare: login\n");
    assert_text(texts_join(arena, profile.unmatched, " "), "gone");
}

#define WRITTEN_BY_JOIN "# then an ended job's folder is deleted; or unlimited"

static void test_only_the_keep_that_nobody_chose_is_migrated_away(void **state)
{
    static const struct {
        const char *line;
        int64_t days;
    } cases[] = {
        { "keep: 30d                  " WRITTEN_BY_JOIN, 0 },
        { "keep:  30d\t" WRITTEN_BY_JOIN " ", 0 },
        { "keep: 7d                   " WRITTEN_BY_JOIN, 7 },
        { "keep: 30d", 30 },
        { "keep: 30d # our disk is small", 30 },
        { "# keep: 30d " WRITTEN_BY_JOIN, 0 },
    };

    for (EACH_CASE(c, cases)) {
        const char *yaml = profile_migrate(
            arena,
            text_format(arena, "scheduler: local\n%s\nwork_dir: /w\noffers: {a: {}}\n", c->line));
        struct profile migrated;

        assert_ok(profile_read(arena, yaml, &migrated, err));
        assert_int_equal(migrated.keep_s, c->days * 24 * 3600);
        assert_ptr_equal(profile_migrate(arena, yaml), yaml);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_only_the_keep_that_nobody_chose_is_migrated_away),
        TEST(test_the_manuals_example_is_read_with_either_line_end),
        TEST(test_an_adjustment_changes_only_what_it_names),
        TEST(test_what_is_left_out_has_a_default),
        TEST(test_what_is_written_is_read_back),
        TEST(test_what_is_written_fits_80_columns_with_a_long_path_and_any_preset),
        TEST(test_a_mistake_is_named_with_its_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
