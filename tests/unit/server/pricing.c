#include "core/credits/pricing.h"
#include "config/profile.h"
#include "profile/presets.h"
#include "profile/read.h"

#include "support.h"

#define EXCLUSIVE true

static struct rates rates;

/* Adds the rates of MEMBER's profile. If MEMBER is NULL, ada's profile replaces all earlier
 * rates. */
static struct profile state_rates(const char *member, const char *yaml)
{
    struct profile profile;

    rates = member ? rates : (struct rates){ 0 };
    assert_ok(profile_read(arena, text_format(arena, "work_dir: /w\n%s", yaml), &profile, err));
    FOR_EACH (rate, profile.rates) {
        rate->cluster = "site";
        rate->stated_by = text_or(member, "ada");
        LIST_ADD(arena, rates, *rate);
    }
    return profile;
}

static struct offer state_list(const char *member, const char *list)
{
    const char *rest = "scheduler: slurm\noffers: {main: {partition: gpu, gpu: a100}}";

    return state_rates(member, text_format(arena, "%s\nrates: %s", rest, list)).offers.items[0];
}

static struct shape shape_of(int64_t nodes, int64_t gpus, int64_t cpus, int64_t gb, bool exclusive)
{
    return (struct shape){ nodes, gpus, .cpus_per_task = cpus / nodes,
                           .mem_per_node_mib = gb * KIB / nodes, .whole_nodes = exclusive };
}

/* On nodes with NODE_GPUS, 80 threads and 200 GB. */
static const char *price(const char *unit, struct offer offer, int64_t node_gpus,
                         struct shape shape)
{
    struct nodes nodes = { words(offer.name), 9, node_gpus, 80, 200 * KIB };
    struct allocation payer = { .cluster = "site", .unit = unit };
    struct tariff tariff =
        tariff_for(arena, rates, &payer, &offer, (struct node_list){ .items = &nodes, .count = 1 });

    return format_amount(arena, price_of_hour(&tariff, &shape, shape_allotment(&shape)));
}

static void test_the_presets_give_the_examples_of_their_sites_guides(void **state)
{
    const struct {
        const char *site, *offer;
        int64_t node_gpus;
        struct shape shape;
        const char *price, *unit;
    } cases[] = {
        { "jean-zay", "v100-32g", 4, shape_of(1, 1, 10, 0, 0), "1", "gpu-hours" },
        { "jean-zay", "v100-32g", 4, shape_of(1, 1, 20, 0, 0), "2", "gpu-hours" },
        { "jean-zay", "v100-32g", 4, shape_of(1, 1, 40, 0, 0), "4", "gpu-hours" },
        { "jean-zay", "v100-eight", 8, shape_of(1, 1, 12, 0, 0), "4", "gpu-hours" },
        { "jean-zay", "v100-16g", 4, shape_of(1, 1, 1, 0, EXCLUSIVE), "4", "gpu-hours" },
        { "jean-zay", "a100", 8, shape_of(1, 1, 1, 0, EXCLUSIVE), "8", "gpu-hours" },
        { "jean-zay", "v100-16g", 4, shape_of(2, 5, 50, 0, 0), "8", "gpu-hours" },
        { "jean-zay", "h100", 4, shape_of(1, 1, 48, 0, 0), "2", "gpu-hours" },
        { "jean-zay", "cpu", 0, shape_of(1, 0, 6, 0, 0), "6", "core-hours" },
        { "jean-zay", "cpu", 0, shape_of(1, 0, 6, 0, EXCLUSIVE), "40", "core-hours" },
        { "jean-zay", "prepost", 0, shape_of(1, 0, 6, 0, 0), "0", NULL },
        { "rtu", "v100", 4, shape_of(1, 1, 8, 0, 0), "0.134", "EUR" },
        { "rtu", "k40", 4, shape_of(1, 1, 12, 0, 0), "0.166", "EUR" },
        { "marcc", "shared", 0, shape_of(1, 0, 1, 8, 0), "2", "core-hours" },
        { "marcc", "k80", 4, shape_of(1, 1, 6, 8, 0), "6", "core-hours" },
    };

    for (EACH_CASE(c, cases)) {
        const char *preset;

        assert_ok(parse_preset(arena, c->site, &preset, err));
        struct offers offers = state_rates(NULL, preset_fill(arena, preset, "abc")).offers;
        const struct offer *offer = offer_named(offers, c->offer);

        assert_text(price_unit(rates, "site", offer), c->unit);
        assert_text(price(text_or(c->unit, "gpu-hours"), *offer, c->node_gpus, c->shape), c->price);
    }
}

