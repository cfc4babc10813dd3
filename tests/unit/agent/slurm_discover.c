#include "offer_support.h"
#include "scheduler/slurm/discover.h"
#include "support.h"

static const struct slurm_site no_rules = { "", "" };

static const char *row(const char *partition, const char *gres, const char *features)
{
    return text_format(arena, "n|%s|up|infinite|n/a|idle|%s|gpu:0|0/8/0/8|1000|0|%s\n", partition,
                       gres, features);
}

static struct offers discover(const char *sinfo, const struct slurm_site *rules)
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
        { "gpu", "gpu:a100:4", "gpu80", "a100", 80, "--constraint=gpu80" },
        { "gpu-a100", "(null)", "(null)", "a100", 40, "" }, /* these two have no gres */
        { "rtx", "(null)", "gpu,v100", "v100", 16, "--constraint=v100" },
    };

    for (EACH_CASE(c, cases)) {
        struct offers offers = discover(row(c->partition, c->gres, c->features), &no_rules);

        assert_int_equal(offers.count, 1);
        assert_text(offers.items->gpu, c->gpu);
        assert_int_equal(offers.items->gpu_mem_gb, c->gpu_mem_gb);
        assert_text(texts_join(arena, offers.items->options, " "), c->options);
    }
}

#define CONFIG                                                                                     \
    "\nAccountingStorageEnforce = associations,limits,qos\nPreemptMode = REQUEUE\n"                \
    "PreemptType = preempt/qos\nSLURM_VERSION = 23.02.7\n"

static const char qos_table[] = "normal|1.000000||cluster||1-00:00:00|||||||||\n"
                                "high|4.000000|low|cluster|||||||||||\n"
                                "long|1.000000||cluster||7-00:00:00|gres/gpu=2||||||||\n"
                                "week|1.000000||cluster||3-00:00:00|||||||||\n"
                                "low|0.000000||cluster|||||||||||\n"
                                "nogpu|1.000000||cluster|||||gres/gpu=0||||||\n"
                                "four|1.000000||cluster||12:00:00|||gres/gpu=4||||||\n"
                                "over|1.000000||cluster|OverPartQOS|2-00:00:00|||||||||\n"
                                "shut|1.000000||cluster||||||||0|||\n";

/* The user's default account is lab, which is under physics. */
static struct offers discover_with(const char *config, const char *partition,
                                   const char *associations)
{
    struct slurm_site site = { config, text_format(arena, "PartitionName=gpu %s\n", partition),
                               .groups = words("users speech") };

    slurm_read_user(arena, "Welcome to the cluster\nlab\n", &site.accounts);
    slurm_read_associations(arena, associations, true, &site.accounts);
    slurm_read_associations(arena, "lab||physics||||||||||\nphysics||root||||||gres/gpu=16||||\n",
                            false, &site.accounts);
    slurm_read_qos(arena, qos_table, &site.accounts);
    return discover(row("gpu", "gpu:a40:4", "(null)"), &site);
}

static const char *qos_of(struct offers offers)
{
    struct texts found = { 0 };

    FOR_EACH (offer, offers)
        FOR_EACH (qos, offer->qos)
            LIST_ADD(arena, found,
                     text_format(arena, "%s%s%s:%dh:%d%s", texts_join(arena, qos->accounts, "+"),
                                 qos->accounts.count ? "/" : "", qos->name,
                                 (int)(qos->max_time_s / 3600), (int)qos->max_gpus,
                                 qos->preemptible ? "!" : ""));
    return texts_join(arena, found, " ");
}

static void test_the_qos_that_may_be_used_come_cheapest_first_with_their_limits(void **state)
{
    const struct {
        const char *partition, *associations, *qos; /* NAME:HOURS:GPUS, and ! if pre-emptible */
    } cases[] = {
        { "", "lab|ada|||normal|high,long,low,normal,week|||||||",
          "low:0h:16! normal:24h:16 week:72h:16 long:168h:2 high:0h:16" },
        { "AllowQos=long,other", "lab|ada|||normal|long,normal|||||||", "long:168h:2" },
        { "AllowQos=ALL DenyQos=long", "lab|ada|||normal|long,normal|||||||", "normal:24h:16" },
        { "AllowQos=other", "lab|ada|||normal|long,normal|||||||", "" },
        { "QoS=four", "lab|ada|||normal|normal,over|||||||", "normal:12h:4 over:48h:4" },
        { "", "lab|ada||||high|06:00:00|gres/gpu:a40=3|||||", "high:6h:3" },
        { "", "lab|ada||||nogpu,shut|||||||", "" },
        { "", "lab|ada||||normal|||||||\nlab|ada||gpu||week|||||||", "week:72h:16" },
        { "", "lab|ada||||normal||||||0|", "" },
        { "", "lab|ada||cpu||normal|||||||", "" },
        { "", "lab|ada||||normal|||||||\nbio|ada||||week|||||||",
          "lab/normal:24h:16 bio/week:72h:0" },
    };

    for (EACH_CASE(c, cases))
        assert_string_equal(qos_of(discover_with(CONFIG, c->partition, c->associations)), c->qos);
}

