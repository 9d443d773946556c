/* oom_evidence: how strongly the kernel's counts of out-of-memory kills point at one death. */
#pragma once

enum oom_evidence {
    OOM_NONE,
    OOM_ELSEWHERE, /* a kill on the node, but none in our cgroup */
    OOM_ON_NODE,   /* a kill on the node, and no cgroup to ask */
    OOM_IN_CGROUP,
    OOM_EVIDENCE_COUNT,
};
