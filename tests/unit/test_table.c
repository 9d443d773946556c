#include "base/table.h"
#include "tests/unit/random.h"

static void increment(void *counter)
{
    ++*(int *)counter;
}

TEST(keys_that_differ_after_a_nul_are_distinct_and_each_is_released)
{
    int releases[2] = {0};
    struct table table = {0};
    table_put(&table, LITERAL("k\0a"), &releases[0]);
    table_put(&table, LITERAL("k\0b"), &releases[1]);
    assert_null(table_get(&table, LITERAL("k")));
    table_free(&table, increment);
    assert_int_equal(releases[0], 1);
    assert_int_equal(releases[1], 1);
}

PROPERTY(a_table_behaves_like_an_array)
{
    char values[400];
    void *model[100] = {0};
    struct table table = {0};
    for (size_t step = 0; step < COUNT_OF(values); step++) {
        uint32_t key = random_below(COUNT_OF(model));
        void *value = random_below(3) ? &values[step] : NULL;
        void *old =
            value ? table_put(&table, KEY_OF(key), value) : table_remove(&table, KEY_OF(key));
        assert_ptr_equal(old, model[key]);
        model[key] = value;
    }
    size_t count = 0;
    for (uint32_t key = 0; key < COUNT_OF(model); key++) {
        assert_ptr_equal(table_get(&table, KEY_OF(key)), model[key]);
        count += model[key] != NULL;
    }
    assert_int_equal(table.count, count);
    table_free(&table, NULL);
}
