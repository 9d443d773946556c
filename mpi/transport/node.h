/* node: the memory that a job's ranks on one node share. It is one anonymous file, which grows,
 * and which the kernel frees with the last of them. A place in it is named by its offset. */
#pragma once

#include "base/error.h"
#include "mpi/transport/overflow.h"
#include "mpi/transport/wire.h"

#include <sys/types.h>

/* Not 64, since processors fetch lines in pairs. */
#define CACHE_LINE 128

/* How others reach one channel of a rank. Nobody writes here while messages flow. */
struct door {
    _Alignas(CACHE_LINE) _Atomic uint64_t new_rings; /* a stack of offsets */
    _Atomic uint64_t bell;                           /* not 0 while the channel sleeps */
};

struct node_rank {
    atomic_bool present; /* the rest is filled in */
    _Atomic enum farewell farewell;
    pid_t pid;
    uint64_t mark; /* a random number, which the process also has at mark_address */
    uint64_t mark_address;
    struct door doors[CHANNELS_MAX];
};

struct node {
    _Atomic uint64_t used;
    struct overflow overflow;
    bool crowded; /* there are more ranks than CPUs for them */
    struct node_rank ranks[];
};

extern HIDDEN struct node *node;

/* Meets the other ranks of the node. FENCED: the job has been through a fence since it began. */
int node_open(bool fenced, struct error *err);

/* Zeroed memory, which takes up room only once it is touched. 0: see ERR. */
uint64_t node_allocate(size_t size, struct error *err);

/* NULL: see ERR. munmap undoes it. */
void *node_map(uint64_t offset, size_t size, struct error *err);

/* Copies what is mapped at FROM to the zeroed TO. It skips the pages that nobody has touched, since
 * reading one would allocate it. */
void node_copy_touched(char *to, const char *from, uint64_t offset, size_t size);

/* For one rank to call, when no rank will touch that memory again. */
void node_free(uint64_t offset, size_t size);

/* Whether that process has ended, however it did. Takes a system call. */
bool node_has_gone(int local_rank);
