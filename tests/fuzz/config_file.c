/* The input is a file of options, and one of MCA parameters. Its words are also quoted, and must
 * then read back the same. */
#include "base/text.h"
#include "mpiexec/options/mca_files.h"
#include "mpiexec/options/parser.h"
#include "mpiexec/options/shell_words.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static void append_quoted(struct buffer *out, const char *word)
{
    buffer_append_char(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buffer_append(out, bytes_of("'\\''"));
        else
            buffer_append_char(out, *word);
    }
    buffer_append(out, bytes_of("' "));
}

static void require_round_trip(const struct strings *words)
{
    struct buffer quoted = {0};
    for (size_t i = 0; i < words->count; i++)
        append_quoted(&quoted, words->items[i]);
    struct strings again = {0};
    struct error err;
    REQUIRE(shell_words_split(buffer_text(&quoted), &again, &err) == 0);
    REQUIRE(again.count == words->count);
    for (size_t i = 0; i < words->count; i++)
        REQUIRE(text_equal(again.items[i], words->items[i]));
    strings_free(&again);
    buffer_free(&quoted);
}

static void split(struct bytes input)
{
    char *text = text_from_bytes(input);
    struct strings words = {0};
    struct error err;
    if (shell_words_split(text, &words, &err) == 0)
        require_round_trip(&words);
    strings_free(&words);
    free(text);
}

static void read_parameters(struct bytes input)
{
    struct strings entries = {0};
    struct error err = {""};
    if (mca_files_parse(input, "FILE", &entries, &err) < 0)
        REQUIRE(text_after(err.text, "FILE"));
    for (size_t i = 0; i < entries.count; i++)
        REQUIRE(entries.items[i][0] != '=' && strchr(entries.items[i], '='));
    strings_free(&entries);
}

void fuzz_one(struct bytes input)
{
    split(input);
    read_parameters(input);
    struct job_config config;
    struct parser parser;
    struct error err = {""};
    job_config_init(&config);
    parser_init(&parser, &config);
    if (parser_read_text(&parser, input, "FILE", &err) < 0)
        REQUIRE(text_after(err.text, "FILE"));
    parser_free(&parser);
    job_config_free(&config);
}
