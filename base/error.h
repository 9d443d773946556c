/* error: a message that gathers context on its way up and is printed once.
 * Every function here returns -1, so that a failing call can end in one statement. */
#pragma once

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

/* For a parameter that the type of a callback dictates. */
#define UNUSED __attribute__((unused))

struct error {
    char text[1024];
};

int error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Appends ": " and the meaning of errno, which it leaves unchanged. */
int error_from_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Puts the new text and ": " before what ERR already says. */
int error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Puts "; " and the new text, which says what to do, after what ERR already says. */
int error_advise(struct error *err, const char *format, ...) PRINTF_LIKE(2);
