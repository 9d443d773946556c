#include "hydra_proxy/stdio/pipe_scan.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    TAIL_SIZE = 2048
};

void pipe_scan_close(struct pipe_scan *pipe_scan)
{
    if (pipe_scan->fds[0]) {
        close(pipe_scan->fds[0]);
        close(pipe_scan->fds[1]);
    }
    *pipe_scan = (struct pipe_scan){0};
}

size_t pipe_scan_whole_lines(struct pipe_scan *pipe_scan, int pipe, size_t count, int null_fd)
{
    if (!pipe_scan->fds[0]) {
        if (pipe2(pipe_scan->fds, O_CLOEXEC | O_NONBLOCK) < 0)
            return 0;
        fcntl(pipe_scan->fds[1], F_SETPIPE_SZ, PIPE_SCAN_SIZE);
    }
    char tail[TAIL_SIZE];
    ssize_t skipped = tee(pipe, pipe_scan->fds[1], count, SPLICE_F_NONBLOCK) - TAIL_SIZE;
    if (skipped <= 0 ||
        splice(pipe_scan->fds[0], NULL, null_fd, NULL, (size_t)skipped, 0) != skipped ||
        read(pipe_scan->fds[0], tail, TAIL_SIZE) != TAIL_SIZE) {
        pipe_scan_close(pipe_scan); /* nothing may stay in it */
        return 0;
    }
    const char *newline = memrchr(tail, '\n', TAIL_SIZE);
    return newline ? (size_t)(skipped + (newline + 1 - tail)) : 0;
}
