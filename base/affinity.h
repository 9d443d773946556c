/* affinity: where a process may run and take memory from, in the kernel's terms. */
#pragma once

#include <stddef.h>

/* Bit N of a mask is bit N % LONG_BIT of word N / LONG_BIT. */
struct mask {
    unsigned long *words;
    size_t count; /* 0: as inherited */
};

struct affinity {
    struct mask cpus;
    struct mask memory_nodes;
    int memory_policy; /* an MPOL_ value for set_mempolicy(2); 0 is as inherited */
};
