/* tree: k-ary and k-nomial trees; a binomial tree is a k-nomial one of radix 2. A vertex is a
 * member's distance from the root, so a tree is only arithmetic, and any root costs the same. */
#pragma once

#include <stdint.h>

/* In the order of the control variables' choices. */
enum tree_type {
    TREE_KARY,
    TREE_KNOMIAL_1, /* a parent lacks its child's lowest digit, so a subtree is a range */
    TREE_KNOMIAL_2, /* a parent lacks its child's highest digit */
};

struct coll_tree {
    enum tree_type type;
    int radix;
    int size;
};

static inline struct coll_tree tree_make(enum tree_type type, int radix, int size)
{
    /* Any tree that is this wide is flat, and this type needs the least arithmetic. */
    if (radix >= size)
        type = TREE_KARY;
    return (struct coll_tree){type, type != TREE_KARY && radix < 2 ? 2 : radix, size};
}

/* Each subtree is a range of vertices, so what is merged up it stays in order. */
static inline struct coll_tree tree_binomial(int size)
{
    return tree_make(TREE_KNOMIAL_1, 2, size);
}

int tree_knomial_parent(const struct coll_tree *tree, int vertex);
int64_t tree_knomial_child(const struct coll_tree *tree, int vertex, int index);

/* VERTEX is not the root. */
static inline int tree_parent(const struct coll_tree *tree, int vertex)
{
    if (tree->type != TREE_KARY)
        return tree_knomial_parent(tree, vertex);
    return vertex <= tree->radix ? 0 : (vertex - 1) / tree->radix;
}

/* Its children in rising order, by INDEX from 0, and then -1. */
static inline int tree_child(const struct coll_tree *tree, int vertex, int index)
{
    int64_t child = tree->size;
    if (tree->type != TREE_KARY)
        child = tree_knomial_child(tree, vertex, index);
    else if (index < tree->radix)
        child = (int64_t)vertex * tree->radix + index + 1;
    return child < tree->size ? (int)child : -1;
}

int tree_child_count(const struct coll_tree *tree, int vertex);

/* How many vertices a subtree has, in a tree made as TREE_KNOMIAL_1. */
int tree_span(const struct coll_tree *tree, int vertex);
