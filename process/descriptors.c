#include "process/descriptors.h"

#include "base/memory.h"
#include "base/text.h"
#include "process/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

#ifndef SYS_close_range /* older headers; the numbers are the same on every architecture */
#define SYS_close_range 436
#endif
#ifndef CLOSE_RANGE_CLOEXEC
#define CLOSE_RANGE_CLOEXEC 4
#endif

void descriptors_fill_stdio(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
    }
}

void descriptors_make_room(size_t count)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (count < limit.rlim_cur / 2)
        return;
    limit.rlim_cur += MIN(count, limit.rlim_max - limit.rlim_cur);
    setrlimit(RLIMIT_NOFILE, &limit);
}

bool descriptors_hide_at_once(void)
{
    return syscall(SYS_close_range, STDERR_FILENO + 1, UINT_MAX, CLOSE_RANGE_CLOEXEC) == 0;
}

static bool is_inheritable(int fd, void *arg UNUSED)
{
    return fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0;
}

int *descriptors_inheritable(size_t *count)
{
    return procfs_list("/proc/self/fd", is_inheritable, NULL, count);
}

void descriptors_hide_inherited(void)
{
    if (descriptors_hide_at_once())
        return;
    size_t count;
    int *fds = descriptors_inheritable(&count);
    for (size_t i = 0; i < count; i++)
        fcntl(fds[i], F_SETFD, FD_CLOEXEC);
    free(fds);
}

void descriptors_pass_on(int fd)
{
    fcntl(fd, F_SETFD, 0);
}

int descriptors_first_private(int lowest)
{
    while (fcntl(lowest, F_GETFD) == 0)
        lowest++;
    return lowest;
}

bool descriptors_is_open_as(const char *path, int fd)
{
    struct stat named;
    struct stat ours;
    return stat(path, &named) == 0 && fstat(fd, &ours) == 0 && named.st_dev == ours.st_dev &&
           named.st_ino == ours.st_ino && (!S_ISCHR(ours.st_mode) || isatty(fd));
}

int pair_open(struct pair *pair, enum pair_kind kind, struct error *err)
{
    int fds[2];
    int result = kind == PAIR_SOCKET ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds)
                                     : pipe2(fds, O_CLOEXEC);
    if (result < 0) {
        error_from_errno(err, "cannot open a pipe");
        return errno == EMFILE ? error_advise(err, "raise the limit (ulimit -Hn)") : -1;
    }
    *pair = kind == PAIR_TO_CHILD ? (struct pair){fds[1], fds[0]} : (struct pair){fds[0], fds[1]};
    fcntl(pair->ours, F_SETFL, O_NONBLOCK);
    return 0;
}

static int make_raw(int terminal)
{
    struct termios modes;
    if (tcgetattr(terminal, &modes) < 0)
        return -1;
    cfmakeraw(&modes);
    return tcsetattr(terminal, TCSANOW, &modes);
}

/* openpty would not set close-on-exec. */
int pair_open_terminal(struct pair *pair, struct error *err)
{
    *pair = (struct pair){posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK), -1};
    const char *name = pair->ours >= 0 && unlockpt(pair->ours) == 0 ? ptsname(pair->ours) : NULL;
    if (name)
        pair->theirs = open(name, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (pair->theirs >= 0 && make_raw(pair->theirs) == 0)
        return 0;
    error_from_errno(err, "cannot open a pseudo-terminal");
    pair_close(pair);
    return -1;
}

int pair_keep_ours(struct pair *pair)
{
    int ours = pair->ours;
    pair->ours = -1;
    pair_close(pair);
    return ours;
}

void pair_close(struct pair *pair)
{
    if (pair->ours >= 0)
        close(pair->ours);
    if (pair->theirs >= 0)
        close(pair->theirs);
    *pair = PAIR_NONE;
}