static void test_slurms_billing_weights_are_summed_or_the_largest_counts(void **state)
{
    const struct {
        const char *rule, *price;
        int64_t gb;
    } cases[] = {
        { "combine: sum", "46", 64 },          { "combine: max", "20", 64 },
        { "combine: gpu-plus-max", "36", 64 }, { "rounding: none", "46.75", 67 },
        { "rounding: down", "46", 67 },        { "whole_nodes: always", "176", 64 },
        { "whole_nodes: always", "210", 0 },
    };

    for (EACH_CASE(c, cases)) {
        struct offer offer = state_list(
            NULL, text_format(arena, "{cpu_hour: 1, gb_hour: 0.25, gpu_hour: 20, %s}", c->rule));

        assert_text(price("billing", offer, 4, shape_of(1, 1, 10, c->gb, 0)), c->price);
    }
}

static void test_an_exclusive_job_pays_for_its_nodes_unless_the_rate_says_never(void **state)
{
    struct shape shape = shape_of(2, 2, 2, 0, EXCLUSIVE);

    assert_text(price("EUR", state_list(NULL, "[]"), 4, shape), "8");
    assert_text(price("EUR", state_list(NULL, "{gpu_hour: 1, whole_nodes: never}"), 4, shape), "2");
}

static void test_an_admins_rate_for_a_model_comes_before_the_clusters_and_profiles(void **state)
{
    struct offer a100 = state_list(NULL, "{gpu_hour: 50, gb_hour: 50}"),
                 a40 = { "b", .gpu = "a40" };
    struct shape shape = shape_of(1, 3, 10, 1, 0);

    LIST_ADD(arena, rates,
             { "site", "a100", .gpu_hour = 4 * MILLION, .cpu_hour = NONE, .gb_hour = NONE });
    assert_text(price("EUR", a100, 4, shape), "12");
    assert_text(price("EUR", a40, 4, shape), "200");
    LIST_ADD(arena, rates, { "site", .gpu_hour = 0, .cpu_hour = MILLION / 10, .gb_hour = NONE });
    assert_text(price("EUR", a100, 4, shape), "13");
    assert_text(price("EUR", a40, 4, shape), "1");
}

static void test_no_profile_undercuts_another_or_a_gpu_hour(void **state)
{
    struct offer offer = state_list(NULL, "[{gpu_hour: 9}, {gpu: a100, gpu_hour: 0.5}]");
    struct shape shape = shape_of(1, 1, 1, 0, 0);

    state_list("bob", "{partition: gpu, gpu: a100, gpu_hour: 0}");
    assert_text(price("EUR", offer, 4, shape), "0.5");
    assert_text(price("GPU-hours", offer, 4, shape), "1");
}

static void test_a_profiles_rate_is_only_for_its_own_unit(void **state)
{
    struct offer offer = state_list(NULL, "{unit: EUR, gpu_hour: 0.07}");
    struct allocation payer = { .cluster = "site", .unit = "core-hours" };

    assert_text(price("euros", offer, 4, shape_of(1, 1, 1, 0, 0)), "0.07");
    assert_text(price(payer.unit, offer, 4, shape_of(1, 1, 1, 0, 0)), "1");
    assert_text(price_foreign_unit(rates, &payer), "EUR");
}

static void test_time_is_priced_to_the_nearest_millionth(void **state)
{
    const struct {
        int64_t per_hour, milliseconds, price;
    } cases[] = {
        { MILLION, 0, 0 },
        { MILLION, HOUR_MS, MILLION },
        { MILLION, 1000, 278 },
        { MILLION, 3000, 833 },
        { MILLION * MILLION, 8760 * HOUR_MS, 8760 * MILLION * MILLION },
    };

    for (EACH_CASE(c, cases))
        assert_int_equal(price_of_time(c->per_hour, c->milliseconds), c->price);
}

static void test_the_largest_price_is_beyond_any_allocation_and_does_not_overflow(void **state)
{
    struct offer offer = state_list(NULL, "{gpu_hour: 1M, cpu_hour: 1M, gb_hour: 1M}");
    struct shape shape = {
        .nodes = 1, .gpus = LIMIT_COUNT, .tasks = LIMIT_COUNT, .cpus_per_task = LIMIT_COUNT
    };

    offer.mem_per_cpu_mib = LIMIT_MEM_MIB;
    assert_text(price("EUR", offer, 4, shape), "1000000000000.000001");
    assert_true(price_of_time(INT64_MAX, LIMIT_TIME_S * SECOND_MS) > LIMIT_AMOUNT * MILLION);
}

static struct shape given(struct shape shape, struct allotment got)
{
    shape.expected = got;
    return shape;
}

