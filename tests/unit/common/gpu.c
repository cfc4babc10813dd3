#include "berth/model/gpu.h"

#include "support.h"

struct spelling {
    const char *text, *model;
    int64_t memory_gb;
};

static void assert_identified(const struct spelling *spelling)
{
    assert_text(gpu_identify(arena, spelling->text).model, spelling->model);
    assert_int_equal(gpu_identify(arena, spelling->text).memory_gb, spelling->memory_gb);
}

static void test_the_spellings_of_real_sites_are_understood(void **state)
{
    const struct spelling cases[] = {
        { "v100-16g", "v100", 16 },
        { "A100", "a100", 0 },
        { "GPU_MODEL:A30", "a30", 0 },
        { "GPU_MEMORY:24GiB", NULL, 24 },
        { "GPU_MEM:32GB", NULL, 32 },
        { "GPU_SKU:V100_SXM2", "v100", 0 },
        { "GPU_SKU:V100S_PCIE", "v100s", 0 },
        { "GPU_SKU:TESLA_P40", "p40", 0 },
        { "GPU_SKU:RTX_2080Ti", "rtx2080ti", 0 },
        { "nvidia_a100-pcie-40gb", "a100", 40 },
        { "geforce_rtx_2060", "rtx2060", 0 },
        { "tesla_v100-sxm3-32gb", "v100", 32 },
        { "nvidia_h200_nvl", "h200", 0 },
        { "nvidia_geforce_rtx_4090", "rtx4090", 0 },
        { "nvidia_titan_x", "titanx", 0 },
        { "a100-sxm4-80gb", "a100", 80 },
        { "NVlink_A100_40GB", "a100", 40 },
        { "48gb", NULL, 48 },
        { "MI100", "mi100", 0 },
        { "1080Ti", "gtx1080ti", 0 },
        { "rtx_8000", "rtx8000", 0 },
        { "rtx_a6000", "a6000", 0 },
        { "rtxa4000", "a4000", 0 },
        { "RTXPRO6000BW", "rtxpro6000", 0 },
        { "gpuk80", "k80", 0 },
        { "gpuA100x4", "a100", 0 },
        { "dgxa100", "a100", 0 },
        { "t4v2", "t4", 0 },
        { "h100nvl", "h100", 94 },
        { "nvidia_h100_nvl", "h100", 94 },
        { "h100-96", "h100", 94 },
        { "a6000ada", "rtx6000ada", 0 },
        { "rtx_a6000_ada", "rtx6000ada", 0 },
        { "6000ada", "rtx6000ada", 0 },
        { "ada6000", "rtx6000ada", 0 },
        { "nvidia_rtx_4000_sff_ada_generation", "rtx4000ada", 0 },
        { "rtx4090_ada", "rtx4090", 0 },
        { "nvidia_gh200_120gb", "gh200", 96 },
        { "nvidia_gh200_144g_hbm3e", "gh200", 144 },
        { "a100l", "a100", 80 },
        { "a10080", "a100", 80 },
        { "a10040gb", "a100", 40 },
        { "v100l", "v100", 32 },
        { "p100l", "p100", 16 },
        { "h200-140gb", "h200", 140 },
        { "a100_no_mig", "a100", 0 },
        { "volta32gb", "v100", 32 },
        { "gpu80", NULL, 80 },
        { "gpup100", "p100", 0 },
        { "gpu_rome_a100_80", "a100", 80 },
        { "K40c", "k40", 0 },
        { "K20Xm", "k20x", 0 },
    };

    for (EACH_CASE(c, cases))
        assert_identified(c);
}

static void test_a_slice_has_its_own_memory_and_not_its_parents(void **state)
{
    const struct spelling cases[] = {
        { "nvidia_a100_3g.20gb", "a100-3g", 20 },
        { "nvidia_a100_1g.5gb", "a100-1g", 5 },
        { "h200_3g.71gb", "h200-3g", 71 },
        { "a100_1g.10gb+me", "a100-1g", 10 },
        { "a100_1c.3g.20gb", "a100-3g", 20 },
        { "a100_80gb_2g.20gb", "a100-2g", 20 },
        { "h100-47", "h100-47gb", 47 },
        { "a100_20gb", "a100-20gb", 20 },
        { "a100-5g", "a100-5gb", 5 },
        { "a100_3g40gb", "a100-3g", 40 },
        { "nvidia_h100_nvl_3g.47gb", "h100-3g", 47 },
        { "a100l.2g.20gb", "a100-2g", 20 },
        { "1g.10gb", "mig-1g", 10 },
        { "a100_80gb_3g", "a100-3g", 0 },
        { "a100mig", "a100-mig", 0 },
        { "a100-80gb-mig", "a100-mig", 0 },
        { "mig_a100", "a100-mig", 0 },
    };

    for (EACH_CASE(c, cases)) {
        assert_identified(c);
        assert_text(gpu_model_name(arena, c->model), c->model);
    }
}

