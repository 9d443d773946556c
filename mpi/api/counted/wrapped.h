/* wrapped: for the wrappers of another MPI's library, which mpi/audit/wrapping.c loads after them.
 */
#pragma once

#include <stdatomic.h>

typedef void wrapped_function(void);

/* That library's function NAME. *CACHE starts as NULL. */
wrapped_function *wrapped_find(wrapped_function *_Atomic *cache, const char *name);
