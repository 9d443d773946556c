/* fuzz: what the libFuzzer targets share. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Each target defines this. */
void fuzz_one(struct bytes input);

/* Makes a finding of the input unless CONDITION holds. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))

static inline _Noreturn void fuzz_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: it is not so that %s\n", file, line, condition);
    abort();
}
