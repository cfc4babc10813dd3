#include "loops/orders_merge.h"

#include "scheduler/attempt_index.h"
#include "support.h"

static void add(struct order_copies *changed, const char *attempt_id, int64_t job_id,
                const char *offer, enum want want)
{
    order_copies_add(arena, changed,
                     &(struct order){ attempt_id, job_id, want, .offer = &(struct offer){ offer },
                                      .shape = &(struct shape){ .nodes = 1 } });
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
    struct order_copies first = { 0 }, second = { 0 };
    struct arena old_arena = { 0 };

    add(&first, "c", 1, "gpu", WANT_RUN);
    add(&first, "a", 4, "cpu", WANT_RUN);
    add(&first, "b", 2, "gpu", WANT_RUN);
    const struct orders *old = orders_merge(&old_arena, NULL, &first, &(struct orders){ 1 });

    assert_text(listed(old), "c:gpu:run b:gpu:run a:cpu:run");
    add(&second, "a", 4, "cpu", WANT_STOP);
    add(&second, "d", 3, "gpu", WANT_RUN);
    add(&second, "e", 5, "gpu", WANT_RUN); /* which has ended before the last page */
    const struct orders *merged =
        orders_merge(arena, old, &second, &(struct orders){ 2, .dropped = words("b e") });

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
