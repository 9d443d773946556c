#include "mpi/coll/schedule/tree.h"

static int64_t lowest_weight(const struct coll_tree *tree, int vertex)
{
    int64_t weight = 1;
    while (vertex % (weight * tree->radix) == 0)
        weight *= tree->radix;
    return weight;
}

static int64_t weight_above(const struct coll_tree *tree, int vertex)
{
    int64_t weight = 1;
    while (weight <= vertex)
        weight *= tree->radix;
    return weight;
}

int tree_knomial_parent(const struct coll_tree *tree, int vertex)
{
    if (tree->type == TREE_KNOMIAL_1)
        return (int)(vertex - vertex % (lowest_weight(tree, vertex) * tree->radix));
    return (int)(vertex % (weight_above(tree, vertex) / tree->radix));
}

int64_t tree_knomial_child(const struct coll_tree *tree, int vertex, int index)
{
    int64_t weight = tree->type == TREE_KNOMIAL_1 ? 1 : weight_above(tree, vertex);
    for (; index >= tree->radix - 1; index -= tree->radix - 1)
        weight *= tree->radix;
    if (tree->type == TREE_KNOMIAL_1 && vertex % (weight * tree->radix) != 0)
        return tree->size;
    return vertex + (index + 1) * weight;
}

int tree_child_count(const struct coll_tree *tree, int vertex)
{
    int count = 0;
    while (tree_child(tree, vertex, count) >= 0)
        count++;
    return count;
}

int tree_span(const struct coll_tree *tree, int vertex)
{
    int rest = tree->size - vertex;
    int64_t span = vertex == 0 ? rest : lowest_weight(tree, vertex);
    return span < rest ? (int)span : rest;
}
