/* kernel_copy: reads and writes the memory of another process of our node. */
#pragma once

#include "mpi/datatype/datatype.h"

/* Whether the kernel lets us, and the user does. PEER has started. */
bool kernel_copy_is_possible(int peer);

/* As payload_read and payload_write, where AREA is in the other process. False: see errno. */
bool kernel_read(int local_rank, const struct payload *area, size_t offset, void *to,
                 size_t length);
bool kernel_write(int local_rank, const struct payload *area, size_t offset, const void *from,
                  size_t length);

/* Says through `fail` why one of those has just failed. */
int kernel_explain(int local_rank);
