/* tree: the nodes that mpiexec or a proxy is to start, and how they are divided among its children.
 */
#pragma once

#include "base/buffer.h"
#include "job/proc.h"

struct tree_node {
    uint32_t id;
    char *name;
    char *user;    /* to log in as, or NULL */
    char *address; /* where its proxy listens, if a scheduler has started that; or NULL */
};

/* Starts zeroed. Ids ascend. In a child's branch, the first node is the child itself. */
struct node_tree {
    struct tree_node *nodes;
    size_t count;
};

void tree_add(struct node_tree *tree, uint32_t id, const char *name, const char *user);
void tree_free(struct node_tree *tree);

/* Copies branch INDEX of TREE when that is divided into BRANCHES, which differ in size by at
 * most one. BRANCHES is at most the number of nodes. */
struct node_tree tree_branch(const struct node_tree *tree, size_t branches, size_t index);

/* The levels in a branch of COUNT nodes. */
unsigned tree_height(size_t count, uint32_t fanout);

void tree_pack(struct buffer *out, const struct node_tree *tree);

/* False, leaving TREE empty, if PACKED is malformed or has no node. */
bool tree_unpack(struct bytes packed, struct node_tree *tree);
