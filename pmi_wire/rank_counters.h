/* rank_counters: what a rank counts for --profile. The proxy makes a file of this layout for each
 * rank, the rank maps it, and the proxy reads it when the rank has ended, however it ended. Times
 * are in nanoseconds, by the rank's own clock. */
#pragma once

#include <stdint.h>

#define COUNTERS_FILE_VARIABLE "VOLLEY_PROFILE_FILE"

/* The module for LD_AUDIT that puts wrappers before another MPI's library. */
#define WRAPPING_MODULE "volley/profile_audit.so"

enum {
    COUNTERS_VERSION = 1, /* the library may be of another release than the proxy */
    CALLS_MAX = 256,
    CALL_NAME_SIZE = 40,
    SIZE_CLASSES = 33, /* class N has sizes of N binary digits, and the last all that are larger */
    PEERS_MAX = 1024,
    MATRIX_SIDE = 128,
};

enum traffic_kind {
    TRAFFIC_MESSAGE, /* point-to-point or one-sided */
    TRAFFIC_COLLECTIVE,
    TRAFFIC_OTHER, /* has no histogram of sizes */
};

struct call_counters {
    char name[CALL_NAME_SIZE]; /* empty until the first call */
    uint64_t count;
    uint64_t time;
    uint64_t bytes;
    uint64_t open; /* threads that are in it */
    int64_t began; /* when the last of those entered */
};

struct peer_counters {
    uint64_t rank;
    uint64_t messages; /* 0 in an empty slot */
    uint64_t bytes;
};

struct rank_counters {
    /* From the proxy. */
    uint32_t version;
    uint32_t job_size;

    _Atomic uint32_t owner; /* the first process that has initialised MPI */
    uint32_t has_other_processes;
    uint32_t has_more_peers; /* than `peers` had room for */
    uint32_t is_running;     /* between initialising and finalising, and not paused */
    uint32_t open_calls;
    int64_t clock; /* its last reading, up to which the two times below are complete */
    uint64_t run_time;
    uint64_t mpi_time; /* the part of that with some thread in a call */
    uint64_t sizes[TRAFFIC_OTHER][SIZE_CLASSES];
    uint64_t bytes_to[MATRIX_SIDE]; /* by bin of ranks */
    struct call_counters calls[CALLS_MAX];
    struct peer_counters peers[PEERS_MAX];
};

/* How many neighbouring ranks share a bin, if a job of SIZE is to fit in BINS. */
static inline uint32_t ranks_per_bin(uint32_t size, uint32_t bins)
{
    return size > bins ? (size + bins - 1) / bins : 1;
}
