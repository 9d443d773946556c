#include "tests/unit/check.h"

TEST(an_empty_buffer_reads_as_empty_text)
{
    struct buffer buffer = {0};
    assert_string_equal(buffer_text(&buffer), "");
    char *taken = buffer_take(&buffer);
    assert_string_equal(taken, "");
    free(taken);
}

TEST(formatted_text_of_any_length_is_kept_whole)
{
    for (int width = 1; width < 600; width++) {
        struct buffer buffer = {0};
        buffer_append_char(&buffer, '>');
        buffer_printf(&buffer, "%*s", width, "x");
        assert_int_equal(buffer.len, width + 1);
        assert_string_equal(buffer.data + width, "x");
        buffer_free(&buffer);
    }
}

TEST(dropping_the_front_keeps_the_rest_as_text)
{
    struct buffer buffer = {0};
    buffer_append(&buffer, LITERAL("a\0cdef"));
    buffer_drop_front(&buffer, 3);
    assert_string_equal(buffer_text(&buffer), "def");
    assert_drained(&buffer, "def");
}

TEST(splitting_yields_empty_pieces_and_the_tail)
{
    struct bytes rest = LITERAL("a,,bc");
    assert_bytes(bytes_split(&rest, ','), LITERAL("a"));
    assert_bytes(bytes_split(&rest, ','), LITERAL(""));
    assert_bytes(bytes_split(&rest, ','), LITERAL("bc"));
    assert_int_equal(rest.len, 0);
}
