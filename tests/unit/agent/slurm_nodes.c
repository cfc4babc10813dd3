#include "scheduler/slurm/survey.h"
#include "support.h"

static struct slurm_nodes one_node(const char *available, const char *node_state, const char *gres,
                                   const char *used)
{
    return slurm_read_sinfo(
        arena, text_format(arena, "n1|gpu*|%s|1-00:00:00|n/a|%s|%s|%s|8/56/0/64|1000|400|a,b\n",
                           available, node_state, gres, used));
}

/* Two K80 nodes that are in two partitions, and a P100 node. */
static struct slurm_nodes marcc(const char *file)
{
    return slurm_read_sinfo(arena, recast(recorded(file, "sinfo -hN").out,
                                          "$0|$1|up|infinite|n/a|$6|$2|$3|$4|128000|0|(null)"));
}

/* PENDING has the lines of squeue, and those of reservations. */
static struct survey survey_of(struct slurm_nodes nodes, const char *pending, struct offer first,
                               struct offer second)
{
    struct survey survey = { .scheduler = "slurm", .work_dir = "/w" };
    struct listing listing = { 0 };

    LIST_ADD(arena, listing.gpus_in_use, { .partition = "gpuk80", .gpus = 1 });
    LIST_ADD(arena, survey.offers, first);
    LIST_ADD(arena, survey.offers, second);
    struct slurm_state slurm = { nodes, slurm_queue_make(arena), pending };

    assert_true(clock_parse("2027-01-01T00:00:00Z", &slurm.now));
    struct texts lines = text_words(arena, pending, "\n");

    FOR_EACH (line, lines)
        slurm_queue_add(&slurm.queue, *line);
    slurm_fill_survey(arena, &slurm, &listing, &survey);
    assert_ok(survey_check(&survey, err));
    return survey;
}

/* "FREE/TOTAL" GPUs of an offer, or of all if it is NULL. */
static const char *gpus_of(struct survey survey, const char *offer)
{
    int64_t unused = 0, total = 0;

    FOR_EACH (nodes, survey.nodes) {
        if (!offer || texts_have(nodes->offers, offer)) {
            unused += nodes->count * nodes->gpus_free;
            total += nodes->count * nodes->gpus;
        }
    }
    return text_format(arena, "%d/%d", (int)unused, (int)total);
}

static const struct offer k80 = { .name = "k80", .partition = "gpuk80", .gpu = "k80" };
static const struct offer also_k80 = { .name = "also", .partition = "gpu", .gpu = "k80" };
static const struct offer p100 = { .name = "p100", .partition = "gpup100", .gpu = "p100" };

static void test_a_row_gives_the_partition_limits_and_what_is_free(void **state)
{
    const struct slurm_node *node = one_node("up", "mixed", "(null)", "gpu:0").items;

    assert_text(node->partition, "gpu");
    assert_true(node->is_default);
    assert_int_equal(node->max_time_s, 86400);
    assert_int_equal(node->default_time_s, 0);
    assert_int_equal(node->size.cpus, 64);
    assert_int_equal(node->size.cpus_free, 56);
    assert_int_equal(node->size.mem_free_mib, 600);
    assert_text(texts_join(arena, node->features, " "), "a b");
}

