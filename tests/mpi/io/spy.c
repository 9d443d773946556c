#include "tests/mpi/io/spy.h"

#include "tests/mpi/case.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct spy spy;

void spy_reset(void)
{
    spy = (struct spy){0};
}

int spy_total_writes(void)
{
    int total = spy.writes;
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, WORLD);
    return total;
}

static int refuse(int number)
{
    errno = number;
    return -1;
}

static ssize_t pass_on(long call, int serial, int fd, const void *bytes, size_t length, off_t place)
{
    if (length > spy.longest)
        spy.longest = length;
    if (spy.stutters && serial % 2)
        return refuse(EINTR);
    return syscall(call, fd, bytes, spy.stutters && length > 3 ? 3 : length, place);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */
ssize_t pread(int fd, void *to, size_t length, off_t place)
{
    return pass_on(SYS_pread64, ++spy.reads, fd, to, length, place);
}

ssize_t pwrite(int fd, const void *from, size_t length, off_t place)
{
    int serial = ++spy.writes;
    if (spy.write_errno)
        return refuse(spy.write_errno);
    return spy.wait_reports ? 0 : pass_on(SYS_pwrite64, serial, fd, from, length, place);
}

int statx(int directory, const char *path, int flags, unsigned mask, struct statx *status)
{
    if (spy.misses_changes)
        flags &= ~AT_STATX_FORCE_SYNC;
    return (int)syscall(SYS_statx, directory, path, flags, mask, status);
}

int fdatasync(int fd)
{
    return spy.sync_errno ? refuse(spy.sync_errno) : (int)syscall(SYS_fdatasync, fd);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
