/* spy: stands between the library and some system calls, to count and to disturb. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct spy {
    atomic_int reads;
    atomic_int writes;
    atomic_size_t longest;    /* that was asked for */
    bool stutters;            /* every other call is interrupted, and the rest move three bytes */
    bool wait_reports;        /* a write moves nothing */
    bool misses_changes;      /* statx does not ask the server */
    atomic_bool holds;        /* reads and writes wait until this is false again */
    atomic_int held;          /* how many have had to */
    atomic_int in_background; /* reads and writes of a thread that takes no signals */
    atomic_int syncs;
    bool refuses_copies;   /* process_vm_readv of the process's own memory fails */
    const char *truncated; /* a file that is emptied just before each such call */
    long file_system;      /* unless 0, the type that fstatfs gives */
    int delay_ms;          /* of each read and write */
    int write_errno;
    int sync_errno;
};

extern struct spy spy;

void spy_reset(void);

/* Until a read or a write is being held. It makes no MPI call. */
void spy_await_held(void);

/* Of all ranks. Collective. */
int spy_total_writes(void);