static void test_every_form_of_gres_is_counted(void **state)
{
    const struct {
        const char *gres, *used, *expected; /* TYPE FREE/TOTAL */
    } cases[] = {
        { "(null)", "gpu:0", "- 0/0" },
        { "gpu:8", "gpu:0,fpga:0,groq:0", "- 8/8" },
        { "gpu:8", "gpu:(null):3(IDX:0-2)", "- 5/8" },
        { "gpu:4(S:0-1)", "gpu:(null):0(IDX:N/A)", "- 4/4" },
        { "gpu:NVlink_A100_40GB:4(S:0-1)", "gpu:0", "NVlink_A100_40GB 4/4" },
        { "gpu:nvidia_a100_1g.5gb:21(S:0-1)", "gpu:0", "nvidia_a100_1g.5gb 21/21" },
        { "gpu:v100:16", "gpu:v100:13(IDX:0-3,5-7,9-11,13-15)", "v100 3/16" },
        { "gpu:p100:6(S:0),gpu:rtx:2(S:0)", "gpu:p100:1(IDX:0),gpu:rtx:2(IDX:6-7)",
          "p100 5/6, rtx 0/2" },
        { "gpu:a40:2(S:0),gpu:a40:2(S:1)", "gpu:a40:3(IDX:0-2)", "a40 1/4" },
        { "gpu:A100:2", "gpu:A100:0(IDX:N/A),gpu:L40:2(IDX:2-3)", "A100 2/2" },
        { "gpu:rtx_2080:8,mps:rtx_2080:800", "gpu:rtx_2080:7(IDX:0-6),mps:rtx_2080:0(IDX:N/A)",
          "rtx_2080 1/8" },
        { "gpu:v100:4(S:0-1),min-vram:no_consume:32G", "gpu:0", "v100 4/4" },
        { "gpu:a100:8(S:0-15),gpumem:a100:no_consume:80G", "gpu:a100:4(IDX:0,4,6-7),gpumem:a100:0",
          "a100 4/8" },
        { "gpu:2,shard:8", "gpu:0(IDX:N/A),shard:3", "- 1/2" },
        { "gpu:2,shard:8", "gpu:0(IDX:N/A),shard:3(3/4,0/4)", "- 1/2" },
        { "gpu:2,shard:8", "gpu:0(IDX:N/A),shard:3(2/4,1/4)", "- 0/2" },
        { "gpu:2,shard:8", "gpu:1(IDX:0),shard:0(-/4,0/4)", "- 1/2" },
    };

    for (EACH_CASE(c, cases)) {
        struct slurm_nodes nodes = one_node("up", "mixed", c->gres, c->used);
        struct texts found = { 0 };

        FOR_EACH (node, nodes)
            LIST_ADD(arena, found,
                     text_format(arena, "%s %d/%d", text_or(node->gres, "-"),
                                 (int)node->size.gpus_free, (int)node->size.gpus));
        assert_string_equal(texts_join(arena, found, ", "), c->expected);
    }
}

static void test_only_a_node_that_takes_jobs_has_anything_free(void **state)
{
    const struct {
        const char *available, *states;
        bool usable;
    } cases[] = {
        { "up", "idle mixed allocated+ completing idle~ idle# mixed- planned", true },
        { "up", "down down* drained draining fail inval maint reserved future blocked", false },
        { "up", "idle* idle$ mixed@ idle% idle! idle^ novel", false },
        { "down", "idle", false },
        { "drain", "idle", false },
    };

    for (EACH_CASE(c, cases)) {
        struct texts states = words(c->states);

        FOR_EACH (name, states) {
            struct nodes size = one_node(c->available, *name, "gpu:4", "gpu:0").items->size;

            assert_int_equal(size.gpus, 4);
            assert_int_equal(size.gpus_free, c->usable ? 4 : 0);
            assert_int_equal(size.cpus_free, c->usable ? 56 : 0);
        }
    }
}

static void test_banners_headers_and_cut_lines_are_not_nodes(void **state)
{
    struct slurm_nodes nodes = slurm_read_sinfo(
        arena, "Welcome | to the cluster\n\n"
               "NODELIST|PARTITION|AVAIL|T|D|STATE|GRES|USED|CPUS(A/I/O/T)|MEM|ALLOC|F\n"
               "n1|gpu|up|infinite|n/a|idle|gpu:4|gpu:0|0/8/0/8|1000|0|(null)\r\n"
               "n2|gpu|up|infinite|n/a|idle|gpu:4|gpu:0|0/8/0/8|10");

    assert_int_equal(nodes.count, 1);
    assert_text(nodes.items[0].name, "n1");
}

