/* fence_tree: fence engines wired together in memory, with messages that wait to be delivered.
 *
 *     root -+- node 0 -+- node 1       Node N has ranks 2N and 2N + 1 of job 0.
 *           |          +- node 2
 *           +- node 3 --- node 4 */
#pragma once

#include "job/fence.h"
#include "job/kvs.h"

enum {
    TREE_NODES = 5,
    TREE_ROOT = TREE_NODES,
    TREE_RANKS = 2 * TREE_NODES,
};

struct fence_node {
    struct fence_tree *tree;
    uint32_t id;
    struct idset reach;
    struct fences *fences;
    struct kvs *kvs;
    struct buffer inbox;
    size_t messages_up;
    size_t bytes_up;
    size_t bytes_down;
};

struct fence_tree {
    struct job_table job_table;
    uint32_t parents[TREE_NODES];
    struct fence_node nodes[TREE_NODES + 1];
    uint32_t releases[TREE_RANKS];
    uint32_t last_call[TREE_RANKS]; /* that was released */
    struct buffer absent;           /* "RANK " for each broken fence */
};

void fence_tree_open(struct fence_tree *tree);
void fence_tree_close(struct fence_tree *tree);

/* MEMBERS has a digit for each rank, or is "*" for the whole job. */
bool fence_tree_enter(struct fence_tree *tree, uint32_t rank, const char *members, const char *tag,
                      uint32_t call);

/* Gives NODE its oldest message. False if it has none. */
bool fence_tree_deliver(struct fence_tree *tree, uint32_t node);
void fence_tree_settle(struct fence_tree *tree);