static void test_a_prefix_is_not_the_model(void **state)
{
    const char *cases[] = { "a10", "a100", "a40",   "a4000", "l4",    "l40",  "l40s",
                            "h20", "h200", "gh200", "b200",  "gb200", "p100", "gp100" };

    for (EACH_CASE(c, cases))
        assert_identified(&(struct spelling){ text_format(arena, "nvidia_%s", *c), *c, 0 });
}

static void test_other_words_and_digits_say_nothing(void **state)
{
    const struct spelling cases[] = {
        { "v100_4way", "v100", 0 },
        { "a100-sxm4", "a100", 0 },
        { "a100_8", "a100", 0 },
        { "a100-128", "a100", 0 },
        { "t4-48", "t4", 0 },
        { "a100_512gb", "a100", 0 },
        { "nvidia_gh200_480gb", "gh200", 0 },
        { "ada" },
        { "ada1234" },
        { "a1000" },
        { "titan" },
        { "mig" },
        { "cc70" },
        { "GPU_CC:8.0" },
        { "GPU_GEN:VLT" },
        { "gpu_p13" },
        { "rtx" },
        { "tesla" },
        { "any" },
        { "" },
    };

    for (EACH_CASE(c, cases))
        assert_identified(c);
    assert_text(gpu_model_name(arena, "Kepler"), "kepler");
}

static void test_a_bare_name_promises_only_the_smallest_size(void **state)
{
    const struct {
        const char *model;
        int64_t memory_gb;
    } cases[] = {
        { "v100", 16 },  { "a100", 40 },  { "h100", 80 },  { "k80", 12 },   { "a30", 24 },
        { "a40", 48 },   { "l40s", 48 },  { "h200", 141 }, { "gh200", 96 }, { "mi100", 32 },
        { "mi210", 64 }, { "kepler", 0 }, { NULL, 0 },
    };

    for (EACH_CASE(c, cases))
        assert_int_equal(gpu_least_memory_gb(c->model), c->memory_gb);
}

static void test_a_model_of_one_size_has_it_however_it_is_spelled(void **state)
{
    const struct spelling cases[] = {
        { "a6000ada", "rtx6000ada", 48 },
        { "h800", "h800", 80 },
        { "rtx_a4500", "a4500", 20 },
        { "a5500", "a5500", 24 },
        { "quadro_rtx_5000", "rtx5000", 16 },
        { "nvidia_rtx_5000_ada_generation", "rtx5000ada", 32 },
        { "titan_rtx", "titanrtx", 24 },
        { "titanv", "titanv", 12 },
        { "nvidia_titan_xp", "titanxp", 12 },
        { "geforce_rtx_3080", "rtx3080", 10 },
        { "nvidia_geforce_rtx_5090", "rtx5090", 32 },
        { "h100-47", "h100-47gb", 47 },
        /* Names that `berth-agent join` wrote for a workstation before the catalogue had these
         * models. */
        { "rtxa4500", "a4500", 20 },
        { "rtx5000adageneration", "rtx5000ada", 32 },
        { "h800pcie", "h800", 80 },
    };

    for (EACH_CASE(c, cases)) {
        assert_text(gpu_model_name(arena, c->text), c->model);
        assert_text(gpu_model_name(arena, c->model), c->model);
        assert_int_equal(gpu_least_memory_gb(c->model), c->memory_gb);
    }
}

static void test_each_generation_is_faster_than_the_last(void **state)
{
    const char *models[] = { "unknown", "k80", "p100", "v100", "a100", "h100", "b200" };

    for (size_t i = 1; i < COUNT(models); i++)
        assert_true(gpu_speed(models[i]) > gpu_speed(models[i - 1]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_the_spellings_of_real_sites_are_understood),
        TEST(test_a_slice_has_its_own_memory_and_not_its_parents),
        TEST(test_a_prefix_is_not_the_model),
        TEST(test_other_words_and_digits_say_nothing),
        TEST(test_a_bare_name_promises_only_the_smallest_size),
        TEST(test_a_model_of_one_size_has_it_however_it_is_spelled),
        TEST(test_each_generation_is_faster_than_the_last),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
