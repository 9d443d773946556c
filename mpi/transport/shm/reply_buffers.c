#include "mpi/transport/shm/reply_buffers.h"

#include <string.h>

void reply_buffers_lend(struct reply_buffers *buffers, uint32_t port, int size_class)
{
    buffers->queued -= QUEUED_PER_LOAN;
    _Atomic uint32_t *lent = &port_memory_of(port)->lent_buffers[size_class];
    int index = __builtin_ctz(~atomic_load(lent));
    if (index == PORT_BUFFERS)
        return;
    atomic_fetch_or(lent, 1U << index);
    buffers->held[buffers->count++] = buffer_id(port, index);
}

void reply_buffers_give_back_oldest(struct reply_buffers *buffers, int size_class)
{
    uint32_t buffer = buffers->held[0];
    buffers->count--;
    memmove(buffers->held, buffers->held + 1, buffers->count * sizeof buffer);
    atomic_fetch_and(&port_memory_of(buffer_port(buffer))->lent_buffers[size_class],
                     ~(1U << buffer_index(buffer)));
}
