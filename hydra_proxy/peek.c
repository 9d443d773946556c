#include "hydra_proxy/peek.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    TAIL_SIZE = 2048
};

void peek_close(struct peek *peek)
{
    if (peek->fds[0]) {
        close(peek->fds[0]);
        close(peek->fds[1]);
    }
    *peek = (struct peek){0};
}

size_t peek_whole_lines(struct peek *peek, int pipe, size_t count, int null_fd)
{
    if (!peek->fds[0]) {
        if (pipe2(peek->fds, O_CLOEXEC | O_NONBLOCK) < 0)
            return 0;
        fcntl(peek->fds[1], F_SETPIPE_SZ, PEEK_PIPE_SIZE);
    }
    char tail[TAIL_SIZE];
    ssize_t skipped = tee(pipe, peek->fds[1], count, SPLICE_F_NONBLOCK) - TAIL_SIZE;
    if (skipped <= 0 || splice(peek->fds[0], NULL, null_fd, NULL, (size_t)skipped, 0) != skipped ||
        read(peek->fds[0], tail, TAIL_SIZE) != TAIL_SIZE) {
        peek_close(peek); /* nothing may stay in it */
        return 0;
    }
    const char *newline = memrchr(tail, '\n', TAIL_SIZE);
    return newline ? (size_t)(skipped + (newline + 1 - tail)) : 0;
}
