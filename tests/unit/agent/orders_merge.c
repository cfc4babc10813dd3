#include "loops/orders_merge.h"

#include "scheduler/attempt_index.h"
#include "support.h"

static void add(struct orders *page, const char *attempt_id, int64_t job_id, const char *offer,
                enum want want)
{
    LIST_ADD(arena, page->orders,
             { attempt_id, job_id, want,
               .offer = arena_copy(arena, &(struct offer){ offer, .queued = job_id },
                                   sizeof(struct offer)),
               .shape = arena_alloc(arena, sizeof(struct shape)) });
}

static const char *listed(const struct orders *orders)
{
    struct texts all = { 0 };

    FOR_EACH (order, orders->orders)
        LIST_ADD(arena, all,
                 text_format(arena, "%s:%s:%s", order->attempt_id, order->offer->name,
                             want_names[order->want]));
    return texts_join(arena, all, " ");
}

static void test_changes_replace_add_and_drop_orders_which_stay_in_the_order_of_jobs(void **state)
{
    struct orders first = { 1 }, second = { 2, .dropped = words("b e") };
    struct arena old_arena = { 0 };

    add(&first, "c", 1, "gpu", WANT_RUN);
    add(&first, "a", 4, "cpu", WANT_RUN);
    add(&first, "b", 2, "gpu", WANT_RUN);
    const struct orders *old = orders_merge(&old_arena, NULL, &first);

    assert_text(listed(old), "c:gpu:run b:gpu:run a:cpu:run");
    add(&second, "a", 4, "cpu", WANT_STOP);
    add(&second, "d", 3, "gpu", WANT_RUN);
    add(&second, "e", 5, "gpu", WANT_RUN);
    const struct orders *merged = orders_merge(arena, old, &second);

    arena_free(&old_arena);
    assert_text(listed(merged), "c:gpu:run d:gpu:run a:cpu:stop");
    assert_ptr_equal(merged->orders.items[0].offer, merged->orders.items[1].offer);
    assert_ptr_equal(merged->orders.items[0].shape, merged->orders.items[2].shape);
}

static void test_an_index_finds_each_item_of_an_attempt_in_turn_and_later_items_too(void **state)
{
    struct texts ids = { 0 };

    for (int i = 0; i < 1000; i++)
        LIST_ADD(arena, ids, format_integer(arena, i % 400));
    struct attempt_index index = ATTEMPT_INDEX(arena, ids), none = { 0 };

    LIST_ADD(arena, ids, "399");
    for (int64_t i = 0; i < 1000; i++) {
        int64_t before = i < 400 ? NONE : i - 400;

        assert_int_equal(ATTEMPT_FIND(index, ids, ids.items[i], before), i);
        assert_int_equal(ATTEMPT_FIND(none, ids, ids.items[i], before), i);
    }
    assert_int_equal(ATTEMPT_FIND(index, ids, "399", 799), 1000);
    assert_true(ATTEMPT_FIND(index, ids, "400", NONE) == NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_changes_replace_add_and_drop_orders_which_stay_in_the_order_of_jobs),
        TEST(test_an_index_finds_each_item_of_an_attempt_in_turn_and_later_items_too),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
