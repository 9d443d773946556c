/* memory_share: how much memory falls to this rank. What the library holds on to is a part of it.
 */
#pragma once

#include <stdint.h>

/* An equal part of what the node or its cgroup has, or less under `ulimit -v` or `ulimit -d`. It
 * reads files, so the caller keeps the result. */
uint64_t memory_share(void);
