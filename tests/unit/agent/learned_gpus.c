#include "config/learned_gpus.h"

#include "attempt/gpu_records.h"
#include "support.h"

#define A100_80 "81920,NVIDIA A100 80GB PCIe"
#define A100_40 "40960,NVIDIA A100-PCIE-40GB"

static struct agent agent;
static struct survey survey;
static struct order order;
static struct shape shape;

/* The offer "old" has the nodes n1 to n3, and "new" has n3 and n4. */
static void set_up(void)
{
    agent = (struct agent){ .dir = temporary_folder() };
    survey = (struct survey){ 0 };
    LIST_ADD(arena, survey.offers, { "old", .gpu = "tesla", .gres = "tesla" });
    LIST_ADD(arena, survey.offers, { "new", .gpu = "a100", .gres = "a100", .gpu_mem_gb = 40 });
    LIST_ADD(arena, survey.kinds, { .offers = words("old"), .hosts = words("n[1-3]") });
    LIST_ADD(arena, survey.kinds, { .offers = words("new"), .hosts = words("n[3-4]") });
    order = (struct order){ .offer = survey.offers.items, .shape = &shape };
    shape = (struct shape){ 0 };
}

static void job_finds(const char *node, const char *record, int64_t days_ago)
{
    const char *folder = temporary_folder();

    put_file(folder, "devices.0", record);
    struct learned_gpus devices = gpu_records_devices(arena, folder, &(struct run){ .node = node });

    FOR_EACH (device, devices)
        device->seen_at -= days_ago * DAY_MS;
    assert_ok(gpu_records_learn(arena, &agent, &order, &survey, devices, err));
}

/* "MODEL GB" of each offer. */
static const char *offered(void)
{
    const struct survey *copy = record_copy(arena, &survey_schema, &survey);
    struct texts shown = { 0 };

    learned_gpus_apply(arena, &agent, copy->offers);
    for (size_t i = 0; i < copy->offers.count; i++) {
        const struct offer *offer = &copy->offers.items[i];

        assert_text(offer->name, survey.offers.items[i].name);
        assert_text(offer->gres, survey.offers.items[i].gres);
        LIST_ADD(arena, shown, text_format(arena, "%s %d", offer->gpu, (int)offer->gpu_mem_gb));
    }
    return texts_join(arena, shown, ", ");
}

static void test_an_offer_gets_the_model_and_the_nominal_size_that_its_job_found(void **state)
{
    const struct {
        const char *record, *offered;
    } cases[] = {
        { "0:3B,32480,Tesla V100-SXM2-32GB\n", "v100 32, a100 40" },
        { "0:3B,97871,NVIDIA GH200 120GB\n", "gh200 96, a100 40" },
        { "0:3B,6144,NVIDIA GeForce GTX 1660\n", "gtx1660 6, a100 40" },
        { "MIG-c7,,NVIDIA A100 80GB PCIe MIG 3g.40gb\n", "a100-3g 40, a100 40" },
        { "0:3B," A100_80 "\n0:5E," A100_40 "\n", "a100 40, a100 40" },
        { "0:3B," A100_80 "\n0:5E,15360,Tesla T4\n", "tesla 16, a100 40" },
        { "0:3B,[N/A],Graphics Device\n", "tesla 0, a100 40" },
        { "0:3B,99999999999999,\xff\x1b[2J\n\"\xff\",1024,T4\n,,\n,\n", "tesla 0, a100 40" },
    };

    for (EACH_CASE(c, cases)) {
        set_up();
        job_finds("n1", c->record, 0);
        assert_text(offered(), c->offered);
    }
}

static void test_only_an_older_driver_than_the_usual_changes_an_offers_cuda(void **state)
{
    const struct {
        const char *line, *cuda;
    } cases[] = { { "cuda 11.8", "11.8" }, { "cuda 13.0", NULL }, { "cuda $(x)", NULL }, { "" } };

    for (EACH_CASE(c, cases)) {
        set_up();
        job_finds("n1", text_format(arena, "0:3B," A100_80 "\n%s\n", c->line), 0);
        job_finds("n2", "0:3B," A100_80 "\ncuda 13.1\n", 0);
        learned_gpus_apply(arena, &agent, survey.offers);
        assert_text(survey.offers.items->cuda, c->cuda);
    }
}

