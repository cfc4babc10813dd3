/* A header that Berth writes for a scheduler is read back as the same request. */
#include "berth/batch/render.h"
#include "script/header.h"
#include "support.h"

#define SEEDS 2000

struct scheduler {
    const char *name;
    const char *gres[3]; /* the prefixes with which sites name a GPU model */
};

static uint64_t random_state;

/* A random number from LEAST to MOST. Knuth's generator gives the same numbers on every machine,
 * which rand() does not. */
static int64_t pick(int64_t least, int64_t most)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return least + (int64_t)(random_state >> 33) % (most - least + 1);
}

static int64_t maybe(int64_t number)
{
    return pick(0, 3) ? number : 0;
}

static const char *one_of(const char *choices)
{
    struct texts all = words(choices);

    return all.items[pick(0, (int64_t)all.count - 1)];
}

/* A random total of at least one per node. About half of the totals divide evenly among the
 * nodes. */
static int64_t spread_over(int64_t nodes)
{
    int64_t even = nodes * pick(1, 8);

    return pick(0, 1) ? even : even + pick(0, nodes - 1);
}

static struct shape random_shape(void)
{
    struct shape shape = { .nodes = 1 + maybe(pick(0, 15)) };

    shape.gpus = maybe(spread_over(shape.nodes));
    shape.tasks = maybe(spread_over(shape.nodes));
    shape.cpus_per_task = maybe(pick(1, 32));
    shape.mem_per_node_mib = maybe(pick(1, 2000));
    shape.mem_per_node_mib *= pick(0, 1) ? KIB : 1;
    shape.time_s = 60 * pick(1, 30000); /* Slurm keeps whole minutes */
    shape.whole_nodes = pick(0, 4) == 0;
    return shape;
}

static struct offer random_offer(const struct scheduler *scheduler)
{
    struct offer offer = { 0 };

    offer.partition = pick(0, 3) ? one_of("batch cpu_p1 dljun@n060") : NULL;
    offer.account = pick(0, 3) ? one_of("lab abc@v100 deep-learning") : NULL;
    offer.gpu = pick(0, 3) ? one_of("k40 v100 a100 l40s rtx3090 mi250x") : NULL;
    if (offer.gpu)
        offer.gres = text_format(arena, "%s%s", scheduler->gres[pick(0, 2)], offer.gpu);
    return offer;
}

static struct header read_back(const char *scheduler, const struct shape *shape,
                               const struct offer *offer)
{
    const struct spec spec = { .argv = words("true") };
    const struct batch batch = { .scheduler = scheduler,
                                 .cluster = "jz",
                                 .work_dir = "/w",
                                 .job_id = "7",
                                 .attempt_id = "0123456789abcdef",
                                 .nonce = "beef",
                                 .spec = &spec,
                                 .offer = offer,
                                 .shape = shape };
    const char *script;
    struct header header;

    assert_ok(batch_render(arena, &batch, &script, err));
    assert_ok(header_read(arena, script, &(struct resources){ .gpus = NONE }, &header, err));
    return header;
}

static void check_one(const struct scheduler *scheduler)
{
    struct shape shape = random_shape();
    struct offer offer = random_offer(scheduler);
    struct header header = read_back(scheduler->name, &shape, &offer);
    const struct resources *read = &header.resources;

    assert_text(header.script_options.dialect, scheduler->name);
    assert_text(texts_join(arena, header.warnings, "\n"), "");
    assert_int_equal(read->nodes, shape.nodes);
    assert_int_equal(MAX(read->cpus, read->nodes), shape_cpus(&shape)); /* unstated: one a node */
    assert_int_equal(read->gpus, shape.gpus);
    assert_text(texts_join(arena, read->gpu_models, ","), shape.gpus ? text_or(offer.gpu, "") : "");
    assert_int_equal(read->mem_mib, shape.mem_per_node_mib * shape.nodes);
    assert_int_equal(read->time_s, shape.time_s);
    assert_int_equal(read->whole_nodes, shape.whole_nodes);
    assert_text(header.site.queue, offer.partition);
    assert_text(header.site.account, offer.account);
    if (!text_equal(scheduler->name, "torque")) /* TORQUE knows only cores */
        assert_int_equal(read->tasks, shape.tasks);
}

/* A failure prints the seed of its case. */
static void check_all(struct scheduler scheduler)
{
    for (size_t i = 0; enter_case(i, SEEDS); i++) {
        random_state = current_case;
        check_one(&scheduler);
        arena_free(arena);
    }
}

static void test_a_request_to_slurm_reads_back_the_same(void **state)
{
    check_all((struct scheduler){ "slurm", { "", "nvidia_", "Tesla-" } });
}

static void test_a_request_to_torque_reads_back_the_same(void **state)
{
    check_all((struct scheduler){ "torque", { "", "feature=", "shared,feature=" } });
}

static void test_a_request_to_pbs_pro_reads_back_the_same(void **state)
{
    check_all((struct scheduler){ "pbspro", { "gpu_model=", "gpu_type=", "accelerator=Tesla_" } });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_request_to_slurm_reads_back_the_same),
        TEST(test_a_request_to_torque_reads_back_the_same),
        TEST(test_a_request_to_pbs_pro_reads_back_the_same),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
