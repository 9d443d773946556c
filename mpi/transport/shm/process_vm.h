/* process_vm: reads and writes the memory of another rank of our node, through the kernel. Large
 * messages use it, and so do one-sided calls. */
#pragma once

#include "mpi/datatype/datatype.h"

/* Once, before the rest. Under Yama, it lets our launcher's other descendants reach our memory. */
void process_vm_prepare(void);

/* Whether the kernel lets us, and the user does. False too while that rank has not started. */
bool process_vm_is_possible(int local_rank);

/* As payload_read and payload_write, where AREA is in the other process. False: see errno. */
bool process_vm_read(int local_rank, const struct payload *area, size_t offset, void *to,
                     size_t length);
bool process_vm_write(int local_rank, const struct payload *area, size_t offset, const void *from,
                      size_t length);
