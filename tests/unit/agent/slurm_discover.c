#include "offer_support.h"
#include "scheduler/slurm/discover.h"
#include "support.h"

static const struct slurm_rules no_rules = {
    .partitions = "", .qos_table = "", .account = "", .qos = ""
};

static const char *row(const char *partition, const char *gres, const char *features)
{
    return text_format(arena, "n|%s|up|infinite|n/a|idle|%s|gpu:0|0/8/0/8|1000|0|%s\n", partition,
                       gres, features);
}

static struct offers discover(const char *sinfo, const struct slurm_rules *rules)
{
    return checked(slurm_discover_offers(arena, slurm_read_sinfo(arena, sinfo), rules));
}

static void test_the_model_is_found_in_a_type_a_feature_or_the_partitions_name(void **state)
{
    const struct {
        const char *partition, *gres, *features, *gpu;
        int64_t gpu_mem_gb;
        const char *options;
    } cases[] = {
        { "cpu", "(null)", "a100", NULL, 0, "" },
        { "gpu", "gpu:a100:4", "(null)", "a100", 40, "" },
        { "gpu", "gpu:a100-sxm4-80gb:4", "(null)", "a100", 80, "" },
        { "gpu", "gpu:a100_3g.20gb:4", "(null)", "a100-3g", 20, "" },
        { "gpu", "gpu:a40:4", "ib,256gb", "a40", 48, "" },
        { "gpu_p13", "gpu:4", "v100-32g", "v100", 32, "--constraint=v100-32g" },
        { "gpu", "gpu:4", "GPU_GEN:VLT,GPU_SKU:V100_SXM2,GPU_MEM:32GB", "v100", 32,
          "--constraint=GPU_SKU:V100_SXM2&GPU_MEM:32GB" },
        { "gpuk80", "gpu:4", "(null)", "k80", 12, "" },
        { "gpu_rome_a100_80", "gpu:4", "(null)", "a100", 80, "" },
        { "gpu", "gpu:Kepler:2", "(null)", "kepler", 0, "" },
        { "gpu", "gpu:2", "(null)", "unknown", 0, "" },
    };

    for (EACH_CASE(c, cases)) {
        struct offers offers = discover(row(c->partition, c->gres, c->features), &no_rules);

        assert_int_equal(offers.count, 1);
        assert_text(offers.items->gpu, c->gpu);
        assert_int_equal(offers.items->gpu_mem_gb, c->gpu_mem_gb);
        assert_text(texts_join(arena, offers.items->options, " "), c->options);
    }
}

static void test_a_partitions_qos_limits_its_offers(void **state)
{
    const char *rows = recorded("sinfo-typed-gpus.txt", "sinfo -hN").out;
    struct slurm_rules rules = {
        .partitions = recorded("scontrol-show-partition.txt", "scontrol -o").out,
        .qos_table = "normal||\ngpu||gres/gpu=4\n",
        .account = "lab",
        .qos = "normal",
    };
    struct offers offers =
        discover(recast(rows, "$0|$1|up|1-00:00:00|2:00:00|mixed|$2|$3|$5|$6|$7|$4"), &rules);
    const struct offer *a40 = offer_named(offers, "gpu-a40");

    assert_string_equal(names(offers), "normal gpu-a30 gpu-a40");
    assert_int_equal(offers.items[0].max_gpus, 0);
    assert_int_equal(a40->max_gpus, 4);
    assert_int_equal(a40->max_time_s, 86400);
    assert_int_equal(a40->default_time_s, 7200);
    assert_text(a40->gres, "a40");
    assert_text(a40->account, "lab");
}

static void test_the_default_qos_limits_the_time(void **state)
{
    struct slurm_rules rules = { .partitions = "",
                                 .qos_table = recorded("sacctmgr-qos.txt", "sacctmgr").out,
                                 .account = "lab",
                                 .qos = "qos_gpu-t3" };

    assert_int_equal(discover(row("gpu_p13*", "gpu:4", "v100-32g"), &rules).items->max_time_s,
                     20 * 3600);
}

static void test_offers_have_distinct_names_and_the_default_partition_is_first(void **state)
{
    struct texts rows = TEXTS(row("Big", "(null)", "(null)"), row("big", "(null)", "(null)"),
                              row("p13*", "gpu:4", "v100-16g"), row("p13*", "gpu:4", "v100-32g"),
                              row("p13*", "gpu:4", "v100-32g"));

    assert_string_equal(names(discover(texts_join(arena, rows, ""), &no_rules)),
                        "p13-v100-16g p13-v100-32g big big-2");
}

static void test_a_partition_that_bars_the_account_is_not_offered(void **state)
{
    const struct {
        const char *setting;
        size_t offers;
    } cases[] = {
        { "AllowAccounts=ALL", 1 },    { "AllowAccounts=bio,lab", 1 }, { "AllowAccounts=lab2", 0 },
        { "DenyAccounts=bio,lab", 0 }, { "DenyAccounts=bio", 1 },
    };
    struct slurm_rules rules = no_rules;

    rules.account = "lab";
    for (EACH_CASE(c, cases)) {
        rules.partitions = text_format(
            arena, "PartitionName=gpu2 DenyAccounts=lab\nPartitionName=gpu %s State=UP\n",
            c->setting);
        assert_int_equal(discover(row("gpu", "gpu:4", "(null)"), &rules).count, c->offers);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_the_model_is_found_in_a_type_a_feature_or_the_partitions_name),
        TEST(test_a_partitions_qos_limits_its_offers),
        TEST(test_the_default_qos_limits_the_time),
        TEST(test_offers_have_distinct_names_and_the_default_partition_is_first),
        TEST(test_a_partition_that_bars_the_account_is_not_offered),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