static void test_a_replaced_card_counts_no_longer_but_its_neighbours_do(void **state)
{
    set_up();
    job_finds("n1", "0:3B,15360,Tesla T4\n0:5E," A100_40, 0);
    job_finds("n1", "0:3B," A100_80, 0);
    assert_text(offered(), "a100 40, a100 40");
    job_finds("n1", "0:5E," A100_80, 0);
    assert_text(offered(), "a100 80, a100 40");
    job_finds("n2", "0:5E," A100_40, 0);
    assert_text(offered(), "a100 40, a100 40");
}

static void test_a_node_that_jobs_no_longer_get_is_forgotten(void **state)
{
    set_up();
    job_finds("n1", "0:3B,15360,Tesla T4", 40);
    assert_text(offered(), "t4 16, a100 40");
    job_finds("n2", "0:3B," A100_80, 20);
    assert_text(offered(), "tesla 16, a100 40");
    job_finds("n2", "0:3B," A100_80, 0);
    assert_text(offered(), "a100 80, a100 40");
}

static void test_what_was_learned_of_another_gres_does_not_count(void **state)
{
    set_up();
    job_finds("n1", "0:3B," A100_80, 0);
    survey.offers.items[0].gres = "hopper";
    assert_text(offered(), "tesla 0, a100 40");
}

static void test_a_job_teaches_only_the_one_offer_that_has_its_node(void **state)
{
    set_up();
    job_finds("n4", "0:3B," A100_80, 0);
    shape.site_options.any_of = words("old new");
    job_finds("n3", "0:3B," A100_80, 0);
    assert_text(offered(), "tesla 0, a100 40");
    job_finds("n4", "0:3B," A100_80, 0);
    assert_text(offered(), "tesla 0, a100 80");

    survey.kinds.count = 0;
    job_finds("n1", "0:3B,15360,Tesla T4", 0);
    assert_text(offered(), "tesla 0, a100 80");
    shape.site_options.any_of.count = 0;
    job_finds("n1", "0:3B,15360,Tesla T4", 0);
    assert_text(offered(), "t4 16, a100 80");
}

static void test_the_file_is_written_only_for_news_and_a_damaged_one_is_replaced(void **state)
{
    set_up();
    put_file(agent.dir, LEARNED_GPUS_FILE, "{");
    job_finds("n1", "0:3B," A100_80, 3);
    const char *before = get_file(agent.dir, LEARNED_GPUS_FILE);

    job_finds("n1", "0:3B," A100_80, 0);
    assert_text(get_file(agent.dir, LEARNED_GPUS_FILE), before);
    assert_text(offered(), "a100 80, a100 40");
}

static void test_a_large_site_with_long_names_fits_in_the_file(void **state)
{
    struct offer *offer;
    struct learned_gpus seen = { 0 };

    set_up();
    offer = survey.offers.items;
    offer->name = repeated('o', LIMIT_NAME);
    offer->gres = repeated('g', 256);
    for (int i = 0; i < 4000; i++)
        LIST_ADD(arena, seen,
                 { offer->name, offer->gres, text_format(arena, "%064d", i),
                   repeated('s', LIMIT_NAME), "h100", 94, clock_now() });
    assert_ok(learned_gpus_add(arena, &agent, seen, err));
    assert_text(offered(), "h100 94, a100 40");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_an_offer_gets_the_model_and_the_nominal_size_that_its_job_found),
        TEST(test_only_an_older_driver_than_the_usual_changes_an_offers_cuda),
        TEST(test_a_replaced_card_counts_no_longer_but_its_neighbours_do),
        TEST(test_a_node_that_jobs_no_longer_get_is_forgotten),
        TEST(test_what_was_learned_of_another_gres_does_not_count),
        TEST(test_a_job_teaches_only_the_one_offer_that_has_its_node),
        TEST(test_the_file_is_written_only_for_news_and_a_damaged_one_is_replaced),
        TEST(test_a_large_site_with_long_names_fits_in_the_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
