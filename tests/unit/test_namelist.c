#include "job/namelist.h"
#include "job/proc.h"
#include "tests/unit/random.h"

/* Returns how many runs NAMES make, once they have come back whole from packing. */
static size_t runs_of_list(const struct strings *names)
{
    struct namelist list = {0};
    for (size_t i = 0; i < names->count; i++)
        namelist_add(&list, names->items[i]);
    struct buffer packed = {0};
    namelist_pack(&packed, &list);
    namelist_free(&list);

    struct unpack in = {.rest = buffer_bytes(&packed)};
    namelist_unpack(&in, &list);
    assert_true(unpack_finished(&in));
    assert_int_equal(list.count, names->count);
    for (uint32_t i = 0; i < names->count; i++) {
        char *name = namelist_name(&list, i);
        assert_string_equal(name, names->items[i]);
        free(name);
    }
    size_t runs = list.run_count;
    namelist_free(&list);
    buffer_free(&packed);
    return runs;
}

static size_t runs_of(const char *words)
{
    struct strings names = {0};
    append_words(&names, words);
    size_t runs = runs_of_list(&names);
    strings_free(&names);
    return runs;
}

TEST(names_that_count_up_are_one_run)
{
    assert_int_equal(runs_of("n8 n9 n10 n11"), 1);
    assert_int_equal(runs_of("n9 n10"), 1);
    assert_int_equal(runs_of("n098 n099 n100"), 1);
    assert_int_equal(runs_of("r1n1-ib0 r1n2-ib0 r1n3-ib0"), 1);
    assert_int_equal(runs_of("10.0.0.9 10.0.0.10"), 1);
}

TEST(names_with_no_pattern_are_kept_as_they_are)
{
    assert_int_equal(runs_of("login gpu gpu"), 3);
    assert_int_equal(runs_of("n1 n2 n4 n5"), 2);
    assert_int_equal(runs_of("n1 n02 n3"), 3);
    assert_int_equal(runs_of("n n1"), 2);
    assert_int_equal(runs_of("n4294967295 n4294967296"), 2);
}

PROPERTY(any_names_come_back_as_they_were_added)
{
    struct strings names = {0};
    uint32_t number = random_below(120);
    for (uint32_t left = random_below(40); left > 0; left--) {
        number += random_below(8) == 0 ? random_below(3) : 1;
        int width = random_below(8) == 0 ? 3 : 1;
        const char *suffix = random_below(8) == 0 ? "-ib0" : "";
        strings_adopt(&names, text_format("r1n%0*u%s", width, number, suffix));
    }
    assert_true(runs_of_list(&names) <= names.count);
    strings_free(&names);
}

static bool accepts_run_of(uint32_t count)
{
    struct name_run run = {.prefix = "n", .suffix = "", .width = 1, .count = count};
    struct buffer packed = {0};
    namelist_pack(&packed, &(struct namelist){.runs = &run, .run_count = 1});
    struct unpack in = {.rest = buffer_bytes(&packed)};
    struct namelist list = {0};
    namelist_unpack(&in, &list);
    namelist_free(&list);
    buffer_free(&packed);
    return !in.failed;
}

TEST(an_empty_run_or_too_many_names_are_refused)
{
    assert_true(accepts_run_of(NODES_MAX));
    assert_false(accepts_run_of(NODES_MAX + 1));
    assert_false(accepts_run_of(0));
}
