#include "scheduler/local/hardware.h"
#include "support.h"

static void test_a_card_has_its_model_and_the_size_on_its_box(void **state)
{
    const struct {
        const char *line, *model;
        int64_t memory_gb;
    } cases[] = {
        { "3, Tesla V100-SXM2-32GB, 32480", "v100", 32 },
        { "3, NVIDIA A100 80GB PCIe, 81920", "a100", 80 },
        { "3, Tesla T4, 15360", "t4", 16 },
        { "3, NVIDIA L40S, 46068", "l40s", 48 },
        { "3, NVIDIA H100 NVL, 95830", "h100", 94 },
        { "3, NVIDIA H200, 143771", "h200", 141 },
        { "3, NVIDIA RTX A6000, 49140", "a6000", 48 },
        { "3, NVIDIA RTX 6000 Ada Generation, 49140", "rtx6000ada", 48 },
        { "3, NVIDIA GeForce RTX 3080, 10240", "rtx3080", 10 },
        { "3, NVIDIA GeForce RTX 4090 Laptop GPU, 16376", "rtx4090", 16 },
        { "3, NVIDIA A40, [N/A]", "a40", 48 },
        { "3, NVIDIA GH200 480GB, 97871", "gh200", 96 }, /* the 480 GB are its CPU's memory */
    };

    for (EACH_CASE(c, cases)) {
        struct cards cards = hardware_read_cards(arena, c->line);

        assert_int_equal(cards.count, 1);
        assert_int_equal(cards.items->index, 3);
        assert_text(cards.items->model, c->model);
        assert_int_equal(cards.items->memory_gb, c->memory_gb);
    }
}

static void test_messages_from_the_driver_are_not_cards(void **state)
{
    const char *output = "index, name, memory.total [MiB]\nNo devices were found\n\n"
                         "0, Tesla T4, 15360\r\nWARNING: infoROM is corrupted at gpu "
                         "0000:3B:00.0\n1, Tesla T4, 15360\n";

    assert_int_equal(hardware_read_cards(arena, output).count, 2);
    assert_int_equal(hardware_read_cards(arena, "").count, 0);
}

static void test_an_offer_takes_cards_of_its_model_that_are_large_enough(void **state)
{
    struct card card = { .model = "a100", .memory_gb = 40 };

    assert_true(card_is_offered(&card, &(struct offer){ .gpu = "a100", .gpu_mem_gb = 40 }));
    assert_false(card_is_offered(&card, &(struct offer){ .gpu = "a100", .gpu_mem_gb = 80 }));
    assert_false(card_is_offered(&card, &(struct offer){ .gpu = "a10" }));
    assert_false(card_is_offered(&card, &(struct offer){ 0 }));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_card_has_its_model_and_the_size_on_its_box),
        TEST(test_messages_from_the_driver_are_not_cards),
        TEST(test_an_offer_takes_cards_of_its_model_that_are_large_enough),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
