/* pipe_scan: finds the end of the last whole line in a pipe while copying only the pipe's tail, so
 * that the lines themselves can be spliced onward and never pass through our memory. */
#pragma once

#include <stddef.h>

enum {
    PIPE_SCAN_SIZE = 256 << 10 /* the most that is looked at */
};

/* Starts zeroed. */
struct pipe_scan {
    int fds[2]; /* a pipe to copy page references into */
};

/* Of the first COUNT bytes in PIPE, how many are whole lines. 0 if the last line is too long to
 * tell. The pipe keeps its contents. NULL_FD is open on /dev/null. */
size_t pipe_scan_whole_lines(struct pipe_scan *pipe_scan, int pipe, size_t count, int null_fd);
void pipe_scan_close(struct pipe_scan *pipe_scan);
