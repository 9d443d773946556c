#include "mpi/datatype/datatype.h"

/* Small enough to stay in the first-level cache. */
enum {
    BOUNCE_SIZE = 8192
};

void payload_copy(const struct payload *to, const struct payload *from)
{
    size_t size = to->size < from->size ? to->size : from->size;
    if (!from->type) {
        payload_write(to, 0, from->base, size);
        return;
    }
    if (!to->type) {
        payload_read(from, 0, to->base, size);
        return;
    }
    _Alignas(64) char bounce[BOUNCE_SIZE];
    for (size_t offset = 0; offset < size; offset += BOUNCE_SIZE) {
        size_t length = size - offset < BOUNCE_SIZE ? size - offset : BOUNCE_SIZE;
        payload_read(from, offset, bounce, length);
        payload_write(to, offset, bounce, length);
    }
}