static void test_a_limit_on_what_a_user_holds_is_the_offers(void **state)
{
    const char *own = "lab|ada||||normal|||||||";

    assert_int_equal(discover_with(CONFIG, "QoS=four", own).items->max_gpus, 4);
    assert_int_equal(discover_with(CONFIG, "", own).items->max_gpus, 16);
    assert_int_equal(discover_with("\nAccountingStorageEnforce = none\n", "", own).items->max_gpus,
                     0);
}

static void test_the_sites_rules_are_read(void **state)
{
    const struct site_rules *rules =
        &discover_with("\nDefMemPerCPU = 4000\nMaxMemPerCPU = 8000\nPriorityFlags = MAX_TRES\n",
                       "DefMemPerNode=900 MaxMemPerNode=UNLIMITED RootOnly=YES ReqResv=YES "
                       "JobDefaults=DefCpuPerGPU=8,DefMemPerGPU=64 "
                       "TRESBillingWeights=cpu=0.5,Mem=0.25G,GRES/gpu=2,GRES/gpu:a40=7",
                       "lab|ada||||normal|||||||")
             .items->rules;

    assert_true(rules->is_root_only && rules->needs_reservation && !rules->whole_nodes);
    assert_int_equal(rules->mem_per_cpu_mib, 0);
    assert_int_equal(rules->mem_per_node_mib, 900);
    assert_int_equal(rules->max_mem_per_cpu_mib, 8000);
    assert_int_equal(rules->cpus_per_gpu, 8);
    assert_int_equal(rules->mem_per_gpu_mib, 64);
    assert_int_equal(rules->weights.cpu, MILLION / 2);
    assert_int_equal(rules->weights.gib, MILLION / 4);
    assert_int_equal(rules->weights.gpu, 7 * MILLION);
    assert_int_equal(rules->weights.combine, COMBINE_MAX);
}

static void test_offers_have_distinct_names_and_the_default_partition_is_first(void **state)
{
    struct texts rows = TEXTS(row("Big", "(null)", "(null)"), row("big", "(null)", "(null)"),
                              row("p13*", "gpu:4", "v100-16g"), row("p13*", "gpu:4", "v100-32g"),
                              row("p13*", "gpu:4", "v100-32g"));

    assert_string_equal(names(discover(texts_join(arena, rows, ""), &no_rules)),
                        "p13-v100-16g p13-v100-32g big big-2");
}

static void test_a_partition_is_offered_with_the_accounts_and_groups_that_it_admits(void **state)
{
    const struct {
        const char *config, *setting;
        const char *accounts; /* the default, then others; with ! if it must be named */
    } cases[] = {
        { CONFIG, "AllowAccounts=ALL", "lab,bio chem" },
        { CONFIG, "AllowAccounts=bio,lab", "lab,bio" },
        { CONFIG, "AllowAccounts=bio", "!bio," },
        { CONFIG, "DenyAccounts=lab", "!,bio chem" },
        { CONFIG, "AllowAccounts=lab2", NULL },
        { CONFIG, "AllowAccounts=physics", "lab," },
        { "\nSLURM_VERSION = 22.05.8\n", "AllowAccounts=physics", NULL },
        { CONFIG, "AllowGroups=staff,speech", "lab,bio chem" },
        { CONFIG, "AllowGroups=staff", NULL },
    };

    for (EACH_CASE(c, cases)) {
        struct offers offers = discover_with(
            c->config, c->setting,
            "bio|ada||||normal|||||||\nchem|ada||||normal|||||||\nlab|ada||||normal|||||||");
        const struct offer *offer = offers.items;

        assert_text(offers.count == 0
                        ? NULL
                        : text_format(arena, "%s%s,%s", offer->needs_account ? "!" : "",
                                      text_or(offer->default_account, ""),
                                      texts_join(arena, offer->accounts, " ")),
                    c->accounts);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_the_model_is_found_in_a_type_a_feature_or_the_partitions_name),
        TEST(test_the_qos_that_may_be_used_come_cheapest_first_with_their_limits),
        TEST(test_the_sites_rules_are_read),
        TEST(test_a_limit_on_what_a_user_holds_is_the_offers),
        TEST(test_offers_have_distinct_names_and_the_default_partition_is_first),
        TEST(test_a_partition_is_offered_with_the_accounts_and_groups_that_it_admits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
