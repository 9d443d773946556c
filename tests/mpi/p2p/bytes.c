#include "tests/mpi/p2p/bytes.h"

const int message_sizes[] = {0,     1,      3,      7,      8,      31,     32,
                             33,    64,     1000,   8192,   8193,   16383,  16385,
                             65536, 131072, 131073, 524288, 524289, LARGEST};
const int message_size_count = COUNT_OF(message_sizes);

static unsigned char byte_at(size_t index, int seed)
{
    return (unsigned char)(index + index / 251 + 17 * (size_t)seed + 1);
}

unsigned char *bytes_make(size_t length, int seed)
{
    unsigned char *bytes = case_allocate(length, 1);
    for (size_t i = 0; i < length; i++)
        bytes[i] = byte_at(i, seed);
    return bytes;
}

bool bytes_match(const unsigned char *bytes, size_t length, int seed)
{
    for (size_t i = 0; i < length; i++)
        if (bytes[i] != byte_at(i, seed))
            return false;
    return true;
}
