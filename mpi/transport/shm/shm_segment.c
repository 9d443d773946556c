#include "mpi/transport/shm/shm_segment.h"

#include "mpi/transport/shm/fd_passing.h"
#include "mpi/transport/shm/free_list.h"
#include "mpi/util/timing.h"
#include "mpi/wireup/peers.h"
#include "process/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum {
    USUAL_CORE_CACHE = 1 << 20,
    USUAL_SHARED_CACHE = 32 << 20,
};

struct shm_segment *node;

static int file = -1;
static uint64_t nonce;

static size_t whole_pages(size_t size)
{
    size_t page = (size_t)getpagesize();
    return (size + page - 1) / page * page;
}

static rlim_t size_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    return limit.rlim_cur;
}

/* Unlike ftruncate, this cannot undo what another rank does at the same moment. */
static int extend_to(uint64_t size, struct error *err)
{
    int result;
    do
        result = fallocate(file, 0, (off_t)size - 1, 1);
    while (result < 0 && errno == EINTR);
    return result < 0 ? error_from_errno(err, "cannot get more shared memory") : 0;
}

static struct flock byte_of(int local_rank)
{
    return (struct flock){.l_type = F_WRLCK, .l_start = local_rank, .l_len = 1};
}

/* The kernel drops this lock when we end, even before we are reaped. */
static int register_self(struct error *err)
{
    struct flock lock = byte_of(job.local_rank);
    if (fcntl(file, F_SETLK, &lock) < 0 || getrandom(&nonce, sizeof nonce, 0) < 0)
        return error_from_errno(err, "cannot join the node's shared memory");
    struct shm_rank *own = &node->ranks[job.local_rank];
    own->pid = getpid();
    own->nonce = nonce;
    own->nonce_address = &nonce;
    atomic_store(&own->present, true);
    return 0;
}

/* Only glibc tells, and not on every processor. */
static void find_cache_sizes(void)
{
    long core = 0;
    long shared = 0;
#ifdef _SC_LEVEL3_CACHE_SIZE
    core = sysconf(_SC_LEVEL2_CACHE_SIZE);
    shared = sysconf(_SC_LEVEL3_CACHE_SIZE);
#endif
    node->core_cache = core > 0 ? core : USUAL_CORE_CACHE;
    node->shared_cache = shared > 0 ? shared : USUAL_SHARED_CACHE;
}

static bool has_block_copy(void)
{
#ifdef __x86_64__
    enum {
        FEATURES_LEAF = 7,
        ENHANCED_REP_MOVSB = 1 << 9,
    };
    unsigned eax, ebx, ecx, edx;
    if (__get_cpuid_count(FEATURES_LEAF, 0, &eax, &ebx, &ecx, &edx))
        return ebx & ENHANCED_REP_MOVSB;
#endif
    return false;
}

static int create_and_give(size_t size, bool fenced, struct error *err)
{
    if (size > size_limit())
        return error_set(err, "shared memory needs a limit on file size (ulimit -f) of %zu KiB",
                         size >> 10);
    file = descriptors_above_stdio(memfd_create("volley", MFD_CLOEXEC));
    if (file < 0)
        return error_from_errno(err, "cannot create shared memory");
    if (extend_to(size, err) < 0 || !(node = shm_segment_map(0, size, err)))
        return -1;
    node->used = size;
    find_cache_sizes();
    if (job.local_size == 1)
        return 0;
    node->has_block_copy = has_block_copy();
    /* Each of the others is connected to us until all have come. */
    descriptors_make_room(job.local_size);
    return fd_passing_give(file, fenced, &node->crowded, err);
}

int shm_segment_open(bool fenced, struct error *err)
{
    size_t size = whole_pages(sizeof *node + job.local_size * sizeof node->ranks[0]);
    if (job.local_rank == 0) {
        if (create_and_give(size, fenced, err) < 0)
            return -1;
    } else if ((file = descriptors_above_stdio(fd_passing_take(fenced, err))) < 0 ||
               !(node = shm_segment_map(0, size, err))) {
        return -1;
    }
    return register_self(err);
}

uint64_t shm_segment_allocate(size_t size, struct error *err)
{
    size = whole_pages(size);
    uint64_t offset = free_list_take(size);
    if (offset)
        return offset;
    /* A request that fails must not count, or it would fail the later ones too. */
    rlim_t limit = size_limit();
    offset = atomic_load(&node->used);
    while (offset + size <= limit &&
           !atomic_compare_exchange_weak(&node->used, &offset, offset + size))
        continue;
    if (offset + size > limit)
        return overflow_allocate(&node->overflow, size, err);
    return extend_to(offset + size, err) < 0 ? 0 : offset;
}

void *shm_segment_map(uint64_t offset, size_t size, struct error *err)
{
    if (overflow_has(offset))
        return overflow_map(&node->overflow, offset, size, err);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
    if (memory != MAP_FAILED)
        return memory;
    error_from_errno(err, "cannot map %zu bytes of shared memory", size);
    return NULL;
}

void shm_segment_copy_touched(char *to, const char *from, uint64_t offset, size_t size)
{
    if (overflow_has(offset)) {
        memcpy(to, from, size);
        return;
    }
    off_t end = (off_t)(offset + size);
    off_t start = lseek(file, (off_t)offset, SEEK_DATA);
    while (start >= 0 && start < end) {
        off_t hole = lseek(file, start, SEEK_HOLE);
        size_t skipped = start - offset;
        memcpy(to + skipped, from + skipped, MIN(hole, end) - start);
        start = lseek(file, hole, SEEK_DATA);
    }
}

void shm_segment_free(uint64_t offset, size_t size)
{
    size = whole_pages(size);
    int punch = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
    bool is_zeroed = overflow_has(offset) ? overflow_free(&node->overflow, offset, size)
                                          : fallocate(file, punch, (off_t)offset, (off_t)size) == 0;
    /* Without a limit, offsets never run out. */
    if (is_zeroed && size_limit() != RLIM_INFINITY)
        free_list_add(offset, size);
}

bool shm_segment_has_gone(int local_rank)
{
    struct flock lock = byte_of(local_rank);
    return local_rank != job.local_rank && atomic_load(&node->ranks[local_rank].present) &&
           fcntl(file, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

bool shm_segment_find_gone(int64_t interval)
{
    int64_t now = timing_now();
    int64_t last = atomic_load(&node->last_search);
    /* A rank in another time namespace may have a clock that is far ahead. */
    if (llabs(now - last) < interval ||
        !atomic_compare_exchange_strong(&node->last_search, &last, now))
        return node->any_has_gone;
    for (int rank = 0; rank < job.local_size; rank++) {
        if (!node->ranks[rank].has_gone && shm_segment_has_gone(rank)) {
            node->any_has_gone = true;
            node->ranks[rank].has_gone = true;
        }
    }
    return node->any_has_gone;
}
