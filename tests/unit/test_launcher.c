#include "bootstrap/launcher.h"
#include "tests/unit/random.h"

#include <wordexp.h>

TEST(only_what_a_shell_could_misread_is_escaped)
{
    struct buffer quoted = {0};
    struct error err;
    assert_int_equal(launcher_quote(&quoted, "/opt/v-1.0_é/a b!'", &err), 0);
    assert_drained(&quoted, "/opt/v-1.0_é/a\\ b\\!\\'");
}

TEST(credentials_and_addresses_need_no_shell)
{
    struct buffer quoted = {0};
    struct error err;
    assert_int_equal(launcher_quote(&quoted, "MUNGE:Aw+/A==:,10.0.0.1,fd77::1", &err), 0);
    assert_drained(&quoted, "MUNGE:Aw+/A==:,10.0.0.1,fd77::1");
}

TEST(an_empty_word_stays_a_word)
{
    struct buffer quoted = {0};
    struct error err;
    assert_int_equal(launcher_quote(&quoted, "", &err), 0);
    assert_drained(&quoted, "''");
}

TEST(a_newline_cannot_be_quoted)
{
    struct buffer quoted = {0};
    struct error err;
    assert_int_equal(launcher_quote(&quoted, "a\nb", &err), -1);
    assert_contains(err.text, "newline");
}

PROPERTY(shell_expansion_gives_back_the_quoted_word)
{
    struct buffer word = {0};
    struct buffer quoted = {0};
    struct error err;
    random_text(&word, "a/ \t'\"\\$`!*?[]{}()<>|&;#~=,:+", 20);
    assert_int_equal(launcher_quote(&quoted, buffer_text(&word), &err), 0);
    wordexp_t expanded;
    assert_int_equal(wordexp(buffer_text(&quoted), &expanded, WRDE_NOCMD), 0);
    assert_int_equal(expanded.we_wordc, 1);
    assert_drained(&word, expanded.we_wordv[0]);
    wordfree(&expanded);
    buffer_free(&quoted);
}
