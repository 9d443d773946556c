#include "topology/cpus/claims.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    LOCK_TRIES = 200,
    LOCK_PAUSE_MICROSECONDS = 1000,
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

/* A COUNT of 0 stands for all CPUs from FIRST on. */
static bool is_claimed(int fd, int first, int count)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = first, .l_len = count};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

struct claims *claims_begin(hwloc_const_bitmap_t cpus, hwloc_bitmap_t taken)
{
    int fd = open("/dev/shm", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    lock_or_time_out(fd);
    if (is_claimed(fd, 0, 0)) {
        for (int cpu = hwloc_bitmap_first(cpus); cpu >= 0; cpu = hwloc_bitmap_next(cpus, cpu)) {
            if (is_claimed(fd, cpu, 1))
                hwloc_bitmap_set(taken, (unsigned)cpu);
        }
    }
    struct claims *claims = memory_zeroed(1, sizeof *claims);
    claims->fd = fd;
    return claims;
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
