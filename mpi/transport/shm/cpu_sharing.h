/* cpu_sharing: what ranks that outnumber their CPUs know of each other.
 *
 * Ranks that yield in turn always look busy, with a warm cache, so the kernel may leave them all on
 * one CPU for seconds while another is idle. So they count themselves, and move on their own. */
#pragma once

#include "mpi/transport/shm/shm_segment.h"

struct cpu_record *cpu_sharing_record(void);

/* How many ranks take turns on our CPU; at least 1. */
int cpu_sharing_rank_count(void);

/* For a rank that is about to yield: counts it on its CPU, and now and then moves the calling
 * thread to one that has fewer ranks. The thread's affinity stays as it was. */
void cpu_sharing_take_turn(int64_t now);

/* For a rank that is about to sleep. */
void cpu_sharing_leave(void);

/* A thread that computes has held our CPU, so no rank should move to it for a while. */
void cpu_sharing_note_busy(int64_t now);

/* Says, once, that we wait for EVENT. Returns whether the CPU's other ranks have all said the same,
 * so that a yield would help none of them. */
bool cpu_sharing_all_await(uint64_t event);
