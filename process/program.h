/* program: finds the file that a command names, and tells what kind of file it is. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>

/* A NAME with a slash is taken as it is; any other is looked for in the directories of SEARCH,
 * which colons separate. Relative paths start at WDIR. The caller frees the result.
 * NULL leaves errno at ENOENT if there is no such program, and EACCES if it cannot be run. */
char *program_find(const char *name, const char *search, const char *wdir, struct error *err);

/* The same in our own PATH and working directory. */
char *program_find_in_path(const char *name, struct error *err);

/* Where a rank's program is looked for: in FIRST and in PATH, either of which may be NULL, and
 * last in the working directory, so that a stray file there never replaces a command. The caller
 * frees the result. */
char *program_search_path(const char *first, const char *path);

/* The running program, and the directory that holds it. The caller frees them. */
char *program_own_path(struct error *err);
char *program_own_directory(struct error *err);

/* Whether PATH is text without a #! line, which shells hand to /bin/sh. */
bool program_is_bare_script(const char *path);

/* Whether PATH is a 32-bit program while we have 64 bits, or the reverse. */
bool program_has_other_word_size(const char *path);

/* Fills NAMES, which is empty, with the names of the libraries and symbols that the program at PATH
 * is linked with. A NUL ends each. */
void program_read_names(const char *path, struct buffer *names);

/* Fills TEXT, which is empty, with the beginning of the file at PATH, if that is regular text. */
void program_read_script(const char *path, struct buffer *text);

/* Whether the program at PATH is itself linked with the shared library called NAME. */
bool program_uses(const char *path, const char *name);

/* For a PATH that exists though exec says that it does not, names what is missing. */
int program_explain_missing(const char *path, struct error *err);
