/* start_nodes: starts a proxy on each node that a job needs: by fork, by ssh, or through the
 * scheduler. */
#pragma once

#include "mpiexec/run/pending_spawn.h"
#include "mpiexec/scheduler/connect_back.h"

/* Starts zeroed, but for the first three. */
struct start_nodes {
    struct run *run;
    struct pending_spawns *spawns;
    const struct starter *starter;

    char *proxy_path;
    struct connect_back *connect_back; /* once a scheduler has been asked to start a node */
    struct table started;              /* by node */
    bool cannot_relay;                 /* no node is to start another, as when one has failed to */
};

/* Finds the proxy, and creates the run's `children`. IS_SUBREAPER: orphans of local proxies become
 * ours. */
int start_nodes_open(struct start_nodes *launch, bool is_subreaper,
                     const struct children_host *host, void *arg, struct error *err);
void start_nodes_close(struct start_nodes *launch);

/* Starts those nodes of SPEC that have no proxy yet. A SPEC with no ranks is a slot query, which
 * needs all nodes. */
void start_nodes_for_job(struct start_nodes *launch, const struct job_spec *spec);

/* Whether we start the proxy of NODE ourselves, on this machine. */
bool start_nodes_is_forked(const struct run *run, const struct tree_node *node);

/* CHILD could not start the nodes in PACKED, so we do. */
int start_nodes_take_back(struct start_nodes *launch, uint32_t child, struct bytes packed,
                          struct error *err);

/* Nothing was started on NODES. That fails the run if its first job needs them, and else the spawns
 * that do. A later spawn tries them again. */
void start_nodes_failed(struct start_nodes *launch, const struct node_tree *nodes, const char *why);
