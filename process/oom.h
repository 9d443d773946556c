/* oom: whether the kernel's out-of-memory killer explains a death. The kernel does not say whom it
 * killed to an ordinary user, but it counts its kills, for each memory cgroup and for the node. */
#pragma once

#include "base/buffer.h"
#include "base/oom_evidence.h"

#include <stdint.h>

/* Each is -1 if the kernel does not show it. */
struct oom_counts {
    int64_t cgroup;
    int64_t node;
};

/* ROOT is where /proc and /sys are: "" outside tests. */
struct oom_counts oom_read(const char *root);

/* The least of the memory limits of our cgroup and its ancestors, in bytes; or UINT64_MAX. */
uint64_t oom_cgroup_limit(const char *root);

/* Compares NOW with BEFORE, and adds one kill to BEFORE, so that each explains only one death. */
enum oom_evidence oom_explain(struct oom_counts *before, struct oom_counts now);

/* The value of the line "oom_kill N", or -1. */
int64_t oom_parse_count(struct bytes text);

/* From the text of /proc/self/cgroup: the memory cgroup, and whether it is of version 1. */
struct bytes oom_parse_cgroup(struct bytes text, bool *is_v1);
