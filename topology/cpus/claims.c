#include "topology/cpus/claims.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    LOCK_TRIES = 200,
    LOCK_PAUSE_MICROSECONDS = 1000,
    BYTES_PER_USER = 1 << 16,
};

struct claims {
    int fd;
};

/* Two jobs that start together must not both see the same CPUs as free. Anybody can hold this
 * lock, so after a while we do without it. */
static void lock_or_time_out(int fd)
{
    for (int i = 0; i < LOCK_TRIES; i++) {
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            return;
        usleep(LOCK_PAUSE_MICROSECONDS);
    }
}

static off_t range_of_our_user(void)
{
    return ((off_t)geteuid() + 1) * BYTES_PER_USER;
}

static bool is_claimed(int fd, off_t first, off_t count)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = first, .l_len = count};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* Adds to CLAIMED those of CPUS that have a lock in the RANGE that begins there. */
static void find_claimed(int fd, off_t range, hwloc_const_bitmap_t cpus, hwloc_bitmap_t claimed)
{
    if (!is_claimed(fd, range, BYTES_PER_USER))
        return;
    for (int cpu = hwloc_bitmap_first(cpus); cpu >= 0; cpu = hwloc_bitmap_next(cpus, cpu)) {
        if (is_claimed(fd, range + cpu, 1))
            hwloc_bitmap_set(claimed, (unsigned)cpu);
    }
}

struct claims *claims_begin(hwloc_const_bitmap_t cpus, hwloc_bitmap_t taken)
{
    int fd = open("/dev/shm", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    lock_or_time_out(fd);
    find_claimed(fd, 0, cpus, taken);
    struct claims *claims = memory_zeroed(1, sizeof *claims);
    claims->fd = fd;
    return claims;
}

void claims_name_rivals(const struct claims *claims, const struct share *shares, uint32_t count,
                        struct buffer *warning)
{
    if (!claims)
        return;
    hwloc_bitmap_t wanted = bitmap_create();
    hwloc_bitmap_t held = bitmap_create();
    shares_add_exclusive(wanted, shares, count);
    find_claimed(claims->fd, range_of_our_user(), wanted, held);
    if (!hwloc_bitmap_iszero(held)) {
        char *list = bitmap_text(held);
        buffer_printf(warning,
                      "another job of yours is bound to CPU%s %s too; below 'mpiexec --pool', each "
                      "job gets its own",
                      text_plural((size_t)hwloc_bitmap_weight(held)), list);
        free(list);
    }
    hwloc_bitmap_free(wanted);
    hwloc_bitmap_free(held);
}

struct claims *claims_finish(struct claims *claims, const struct share *shares, uint32_t count)
{
    if (!claims)
        return NULL;
    hwloc_bitmap_t cpus = bitmap_create();
    shares_add_exclusive(cpus, shares, count);
    int first = hwloc_bitmap_first(cpus);
    bool has_any = first >= 0;
    while (first >= 0) {
        int end = hwloc_bitmap_next_unset(cpus, first);
        struct flock lock = {.l_type = F_RDLCK, .l_start = first, .l_len = end - first};
        fcntl(claims->fd, F_OFD_SETLK, &lock);
        lock.l_start += range_of_our_user();
        fcntl(claims->fd, F_OFD_SETLK, &lock);
        first = hwloc_bitmap_next(cpus, end);
    }
    hwloc_bitmap_free(cpus);
    flock(claims->fd, LOCK_UN);
    if (has_any)
        return claims;
    claims_destroy(claims);
    return NULL;
}

void claims_destroy(struct claims *claims)
{
    if (claims)
        close(claims->fd);
    free(claims);
}
