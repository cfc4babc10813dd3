#include "core/placement/fit.h"

#include "support.h"

static const struct offer a100 = { .name = "a100",
                                   .gpu = "a100",
                                   .gpu_mem_gb = 40,
                                   .cpus_per_gpu = 8,
                                   .max_time_s = 36000,
                                   .default_time_s = 3600 };

/* Nodes with 4 GPUs, 32 CPUs and 128G each. */
static void add(struct node_list *list, int64_t count, int64_t gpus_free, int64_t cpus_free,
                int64_t gib_free)
{
    LIST_ADD(arena, *list,
             { .offers = words("a100 long"),
               .count = count,
               .gpus = 4,
               .cpus = 32,
               .mem_mib = 128 * KIB,
               .gpus_free = gpus_free,
               .cpus_free = cpus_free,
               .mem_free_mib = gib_free * KIB });
}

static struct node_list idle(int64_t count)
{
    struct node_list list = { 0 };

    add(&list, count, 4, 32, 128);
    return list;
}

static void test_a_job_that_could_never_run_is_told_why(void **state)
{
    const struct {
        struct offer offer;
        struct resources asked;
        const char *reason;
    } cases[] = {
        { { .name = "a100" }, { .gpus = 1 }, "has no GPUs" },
        { a100, { .gpus = 1, .gpu_models = words("h100 v100") }, "has a100, not h100 or v100" },
        { a100, { .gpus = 1, .gpu_mem_gb = 41 }, "40G, not 41G" },
        { { .name = "a100", .gpu = "rtx" }, { .gpus = 1, .gpu_mem_gb = 8 }, "set gpu_mem" },
        { { .name = "a100", .gpu = "a100", .max_gpus = 2 }, { .gpus = 3 }, "2 GPUs per user" },
        { a100, { .time_s = 36060 }, "10h, not 10h1m" },
        { { .name = "elsewhere" }, { .cpus = 1 }, "no nodes" },
        { a100, { .gpus = 8 }, "4 GPUs each, not 8 (give --nodes" },
        { a100, { .cpus = 33 }, "32 CPUs each, not 33" },
        { a100, { .mem_mib = 200 * KIB }, "128G of memory each, not 200G" },
        { a100, { .nodes = 3 }, "2 nodes of that size, not 3" },
    };
    struct shape shape;

    for (EACH_CASE(c, cases))
        assert_contains(fit_shape(arena, &(struct survey){ .nodes = idle(2) }, &c->offer, &c->asked,
                                  &(struct header_lines){ 0 }, &shape),
                        c->reason);
}

static void test_totals_are_shared_among_nodes_and_tasks(void **state)
{
    const struct {
        struct resources asked;
        struct shape shape;
    } cases[] = {
        { { 0 }, { .nodes = 1, .time_s = 3600 } },
        { { .gpus = 2 }, { .nodes = 1, .gpus = 2, .cpus_per_task = 16, .time_s = 3600 } },
        { { .gpus = 4, .gpu_mem_gb = 40, .cpus = 32, .mem_mib = 128 * KIB, .time_s = 36000 },
          { .nodes = 1,
            .gpus = 4,
            .cpus_per_task = 32,
            .mem_per_node_mib = 128 * KIB,
            .time_s = 36000 } },
        { { .nodes = 2, .cpus = 5, .mem_mib = 1001 },
          { .nodes = 2, .cpus_per_task = 3, .mem_per_node_mib = 501, .time_s = 3600 } },
        { { .tasks = 8, .gpus = 8 },
          { .nodes = 2, .tasks = 8, .gpus = 8, .cpus_per_task = 8, .time_s = 3600 } },
        { { .tasks = 32 }, { .nodes = 1, .tasks = 32, .time_s = 3600 } },
        { { .tasks = 65 }, { .nodes = 3, .tasks = 65, .time_s = 3600 } },
    };
    struct shape shape;

    for (EACH_CASE(c, cases)) {
        assert_text(fit_shape(arena, &(struct survey){ .nodes = idle(4) }, &a100, &c->asked,
                              &(struct header_lines){ 0 }, &shape),
                    NULL);
        assert_string_equal(record_write(arena, &shape_schema, &shape),
                            record_write(arena, &shape_schema, &c->shape));
    }
}

static void test_a_default_time_never_passes_the_limit(void **state)
{
    struct offer offer = { .name = "a100", .max_time_s = 600, .default_time_s = 3600 };
    struct shape shape;

    assert_text(fit_shape(arena, &(struct survey){ .nodes = idle(1) }, &offer,
                          &(struct resources){ 0 }, &(struct header_lines){ 0 }, &shape),
                NULL);
    assert_int_equal(shape.time_s, 600);
}

static void test_what_a_job_needs_must_be_free_on_the_same_node(void **state)
{
    const struct {
        struct shape shape;
        bool fits;
    } cases[] = {
        { { .nodes = 1, .gpus = 3, .cpus_per_task = 2 }, true },
        { { .nodes = 1, .gpus = 4 }, false },
        { { .nodes = 1, .gpus = 2, .cpus_per_task = 8 }, false },
        { { .nodes = 1, .gpus = 2, .mem_per_node_mib = 64 * KIB }, false },
        { { .nodes = 2, .gpus = 2 }, true },
        { { .nodes = 2, .gpus = 4 }, false },
        { { .nodes = 1, .whole_nodes = true }, false },
    };
    struct node_list nodes = { 0 };

    add(&nodes, 1, 3, 2, 8);
    add(&nodes, 1, 1, 30, 120);
    for (EACH_CASE(c, cases))
        assert_int_equal(fit_now(nodes, &a100, &c->shape), c->fits);
}

static void test_taking_fills_one_node_before_the_next(void **state)
{
    struct node_list nodes = idle(2);
    struct shape one = { .nodes = 1, .gpus = 1 }, four = { .nodes = 1, .gpus = 4 };

    assert_true(fit_take(arena, &nodes, &a100, &one));
    assert_true(fit_take(arena, &nodes, &a100, &one));
    assert_true(fit_take(arena, &nodes, &a100, &four));
    assert_false(fit_take(arena, &nodes, &a100, &four));
    assert_int_equal(fit_totals(nodes, &a100).gpus_free, 2);
    assert_int_equal(fit_totals(nodes, &a100).gpus, 8);
    assert_int_equal(fit_totals(nodes, &a100).count, 2);
}

static void test_whole_nodes_are_taken_from_every_offer_that_reaches_them(void **state)
{
    struct node_list nodes = idle(3);

    assert_true(fit_take(arena, &nodes, &a100,
                         &(struct shape){ .nodes = 2, .gpus = 2, .whole_nodes = true }));
    assert_int_equal(fit_totals(nodes, &(struct offer){ .name = "long" }).gpus_free, 4);
    assert_int_equal(fit_totals(nodes, &(struct offer){ .name = "long" }).cpus_free, 32);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_job_that_could_never_run_is_told_why),
        TEST(test_totals_are_shared_among_nodes_and_tasks),
        TEST(test_a_default_time_never_passes_the_limit),
        TEST(test_what_a_job_needs_must_be_free_on_the_same_node),
        TEST(test_taking_fills_one_node_before_the_next),
        TEST(test_whole_nodes_are_taken_from_every_offer_that_reaches_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
