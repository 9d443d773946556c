/* machines: topologies of real shapes, and what the binder makes of a request on them. */
#pragma once

#include "tests/unit/check.h"
#include "topology/cpus/hardware.h"
#include "topology/topology.h"

/* 2 sockets of 4 cores with 2 threads. As on Linux, core C has the CPUs C and C + 8. */
#define TWO_SOCKETS "pack:2 [numa] l3:1 core:4 pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)"
#define S0 "0-3,8-11"
#define S1 "4-7,12-15"

/* 2 sockets of 2 NUMA nodes with 2 cores. */
#define FOUR_NUMA_NODES "pack:2 l3:2 [numa] core:2 pu:1"

/* 2 sockets of 64 cores with 2 threads. */
#define LARGE_NODE "pack:2 [numa] l3:8 core:8 pu:2(indexes=2*128:1*2)"

struct pci_device {
    unsigned numa_node;
    unsigned bus;
    const char *type;     /* class, vendor and device, as in "0302 [10de:20b0]" */
    const char *children; /* XML, or NULL */
};

/* Each of these replaces the machine that the functions below it use. */
void node_topology_use(const char *synthetic);
void node_topology_use_with_devices(const char *synthetic, const struct pci_device *devices,
                                    size_t count);

/* 2 large cores with the CPUs 0-1 and 2-3, and 4 small ones, 4 to 7, that share an L2 cache. */
void node_topology_use_hybrid(void);

/* As if CPUS, such as "0-3", were the inherited mask. */
void node_topology_mask(const char *cpus);
struct topology *node_topology_topology(void);

/* SETTINGS are words, as in "bind-to core map-by socket". NULL: see ERR. */
struct policy *policy_of(const char *settings, struct error *err);

struct trial {
    const char *settings;
    uint32_t ranks;
    const char *slots; /* a word for each rank */
    const char *env;   /* words of the form NAME=VALUE */
};

/* It lasts until the next trial. Lists have a word for each rank, and "-" for none. */
struct outcome {
    struct error error; /* empty after a success */
    struct node_bindings bindings;
    struct buffer cpus;
    struct buffer gpus;
    struct buffer drawing;
};

const struct outcome *node_topology_try(struct trial trial);

/* WARNING is a part of the expected warning, or NULL if there must be none. */
void assert_warning(const struct outcome *result, const char *warning);

/* CPUS has a word for each rank, and so says how many there are. */
void assert_outcome(const char *settings, const char *slots, const char *cpus, const char *warning);
void assert_cpus(const char *settings, const char *cpus);
void assert_overlap(const char *settings, const char *cpus);
void assert_unmet(const char *settings, const char *slots, const char *complaint);