static void test_a_node_in_two_partitions_is_counted_once(void **state)
{
    struct survey survey = survey_of(marcc("sinfo-two-partitions.txt"), "", k80, also_k80);

    assert_string_equal(gpus_of(survey, NULL), "7/8");
    assert_string_equal(gpus_of(survey, "k80"), "7/8");
    assert_string_equal(gpus_of(survey, "also"), "7/8");
}

static void test_drained_and_down_nodes_are_not_free(void **state)
{
    assert_string_equal(gpus_of(survey_of(marcc("sinfo-drained-down.txt"), "", k80, p100), NULL),
                        "0/10");
}

static void test_an_offer_reaches_only_the_nodes_of_its_model(void **state)
{
    const char *rows = recorded("sinfo-typed-gpus.txt", "sinfo -hN").out;
    struct survey survey = survey_of(
        slurm_read_sinfo(arena, recast(rows, "$0|$1|up|infinite|n/a|mixed|$2|$3|$5|$6|$7|$4")), "",
        (struct offer){ .name = "a30", .partition = "gpu", .gpu = "a30" },
        (struct offer){ .name = "a40", .partition = "gpu", .gpu = "a40" });

    assert_string_equal(gpus_of(survey, "a30"), "0/4");
    assert_string_equal(gpus_of(survey, "a40"), "8/8");
    assert_text(survey.offers.items[1].gres, "a40");
}

static void test_an_offer_reaches_only_the_nodes_of_its_constraint(void **state)
{
    struct slurm_nodes nodes = slurm_read_sinfo(
        arena, "n1|gpu*|up|infinite|n/a|mixed|gpu:4|gpu:4|4/36/0/40|1000|0|v100-16g,ib\n"
               "n2|gpu*|up|infinite|n/a|idle|gpu:4|gpu:0|0/40/0/40|1000|0|v100-32g\n");
    const struct {
        const char *option, *gpus;
    } cases[] = {
        { "--qos=long", "4/8" },
        { "--constraint=v100-32g", "4/4" },
        { "-Cv100-16g", "0/4" },
        { "--constraint=v100-16g|v100-32g", "4/8" },
        { "--constraint=v100-32g&ib", "0/0" },
    };

    for (EACH_CASE(c, cases)) {
        struct offer offer = { .name = "v100", .gpu = "v100", .options = words(c->option) };

        assert_string_equal(gpus_of(survey_of(nodes, "", offer, k80), "v100"), c->gpus);
    }
}

static void test_only_jobs_that_wait_for_the_same_nodes_are_a_queue(void **state)
{
    const struct {
        const char *pending;
        int64_t queued;
    } cases[] = {
        { "gpuk80|Resources|cpu=1,gres/gpu=1|N/A|(null)", 1 },
        { "gpup100,gpuk80|Priority|gres/gpu=1,gres/gpu:k80=1|N/A|(null)", 1 },
        { "gpup100|Resources|gres/gpu=1|N/A|(null)", 0 },
        { "gpuk80|Resources|gres/gpu=1,gres/gpu:p100=1|N/A|(null)", 0 },
        { "gpuk80|Resources|gres/gpu=1|N/A|bigmem|nvlink", 0 },
        { "gpuk80|Dependency|gres/gpu=1|N/A|(null)", 0 },
        { "gpuk80|JobHeldUser|gres/gpu=1|N/A|(null)", 0 },
        { "gpuk80|QOSMaxGRESPerUser|gres/gpu=1|N/A|(null)", 0 },
        { "gpuk80|Priority|gres/gpu=1|1-100:3,500|(null)", 35 },
        { "gpuk80|Priority|gres/gpu=1|0-999%8|(null)\ngpuk80|Resources|gres/gpu=2|N/A|(null)", 9 },
        { "gpuk80|JobArrayTaskLimit|gres/gpu=1|9-999%8|(null)", 0 },
        { "gpuk80|Required nodes do not fit topology|gres/gpu=1|N/A|(null)", 1 },
        { "Welcome!", 0 },
        { "gpu|Resources|gres/gpu=1|N/A|(null)", 1 }, /* another partition of these nodes */
    };

    for (EACH_CASE(c, cases)) {
        struct survey survey = survey_of(marcc("sinfo-two-partitions.txt"), c->pending, k80, p100);

        assert_int_equal(survey.offers.items[0].queued, c->queued);
    }
}

