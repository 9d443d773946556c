/* actor: a simulated mpiexec or proxy. It joins the real tree, job, fence and store code to the
 * wire, as links.c and wireup.c join it to sockets, and holds what they hold. */
#pragma once

#include "bench/scale/wire.h"
#include "control/tree.h"
#include "job/fence.h"
#include "job/kvs.h"

struct branch {
    struct tree nodes;
    struct nodeset reach;
};

struct actor {
    struct port port;
    struct stage *stage;
    struct actor *parent; /* NULL for mpiexec */
    uint32_t node;
    uint32_t fanout;
    struct nodeset reach;
    struct branch *branches;
    size_t branch_count;

    struct buffer history; /* the job, for a child that comes up late */
    struct roster roster;  /* empty in a proxy that shares */
    struct fences *fences;
    struct kvs *store;
    uint32_t *ranks;
    uint32_t rank_count;
};

/* Starts zeroed. Only the proxy of node 0, the first child of mpiexec, has its own copy of the job
 * and stores what a fence brings. The others would do the same, each with the same bytes. */
struct stage {
    struct wire wire;
    struct actor mpiexec;
    struct actor *proxies; /* by node */
    size_t proxy_count;
    uint64_t released; /* ranks, from all fences so far */
};

void stage_open(struct stage *stage, size_t node_count);
void stage_close(struct stage *stage);

/* mpiexec takes over SPEC, and starts it on NODES. */
void actor_launch(struct actor *mpiexec, struct job_spec *spec, const struct tree *nodes,
                  uint32_t fanout);

/* Each rank of PROXY enters the fence ID. */
void actor_enter_fence(struct actor *proxy, struct bytes id);
