/* shell_words: splits text as a shell would, with quotes, backslashes and comments, but expands
 * nothing.
 */
#pragma once

#include "base/strings.h"

/* Takes one line off *REST, with the lines that continue it, and appends its words. *LINE_NUMBER
 * counts the line ends that are passed. */
int shell_words_split_line(struct bytes *rest, struct strings *words, size_t *line_number,
                           struct error *err);

/* The same, but it refuses a shell's operators. As mere arguments they would let a command succeed
 * with half of its work undone. */
int shell_words_split_command(struct bytes *rest, struct strings *words, size_t *line_number,
                              struct error *err);

int shell_words_split(const char *text, struct strings *words, struct error *err);
