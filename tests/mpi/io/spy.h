/* spy: stands between the library and some system calls, to count and to disturb. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct spy {
    atomic_int reads;
    atomic_int writes;
    atomic_size_t longest; /* that was asked for */
    bool stutters;         /* every other call is interrupted, and the rest move three bytes */
    bool wait_reports;     /* a write moves nothing */
    bool misses_changes;   /* statx does not ask the server */
    int write_errno;
    int sync_errno;
};

extern struct spy spy;

void spy_reset(void);

/* Of all ranks. Collective. */
int spy_total_writes(void);
