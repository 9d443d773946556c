#include "mpiexec/options/shell_words.h"

#include <string.h>

#define BLANKS " \t\f\v"
#define OPERATORS "|&;<>"

struct splitter {
    struct bytes rest;
    size_t line_ends;
    struct buffer word;
    bool in_word; /* it may be empty, if it was quoted */
    char quote;
    char first_operator; /* an unquoted character that a shell would act on */
};

/* LF, CRLF and CR all come back as LF. */
static char next(struct splitter *splitter)
{
    char c = splitter->rest.data[0];
    bool is_crlf = c == '\r' && splitter->rest.len > 1 && splitter->rest.data[1] == '\n';
    splitter->rest = bytes_after(splitter->rest, is_crlf ? 2 : 1);
    if (c != '\r' && c != '\n')
        return c;
    splitter->line_ends++;
    return '\n';
}

static void add(struct splitter *splitter, char c)
{
    buffer_append_char(&splitter->word, c);
    splitter->in_word = true;
}

static void end_word(struct splitter *splitter, struct strings *words)
{
    if (splitter->in_word)
        strings_adopt(words, buffer_take(&splitter->word));
    splitter->in_word = false;
}

/* Nobody means blanks between a backslash and the end of its line, as nobody can see them. */
static void skip_final_blanks(struct splitter *splitter)
{
    struct bytes rest = splitter->rest;
    while (rest.len > 0 && strchr(BLANKS, rest.data[0]))
        rest = bytes_after(rest, 1);
    if (rest.len > 0 && strchr("\r\n", rest.data[0]))
        splitter->rest = rest;
}

static void take_escaped(struct splitter *splitter)
{
    skip_final_blanks(splitter);
    char c = (char)(splitter->rest.len > 0 ? next(splitter) : '\n');
    if (c == '\n')
        return;
    if (splitter->quote && !strchr("\"\\$`", c))
        add(splitter, '\\');
    add(splitter, c);
}

static void skip_comment(struct splitter *splitter)
{
    while (splitter->rest.len > 0 && !strchr("\r\n", splitter->rest.data[0]))
        next(splitter);
}

/* False at the end of the line. */
static bool take(struct splitter *splitter, struct strings *words)
{
    char c = next(splitter);
    if (c == '\\' && splitter->quote != '\'') {
        take_escaped(splitter);
    } else if (splitter->quote ? c == splitter->quote : c == '\'' || c == '"') {
        splitter->quote = (char)(splitter->quote ? '\0' : c);
        splitter->in_word = true;
    } else if (!splitter->quote && strchr(BLANKS "\n", c)) {
        end_word(splitter, words);
        return c != '\n';
    } else if (c == '#' && !splitter->in_word) {
        skip_comment(splitter);
    } else {
        if (!splitter->quote && !splitter->first_operator && strchr(OPERATORS, c))
            splitter->first_operator = c;
        add(splitter, c);
    }
    return true;
}

static int split_line(struct bytes *rest, struct strings *words, size_t *line_number,
                      bool refuses_operators, struct error *err)
{
    struct splitter splitter = {.rest = *rest};
    while (splitter.rest.len > 0 && take(&splitter, words))
        continue;
    end_word(&splitter, words);
    *rest = splitter.rest;
    *line_number += splitter.line_ends;
    if (splitter.quote)
        return error_set(err, "a %c is not closed", splitter.quote);
    if (!refuses_operators || !splitter.first_operator)
        return 0;
    error_set(err, "no shell reads this line, so '%c' would only be an argument",
              splitter.first_operator);
    return error_advise(err, "quote it, or run the command with sh -c '...'");
}

int shell_words_split_line(struct bytes *rest, struct strings *words, size_t *line_number,
                           struct error *err)
{
    return split_line(rest, words, line_number, false, err);
}

int shell_words_split_command(struct bytes *rest, struct strings *words, size_t *line_number,
                              struct error *err)
{
    return split_line(rest, words, line_number, true, err);
}

int shell_words_split(const char *text, struct strings *words, struct error *err)
{
    size_t line_number = 0;
    for (struct bytes rest = bytes_of(text); rest.len > 0;) {
        if (shell_words_split_line(&rest, words, &line_number, err) < 0)
            return -1;
    }
    return 0;
}
