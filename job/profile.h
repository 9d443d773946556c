/* profile: what --profile knows of some ranks. Two merge into one of the same bounded size, in any
 * order. Times are in nanoseconds. What is kept by rank is of the first job alone. */
#pragma once

#include "base/buffer.h"
#include "job/proc.h"
#include "pmi_wire/rank_counters.h"

enum {
    RANK_BINS = 1024,
    BUSIEST_PAIRS = 10,
    SHARE_UNIT = 1000000,
};

/* In each the greatest value wins, and among equals the lowest rank. */
enum profile_extreme_kind {
    MOST_IN_MPI,     /* a share of the run, of SHARE_UNIT */
    LEAST_IN_MPI,    /* SHARE_UNIT less that share */
    LONGEST_OUTSIDE, /* time outside MPI */
    MOST_MEMORY,     /* bytes */
    FIRST_UNCOUNTED, /* always 0 */
    EXTREME_KINDS,
};

struct profile_extreme {
    bool exists;
    struct proc proc;
    uint64_t value;
};

struct profile_call {
    char name[CALL_NAME_SIZE];
    uint64_t count;
    uint64_t time;
    uint64_t bytes;
    uint64_t open_ranks; /* that ended inside it */
};

struct profile_pair {
    struct proc from;
    uint32_t to;
    uint64_t messages;
    uint64_t bytes;
};

struct profile_bin {
    uint64_t ranks;
    uint64_t run_time;
    uint64_t mpi_time;
};

/* Every member is a uint64_t, and merges by addition. */
struct profile_sums {
    uint64_t counted_ranks;
    uint64_t uncounted_ranks;
    uint64_t ranks_with_other_processes;
    uint64_t ranks_with_more_peers;
    uint64_t run_time;
    uint64_t mpi_time;
    uint64_t memory;
    uint64_t sizes[TRAFFIC_OTHER][SIZE_CLASSES];
    struct profile_bin bins[RANK_BINS];
    uint64_t matrix[MATRIX_SIDE][MATRIX_SIDE]; /* bytes, from a bin to a bin */
};

struct profile {
    struct profile_sums sums;
    uint64_t longest_outside[RANK_BINS]; /* of one rank in each bin */
    struct profile_extreme extremes[EXTREME_KINDS];
    struct profile_call calls[CALLS_MAX];
    uint32_t call_count;
    struct profile_pair pairs[BUSIEST_PAIRS]; /* the busiest first */
    uint32_t pair_count;
};

/* What the proxy knows of a rank that has ended. */
struct profiled_rank {
    struct proc proc;
    uint32_t job_size;
    uint64_t peak_memory;
    uint64_t unseen_time; /* from its last reading of the clock to its end */
};

/* COUNTERS may hold anything, since the rank could write there. */
void profile_add_rank(struct profile *profile, const struct profiled_rank *rank,
                      const struct rank_counters *counters);

void profile_pack(struct buffer *out, const struct profile *profile);

/* False if PACKED is malformed; a part of it may then have been merged. */
bool profile_merge(struct profile *profile, struct bytes packed);

/* Puts the call that took the most time first. */
void profile_sort_calls(struct profile *profile);

/* The smallest size in a class of `sizes`. */
uint64_t profile_size_class_start(int size_class);

/* The mean time outside MPI of all ranks but the one with the longest. */
uint64_t profile_others_outside(const struct profile *profile);

/* Whether that rank's time is so much longer that the others must have waited for it. */
bool profile_has_straggler(const struct profile *profile);
