#include "mpi/p2p/nontemporal.h"

#include "mpi/transport/shm/shm_segment.h"

#include <string.h>
#include <sys/param.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum {
    RECEIVES_COUNTED = 16
};

bool nontemporal_begins_with(struct matching *matching, const struct transfer *receive)
{
    size_t size = receive->outcome.size;
    size_t total = size;
    struct list_link *link = matching->receives.first;
    /* A buffer may be far larger than the message that comes for it. */
    for (int i = 0; link && i < RECEIVES_COUNTED; i++, link = link->next)
        total += MIN(CONTAINER_OF(link, struct transfer, link)->payload.size, size);
    return total >= NONTEMPORAL_MIN;
}

void nontemporal_copy(char *to, const char *from, size_t length)
{
    size_t done = 0;
#ifdef __x86_64__
    done = MIN(-(uintptr_t)to % CACHE_LINE, length);
    memcpy(to, from, done);
    size_t end = done + (length - done) / CACHE_LINE * CACHE_LINE;
    for (; done < end; done += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(to + done), _mm_loadu_si128((const __m128i *)(from + done)));
    _mm_sfence();
#endif
    memcpy(to + done, from + done, length - done);
}
