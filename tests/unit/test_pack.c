#include "base/pack.h"
#include "tests/unit/random.h"

TEST(the_packed_form_is_the_same_on_every_machine)
{
    struct buffer out = {0};
    pack_u32(&out, 0x01020304);
    pack_text(&out, "hi");
    pack_text(&out, NULL);
    assert_bytes(buffer_bytes(&out), LITERAL("\1\2\3\4\0\0\0\3hi\0\0\0\0\1\0"));
    buffer_free(&out);
}

TEST(text_must_have_one_nul_and_end_with_it)
{
    const struct bytes bad[] = {LITERAL("\0\0\0\2hi"), LITERAL("\0\0\0\3h\0\0"),
                                LITERAL("\0\0\0\0")};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct unpack in = {.rest = bad[i]};
        assert_string_equal(unpack_text(&in), "");
        assert_true(in.failed);
    }
}

TEST(after_a_number_out_of_range_every_read_gives_zero)
{
    struct unpack in = {.rest = LITERAL("\0\0\0\5\0\0\0\6\0\0\0\7")};
    assert_int_equal(unpack_at_most(&in, 5), 5);
    assert_int_equal(unpack_at_most(&in, 5), 0);
    assert_int_equal(unpack_u32(&in), 0);
    assert_false(unpack_finished(&in));
}

TEST(a_count_that_the_input_cannot_hold_is_refused)
{
    struct unpack in = {.rest = LITERAL("\0\0\0\2xxxxxxx")};
    assert_int_equal(unpack_count(&in, 4), 0);
    assert_true(in.failed);
}

PROPERTY(packed_values_read_back_whole_and_fail_when_cut)
{
    uint32_t number = random_below(UINT32_MAX);
    struct buffer text = {0};
    random_text(&text, "ab \n\xff", 300);
    struct buffer out = {0};
    pack_u32(&out, number);
    pack_text(&out, buffer_text(&text));

    struct unpack in = {.rest = buffer_bytes(&out)};
    assert_int_equal(unpack_u32(&in), number);
    assert_false(unpack_finished(&in));
    assert_drained(&text, unpack_text(&in));
    assert_true(unpack_finished(&in));

    struct unpack cut = {.rest = {out.data, random_below((uint32_t)out.len)}};
    unpack_u32(&cut);
    assert_string_equal(unpack_text(&cut), "");
    assert_true(cut.failed);
    buffer_free(&out);
}
