/* inspect_client: `mpiexec --inspect`. It finds a running job's inspection socket and asks for a
 * report. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

/* PID is that of the job's mpiexec, or 0 for this user's only one. */
int inspect_client_ask(uint32_t pid, struct buffer *report, struct error *err);
