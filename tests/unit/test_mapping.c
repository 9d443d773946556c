#include "pmi_wire/mapping.h"
#include "tests/unit/check.h"

TEST(a_short_mapping_repeats_and_a_long_one_is_cut)
{
    int node_of[7];
    assert_true(mapping_parse("(vector,(1,2,2),(0,1,1))", 7, node_of));
    assert_memory_equal(node_of, ((int[]){1, 1, 2, 2, 0, 1, 1}), sizeof node_of);
    assert_true(mapping_parse("(vector,(0,1000,3))", 7, node_of));
    assert_memory_equal(node_of, ((int[]){0, 0, 0, 1, 1, 1, 2}), sizeof node_of);
}

TEST(a_mapping_that_cannot_be_believed_is_refused)
{
    static const char *const texts[] = {
        "",
        "0,1",
        "(vector,))",
        "(vector,(0,1))",
        "(vector,(0,0,1))",
        "(vector,(0,2,1",
        "(vector,(7,1,1))",
        "(vector,[(0,2,1)]x2,(0,1,1))",
        NULL,
    };
    int node_of[7];
    for (const char *const *text = texts; *text; text++)
        assert_false(mapping_parse(*text, 7, node_of));
}
