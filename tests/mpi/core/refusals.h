/* refusals: checks that a bad argument gives the right class, and a message that explains it. */
#pragma once

#include "tests/mpi/case.h"

#include <string.h>

/* CALL is written out, so that the message can be checked for its name as well as for WORDS. */
#define CHECK_REFUSED(call, class, words)                                                          \
    (CHECK_FAILS(call, class), check_message(__FILE__, __LINE__, #call, words))

static inline void check_message(const char *file, int line, const char *call, const char *words)
{
    size_t length = strcspn(call, "(");
    if (strncmp(case_error_text, call, length) != 0 || case_error_text[length] != ':' ||
        !strstr(case_error_text + length, words))
        case_fail(file, line, "the message is \"%s\"", case_error_text);
}
