#include "tests/unit/check.h"

TEST(a_number_is_digits_alone_and_never_wraps)
{
    const char *bad[] = {NULL, "", "-1", "+1", " 1", "2x", "4294967296", "18446744073709551617"};
    uint32_t number;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(text_to_number(bad[i], UINT32_MAX, &number));
    assert_true(text_to_number("4294967295", UINT32_MAX, &number));
    assert_int_equal(number, UINT32_MAX);
}

TEST(text_after_a_prefix_is_found_only_at_the_start)
{
    assert_string_equal(text_after("PMI_RANK", "PMI_"), "RANK");
    assert_null(text_after("A_PMI_RANK", "PMI_"));
}

TEST(an_excerpt_is_one_line_without_control_characters)
{
    assert_string_equal(text_excerpt(LITERAL(" a\r\n\tb\033[m\0\n")).text, "a b?[m?");
}

TEST(a_long_excerpt_shows_that_it_was_cut)
{
    struct buffer text = {0};
    append_repeated(&text, 'x', 1000);
    struct excerpt excerpt = text_excerpt(buffer_bytes(&text));
    assert_string_equal(excerpt.text + strspn(excerpt.text, "x"), "...");
    buffer_free(&text);
}
