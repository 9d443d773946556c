#include "tests/mpi/io/spy.h"

#include "tests/mpi/case.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 30000
};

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

void spy_await_held(void)
{
    for (int waited = 0; spy.held == 0; waited++) {
        CHECK(waited < PATIENCE_MS);
        usleep(1000);
    }
}

static bool takes_no_signals(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    return sigismember(&blocked, SIGINT) && sigismember(&blocked, SIGUSR1);
}

/* For at least a moment, so that the library never finds such an access quick. */
static void hold(void)
{
    spy.held++;
    for (int waited = 0; waited == 0 || spy.holds; waited++) {
        CHECK(waited < PATIENCE_MS);
        usleep(1000);
    }
}

static int refuse(int number)
{
    errno = number;
    return -1;
}

static ssize_t pass_on(long call, int serial, int fd, const void *bytes, size_t length, off_t place)
{
    spy.in_background += takes_no_signals();
    if (spy.holds)
        hold();
    if (spy.delay_ms)
        usleep(1000 * spy.delay_ms);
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

ssize_t process_vm_readv(pid_t process, const struct iovec *to, unsigned long to_count,
                         const struct iovec *from, unsigned long from_count, unsigned long flags)
{
    if (process == getpid() && spy.refuses_copies)
        return refuse(EPERM);
    if (process == getpid() && spy.truncated)
        CHECK_EQUAL(truncate(spy.truncated, 0), 0);
    return syscall(SYS_process_vm_readv, process, to, to_count, from, from_count, flags);
}

#ifdef STATX_TYPE /* musl has it from 1.2.5 on */
int statx(int directory, const char *path, int flags, unsigned mask, struct statx *status)
{
    if (spy.misses_changes)
        flags &= ~AT_STATX_FORCE_SYNC;
    return (int)syscall(SYS_statx, directory, path, flags, mask, status);
}
#endif

int fstatfs(int fd, struct statfs *status)
{
    int result = (int)syscall(SYS_fstatfs, fd, status);
    if (spy.file_system)
        status->f_type = spy.file_system;
    return result;
}

int fdatasync(int fd)
{
    spy.syncs++;
    return spy.sync_errno ? refuse(spy.sync_errno) : (int)syscall(SYS_fdatasync, fd);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
