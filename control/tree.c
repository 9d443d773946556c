#include "control/tree.h"

#include "base/memory.h"
#include "base/pack.h"
#include "base/text.h"

#include <stdlib.h>

void tree_add(struct node_tree *tree, uint32_t id, const char *name, const char *user)
{
    tree->nodes = memory_grow(tree->nodes, tree->count, sizeof *tree->nodes);
    tree->nodes[tree->count++] = (struct tree_node){
        .id = id,
        .name = text_copy(name),
        .user = user && *user ? text_copy(user) : NULL,
    };
}

static void set_last_address(struct node_tree *tree, const char *address)
{
    if (address && *address)
        tree->nodes[tree->count - 1].address = text_copy(address);
}

void tree_free(struct node_tree *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        free(tree->nodes[i].name);
        free(tree->nodes[i].user);
        free(tree->nodes[i].address);
    }
    free(tree->nodes);
    *tree = (struct node_tree){0};
}

struct node_tree tree_branch(const struct node_tree *tree, size_t branches, size_t index)
{
    struct node_tree branch = {0};
    size_t end = tree->count * (index + 1) / branches;
    for (size_t i = tree->count * index / branches; i < end; i++) {
        tree_add(&branch, tree->nodes[i].id, tree->nodes[i].name, tree->nodes[i].user);
        set_last_address(&branch, tree->nodes[i].address);
    }
    return branch;
}

unsigned tree_height(size_t count, uint32_t fanout)
{
    unsigned height = 0;
    for (; count > 0; height++)
        count = (count - 1 + fanout - 1) / fanout;
    return height;
}

void tree_pack(struct buffer *out, const struct node_tree *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        pack_u32(out, tree->nodes[i].id);
        pack_text(out, tree->nodes[i].name);
        pack_text(out, tree->nodes[i].user);
        pack_text(out, tree->nodes[i].address);
    }
}

bool tree_unpack(struct bytes packed, struct node_tree *tree)
{
    *tree = (struct node_tree){0};
    struct unpack in = {.rest = packed};
    do {
        uint32_t id = unpack_at_most(&in, NODES_MAX - 1);
        const char *name = unpack_text(&in);
        const char *user = unpack_text(&in);
        in.failed |= tree->count > 0 && id <= tree->nodes[tree->count - 1].id;
        tree_add(tree, id, name, user);
        set_last_address(tree, unpack_text(&in));
    } while (!in.failed && in.rest.len > 0);
    if (in.failed)
        tree_free(tree);
    return !in.failed;
}
