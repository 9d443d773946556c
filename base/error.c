#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(struct error *err, const char *text)
{
    size_t used = strlen(err->text);
    size_t added = strnlen(text, sizeof err->text - used - 1);
    memcpy(err->text + used, text, added);
    err->text[used + added] = '\0';
}

static void set(struct error *err, const char *format, va_list args)
{
    vsnprintf(err->text, sizeof err->text, format, args);
}

int error_set(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set(err, format, args);
    va_end(args);
    return -1;
}

int error_from_errno(struct error *err, const char *format, ...)
{
    int cause = errno;
    va_list args;
    va_start(args, format);
    set(err, format, args);
    va_end(args);
    append(err, ": ");
    append(err, strerror(cause));
    errno = cause;
    return -1;
}

int error_prefix(struct error *err, const char *format, ...)
{
    struct error inner = *err;
    va_list args;
    va_start(args, format);
    set(err, format, args);
    va_end(args);
    append(err, ": ");
    append(err, inner.text);
    return -1;
}

int error_advise(struct error *err, const char *format, ...)
{
    struct error advice;
    va_list args;
    va_start(args, format);
    set(&advice, format, args);
    va_end(args);
    append(err, "; ");
    append(err, advice.text);
    return -1;
}
