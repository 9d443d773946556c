/* shm_segment: the memory that a job's ranks on one node share. It is one anonymous file, which
 * grows, and which the kernel frees with the last of them. A block in it is named by its offset. */
#pragma once

#include "base/error.h"
#include "mpi/transport/shm/overflow.h"
#include "mpi/transport/transport.h"

#include <sys/types.h>

/* Not 64, since processors fetch cache lines in pairs. */
#define CACHE_LINE 128

/* How others reach one VCI of a rank. Nobody writes here while messages flow. */
struct mailbox {
    _Alignas(CACHE_LINE) _Atomic uint64_t doorbell; /* not 0 while the VCI sleeps */
    atomic_int rings_used;                          /* how many it has to poll */
};

struct shm_rank {
    atomic_bool present;  /* the rest is filled in */
    atomic_bool has_gone; /* as far as shm_segment_find_gone knows */
    _Atomic enum finalize_state finalize_state;
    pid_t pid;
    uint64_t nonce; /* a random number, which the process also has at nonce_address */
    const uint64_t *nonce_address;
    struct mailbox mailboxes[VCIS_MAX];
};

enum {
    CPU_RECORDS = 256
};

/* For cpu_sharing.c and mpi/p2p/waiting.c. CPUs whose numbers differ by CPU_RECORDS share one. */
struct cpu_record {
    _Alignas(CACHE_LINE) _Atomic int64_t last_yield; /* when one of the ranks began or ended one */
    _Atomic int64_t last_lost_slice;
    atomic_int ranks; /* that last yielded here, and do not sleep */
    atomic_int waiters;
    _Atomic uint64_t event; /* for which those wait */
    _Atomic int64_t next_move;
    _Atomic int64_t busy_until;
    _Atomic int64_t busy_span;
};

struct shm_segment {
    _Atomic uint64_t used;
    struct overflow overflow;
    bool crowded;        /* there are more ranks than CPUs for them */
    size_t core_cache;   /* the bytes of a core's largest cache of its own */
    size_t shared_cache; /* and of the last level */
    bool has_block_copy; /* see write_lines in shm_send.c */
    atomic_bool any_has_gone;
    _Atomic uint64_t port_blocks[VCIS_MAX]; /* see port_memory.h */
    _Atomic int64_t last_search;            /* for ranks that have gone */
    struct cpu_record cpus[CPU_RECORDS];
    struct shm_rank ranks[];
};

extern HIDDEN struct shm_segment *node;

/* Creates it, or gets it from the first rank of the node. FENCED: the job has been through a fence
 * since it began. */
int shm_segment_open(bool fenced, struct error *err);

/* Zeroed memory, which takes up room only once it is touched. 0: see ERR. */
uint64_t shm_segment_allocate(size_t size, struct error *err);

/* NULL: see ERR. munmap undoes it. */
void *shm_segment_map(uint64_t offset, size_t size, struct error *err);

/* Copies what is mapped at FROM to the zeroed TO. It skips the pages that nobody has touched, since
 * reading one would allocate it. */
void shm_segment_copy_touched(char *to, const char *from, uint64_t offset, size_t size);

/* For one rank to call, when no rank will touch that memory again. */
void shm_segment_free(uint64_t offset, size_t size);

/* Whether that rank has exited, however it did. Takes a system call. */
bool shm_segment_has_gone(int local_rank);

/* Updates each rank's `has_gone`, unless some rank of the node has done so in the last INTERVAL. So
 * the ranks that wait share the cost. Returns whether any has gone. */
bool shm_segment_find_gone(int64_t interval);