static void test_the_accounts_gpus_count_against_their_own_partition(void **state)
{
    struct survey survey = survey_of(marcc("sinfo-two-partitions.txt"), "", k80, p100);

    assert_int_equal(survey.offers.items[0].gpus_used, 1);
    assert_int_equal(survey.offers.items[1].gpus_used, 0);
}

static void test_gpus_are_not_free_without_cpus_memory_or_a_partition_that_is_up(void **state)
{
    const struct {
        const char *available, *cpus, *allocated, *gpus;
        bool is_stopped;
    } cases[] = {
        { "up", "7/1/0/8", "999", "4/4" },
        { "up", "8/0/0/8", "100", "0/4" },
        { "up", "1/7/0/8", "1000", "0/4" },
        { "down", "0/8/0/8", "0", "0/4", true },
    };

    for (EACH_CASE(c, cases)) {
        const char *row =
            text_format(arena, "n1|gpuk80|%s|infinite|n/a|mixed|gpu:4|gpu:0|%s|1000|%s|a\n",
                        c->available, c->cpus, c->allocated);
        struct survey survey = survey_of(slurm_read_sinfo(arena, row), "", k80, p100);

        assert_string_equal(gpus_of(survey, "k80"), c->gpus);
        assert_int_equal(survey.offers.items->is_stopped, c->is_stopped);
    }
}

static void test_a_reservation_takes_a_node_from_its_start(void **state)
{
    const struct {
        const char *start, *end, *rest, *gpus;
        int64_t free_for_s;
    } cases[] = {
        { "2027-01-01T02:00:00", "2027-01-02T00:00:00", "Nodes=n[1-3]", "4/4", 7200 },
        { "2027-01-01T02:00:00", "2027-01-02T00:00:00", "Nodes=x Flags=MAINT,ALL_NODES", "4/4",
          7200 },
        { "2027-01-01T02:00:00", "2027-01-02T00:00:00", "Nodes=n2", "4/4" },
        { "2026-12-31T00:00:00", "2027-01-02T00:00:00", "Nodes=n1", "0/4" },
        { "2026-12-31T00:00:00", "2027-01-02T00:00:00", "Nodes=n1 NodeName=n1 CoreIDs=0", "4/4" },
        { "2026-12-30T00:00:00", "2026-12-31T00:00:00", "Nodes=n1", "4/4" },
    };

    for (EACH_CASE(c, cases)) {
        struct survey survey =
            survey_of(slurm_read_sinfo(
                          arena, "n1|gpuk80|up|infinite|n/a|idle|gpu:4|gpu:0|0/8/0/8|1000|0|a\n"),
                      text_format(arena, "ReservationName=r StartTime=%s EndTime=%s %s\n", c->start,
                                  c->end, c->rest),
                      k80, p100);

        assert_string_equal(gpus_of(survey, "k80"), c->gpus);
        assert_int_equal(survey.nodes.items->free_for_s, c->free_for_s);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_row_gives_the_partition_limits_and_what_is_free),
        TEST(test_gpus_are_not_free_without_cpus_memory_or_a_partition_that_is_up),
        TEST(test_a_reservation_takes_a_node_from_its_start),
        TEST(test_every_form_of_gres_is_counted),
        TEST(test_only_a_node_that_takes_jobs_has_anything_free),
        TEST(test_banners_headers_and_cut_lines_are_not_nodes),
        TEST(test_a_node_in_two_partitions_is_counted_once),
        TEST(test_drained_and_down_nodes_are_not_free),
        TEST(test_an_offer_reaches_only_the_nodes_of_its_model),
        TEST(test_an_offer_reaches_only_the_nodes_of_its_constraint),
        TEST(test_only_jobs_that_wait_for_the_same_nodes_are_a_queue),
        TEST(test_the_accounts_gpus_count_against_their_own_partition),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