static void test_slurms_billing_value_is_the_price_unless_a_rate_is_set(void **state)
{
    const char *const units[] = { "billing", "Billing-Hours", "billing_units" };
    struct shape shape = given(shape_of(1, 1, 1, 0, 0), (struct allotment){ 1, 8, 0, true, 18 });
    struct offer offer = state_list(NULL, "{unit: EUR, gpu_hour: 5}");

    for (EACH_CASE(unit, units)) {
        assert_text(price(*unit, offer, 4, shape), "18");
        assert_null(price_foreign_unit(rates, &(struct allocation){ 1, "site", .unit = *unit }));
    }
    assert_text(price("billing-minutes", offer, 4, shape), "1");
    assert_text(price("gpu-hours", offer, 4, shape), "1");
    assert_text(price("billing", offer, 4, shape_of(1, 3, 1, 0, 0)), "3"); /* no billing value */
    state_list("bob", "{unit: billing-hours, cpu_hour: 2}");
    assert_text(price("billing", offer, 4, shape), "16");
    LIST_ADD(arena, rates, { "site", .gpu_hour = 7 * MILLION, .cpu_hour = NONE, .gb_hour = NONE });
    assert_text(price("billing", offer, 4, shape), "7");
}

static void test_the_usage_factor_multiplies_the_rounded_price(void **state)
{
    struct offer offer = state_list(NULL, "{unit: EUR, gpu_hour: 2.9, rounding: down}");
    struct shape shape = given(shape_of(1, 1, 1, 0, 0), (struct allotment){ 1, 8, 0, true, 18 });

    shape.expected.surcharge = 3 * MILLION;
    assert_text(price("billing", offer, 4, shape), "72");
    assert_text(price("gpu-hours", offer, 4, shape), "4");
    shape.expected.surcharge = -3 * MILLION / 4;
    assert_text(price("EUR", offer, 4, shape), "0.5");
    shape.expected.surcharge = -MILLION;
    assert_text(price("billing", offer, 4, shape), "0");
}

static void test_whole_nodes_that_a_partition_gives_are_billed_unless_never(void **state)
{
    struct shape shape = given(shape_of(1, 1, 1, 0, 0), (struct allotment){ 4, 80 });

    assert_text(price("EUR", state_list(NULL, "[]"), 4, shape), "4");
    assert_text(price("EUR", state_list(NULL, "{gpu_hour: 1, whole_nodes: never}"), 4, shape), "1");
    shape.expected.whole_nodes = true;
    assert_text(price("EUR", state_list(NULL, "{cpu_hour: 1, node_cpus: 40}"), 4, shape), "40");
    shape.expected = (struct allotment){ 1, 18 };
    assert_text(price("EUR", state_list(NULL, "{cpu_hour: 1, whole_nodes: never}"), 4, shape),
                "18");
}

static void test_an_exclusive_job_pays_for_the_size_of_node_that_it_got(void **state)
{
    struct offer offer = state_list(NULL, "[]");
    struct nodes kinds[] = { { words(offer.name), 1, 8, 80 }, { words(offer.name), 1, 2, 20 } };
    struct tariff tariff = tariff_for(arena, rates, &(struct allocation){ 1, "site" }, &offer,
                                      (struct node_list){ .items = kinds, .count = 2 });
    struct shape shape = shape_of(1, 1, 1, 0, EXCLUSIVE);

    assert_int_equal(price_of_hour(&tariff, &shape, (struct allotment){ 2, 20 }), 2 * MILLION);
    assert_int_equal(price_of_hour(&tariff, &shape, shape_request(&shape)), 8 * MILLION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_the_presets_give_the_examples_of_their_sites_guides),
        TEST(test_slurms_billing_weights_are_summed_or_the_largest_counts),
        TEST(test_an_exclusive_job_pays_for_its_nodes_unless_the_rate_says_never),
        TEST(test_an_admins_rate_for_a_model_comes_before_the_clusters_and_profiles),
        TEST(test_no_profile_undercuts_another_or_a_gpu_hour),
        TEST(test_a_profiles_rate_is_only_for_its_own_unit),
        TEST(test_time_is_priced_to_the_nearest_millionth),
        TEST(test_the_largest_price_is_beyond_any_allocation_and_does_not_overflow),
        TEST(test_slurms_billing_value_is_the_price_unless_a_rate_is_set),
        TEST(test_the_usage_factor_multiplies_the_rounded_price),
        TEST(test_whole_nodes_that_a_partition_gives_are_billed_unless_never),
        TEST(test_an_exclusive_job_pays_for_the_size_of_node_that_it_got),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
