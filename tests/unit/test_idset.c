#include "base/idset.h"
#include "tests/unit/random.h"

enum {
    IDS = 40
};

static void assert_same_members(const struct idset *set, const bool *model)
{
    size_t runs = 0;
    uint32_t size = 0;
    for (uint32_t id = 0; id < IDS; id++) {
        assert_int_equal(idset_has(set, id), model[id]);
        assert_int_equal(idset_size_below(set, id), size);
        size += model[id];
        runs += model[id] && (id == 0 || !model[id - 1]);
    }
    assert_int_equal(idset_size(set), size);
    assert_int_equal(set->count, runs);
}

static void change_at_random(struct idset *set, bool *model)
{
    uint32_t first = random_below(IDS - 3);
    if (random_below(3) > 0) {
        model[first] = false;
        idset_remove(set, first);
        return;
    }
    struct id_range range = {first, first + random_below(4)};
    for (uint32_t id = range.first; id <= range.last; id++)
        model[id] = true;
    idset_add_range(set, range);
}

PROPERTY(a_set_behaves_like_flags_and_keeps_the_fewest_ranges)
{
    bool model[IDS];
    struct idset set = {0};
    for (uint32_t id = 0; id < IDS; id++) {
        model[id] = random_below(4) > 0;
        if (model[id])
            idset_add(&set, id);
    }
    for (int step = 0; step < 2 * IDS; step++) {
        assert_same_members(&set, model);
        change_at_random(&set, model);
    }
    idset_free(&set);
}

TEST(a_list_in_any_order_is_written_back_sorted_and_cut_to_its_width)
{
    struct idset set = {0};
    struct buffer text = {0};
    assert_true(idset_parse(&set, bytes_of("9,2-4,0,3-5,7"), 9));
    assert_int_equal(idset_write(&set, SIZE_MAX, &text), 7);
    buffer_append_char(&text, ' ');
    assert_int_equal(idset_write(&set, 3, &text), 5);
    assert_string_equal(text.data, "0,2-5,7,9 0,2-5,...");
    buffer_free(&text);
    idset_free(&set);
}

TEST(a_malformed_list_is_refused)
{
    static const char *const lists[] = {"", "1,,2", "3-1", "0-10", "-1", "x", NULL};
    for (const char *const *list = lists; *list; list++) {
        struct idset set = {0};
        assert_false(idset_parse(&set, bytes_of(*list), 9));
        idset_free(&set);
    }
}
