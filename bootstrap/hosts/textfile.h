/* textfile: a file of lines that a person wrote, with any editor on any system. It takes care of
 * line ends, byte order marks, comments and sizes, and leaves the meaning of a line to others. */
#pragma once

#include "base/buffer.h"

enum {
    TEXTFILE_SIZE_MAX = 256 << 20,
    TEXTFILE_LINE_MAX = 16 << 20,
};

/* KIND, such as "hostfile", is for messages. The caller frees TEXT, after a failure too. */
int textfile_read(struct buffer *text, const char *path, const char *kind, struct error *err);

/* Checks that TEXT is text. */
int textfile_check(struct bytes text, const char *path, struct error *err);

/* Skips a byte order mark. Any line may have one, since files that each have a mark get joined. */
struct bytes textfile_without_mark(struct bytes line);

/* LINE may be cut up. It is not empty, and has no comment. Its words have one space between them,
 * and none beside ',', ':', ';' and '='. */
typedef int textfile_line_parser(void *context, char *line, size_t number, struct error *err);

/* Stops at the first error, and puts PATH and the number of the line before it. */
int textfile_parse(struct bytes text, const char *path, textfile_line_parser *parse, void *context,
                   struct error *err);

/* The same, but the blanks inside a line stay as they are. */
int textfile_parse_verbatim(struct bytes text, const char *path, textfile_line_parser *parse,
                            void *context, struct error *err);
