/* refusal: ends a process that cannot run on our library. It tells the proxy why, so that mpiexec
 * says it once for all ranks. */
#pragma once

enum {
    REFUSAL_MAX = 240
};

/* The REASON is a list of texts that ends with NULL. */
_Noreturn void refuse(const char *const *reason);
