/* nodes: the hosts that have been given ranks, numbered in the order of their first use.
 * A host is one node under all its names and addresses, as far as they can be told. */
#pragma once

#include "base/strings.h"
#include "base/table.h"
#include "bootstrap/allocation/allocation.h"
#include "bootstrap/hosts/aliases.h"
#include "bootstrap/hosts/etc_hosts.h"
#include "bootstrap/hosts/locality.h"
#include "control/tree.h"

/* Starts zeroed, but for `names_are_nodes` and `allocation`. */
struct nodes {
    bool names_are_nodes; /* every name is a node of its own, and none is looked up */
    const struct allocation *allocation; /* whose scheduler is to start the nodes; or NULL */
    struct node_tree all;                /* a node's id is its position */
    struct strings bindings;             /* by node: from the hostfile, or "" */
    struct table by_name;
    struct etc_hosts etc_hosts;
    struct aliases aliases;
    struct locality locality;
    bool has_local;
    uint32_t local; /* the node that is this machine */
};

int nodes_find_or_add(struct nodes *nodes, const struct host *host, uint32_t *id,
                      struct error *err);
bool nodes_names_this_machine(struct nodes *nodes, const char *name);
bool nodes_is_local(const struct nodes *nodes, uint32_t id);
const char *nodes_name(const struct nodes *nodes, uint32_t id);

/* Forgets the nodes, but not what it has learnt about names. */
void nodes_clear(struct nodes *nodes);
void nodes_free(struct nodes *nodes);
