/* instructions: which vector instructions the loops of this folder may use. */
#pragma once

#include "mpi/util/cvars.h"

/* In the order of the control variable's choices. */
enum instructions {
    INSTRUCTIONS_BASELINE,
    INSTRUCTIONS_AVX2,
    INSTRUCTIONS_AVX512,
};

#define FOR_AVX2 __attribute__((target("avx2")))
#define FOR_AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl")))

/* What the processor has, or -1 before the first use: asking is slow in a virtual machine. */
extern HIDDEN atomic_int instructions_present;

int instructions_detect(void) __attribute__((cold));

static inline enum instructions instructions_usable(void)
{
    int present = atomic_load_explicit(&instructions_present, memory_order_relaxed);
    if (UNLIKELY(present < 0))
        present = instructions_detect();
    return present < cvars.vector_limit ? present : cvars.vector_limit;
}
