/* stdio_guard: keeps a library's descriptors off 0, 1 and 2, which its program may have closed and
 * still use. */
#pragma once

#include <fcntl.h>
#include <unistd.h>

/* Moves the new descriptor FD if it has such a number. Returns where it is, or -1 as FD may be. */
static inline int descriptors_above_stdio(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}
