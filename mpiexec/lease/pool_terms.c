#include "mpiexec/lease/pool_terms.h"

#include "base/memory.h"
#include "base/text.h"
#include "job/proc.h"

#include <stdlib.h>
#include <sys/param.h>

uint32_t node_size_slots_per_rank(struct node_size node, struct rank_size rank)
{
    uint64_t cpus = rank.cpus;
    if (cpus == 0)
        return 1;
    if (node.slots <= node.cores) {
        uint64_t cores = rank.counts_threads ? howmany(cpus * node.cores, node.threads) : cpus;
        return (uint32_t)howmany(cores, node.cores / node.slots);
    }
    uint64_t threads = rank.counts_threads ? cpus : howmany(cpus * node.threads, node.cores);
    return (uint32_t)MIN(UINT32_MAX, howmany(threads, MAX(1, node.threads / node.slots)));
}

uint32_t node_size_capacity(struct node_size node, struct rank_size rank, uint32_t slots,
                            uint32_t gpus)
{
    uint32_t ranks = slots / node_size_slots_per_rank(node, rank);
    return rank.gpus ? MIN(ranks, gpus / rank.gpus) : ranks;
}

/* ---- offers ---- */

void pool_offer_pack(struct buffer *out, const struct pool_offer *offer)
{
    pack_u32(out, offer->count);
    for (const struct offered_node *node = offer->nodes; node < offer->nodes + offer->count;
         node++) {
        pack_text(out, node->name);
        pack_text(out, node->user);
        pack_u32(out, node->size.slots);
        pack_u32(out, node->size.cores);
        pack_u32(out, node->size.threads);
        pack_u32(out, node->size.gpus);
        pack_u32(out, node->is_forked);
        pack_u32(out, node->is_gone);
    }
    pack_u32(out, offer->names_are_nodes);
    pack_u32(out, offer->is_pretended);
    pack_strings(out, &offer->env);
}

static void unpack_node(struct unpack *in, struct offered_node *node)
{
    node->name = text_copy(unpack_text(in));
    node->user = unpack_optional_text(in);
    node->size.slots = unpack_u32(in);
    node->size.cores = unpack_u32(in);
    node->size.threads = unpack_u32(in);
    node->size.gpus = unpack_u32(in);
    node->is_forked = unpack_at_most(in, 1);
    node->is_gone = unpack_at_most(in, 1);
    in->failed |= !node->size.slots || !node->size.cores || node->size.threads < node->size.cores;
}

bool pool_offer_unpack(struct bytes packed, struct pool_offer *offer)
{
    struct unpack in = {.rest = packed};
    offer->count = unpack_count(&in, 8 * sizeof(uint32_t));
    offer->nodes = memory_zeroed(offer->count, sizeof *offer->nodes);
    for (uint32_t i = 0; i < offer->count; i++)
        unpack_node(&in, &offer->nodes[i]);
    offer->names_are_nodes = unpack_at_most(&in, 1);
    offer->is_pretended = unpack_at_most(&in, 1);
    unpack_strings(&in, &offer->env);
    return unpack_finished(&in) && offer->count > 0;
}

void pool_offer_free(struct pool_offer *offer)
{
    for (uint32_t i = 0; i < offer->count; i++) {
        free(offer->nodes[i].name);
        free(offer->nodes[i].user);
    }
    free(offer->nodes);
    strings_free(&offer->env);
    *offer = (struct pool_offer){0};
}

/* ---- requests ---- */

void pool_request_add_node(struct pool_request *request, uint32_t node, uint32_t ranks)
{
    request->nodes = memory_grow(request->nodes, request->node_count, sizeof *request->nodes);
    request->nodes[request->node_count++] = (struct node_ranks){node, ranks};
}

static void pack_nodes(struct buffer *out, const struct node_ranks *nodes, size_t count)
{
    pack_u32(out, (uint32_t)count);
    for (size_t i = 0; i < count; i++) {
        pack_u32(out, nodes[i].node);
        pack_u32(out, nodes[i].ranks);
    }
}

static struct node_ranks *unpack_nodes(struct unpack *in, uint32_t node_count, uint32_t *count)
{
    *count = unpack_count(in, 2 * sizeof(uint32_t));
    struct node_ranks *nodes = memory_zeroed(*count, sizeof *nodes);
    bool *is_listed = memory_zeroed(node_count, sizeof *is_listed);
    for (uint32_t i = 0; i < *count; i++) {
        nodes[i].node = unpack_at_most(in, node_count - 1);
        nodes[i].ranks = unpack_u32(in);
        in->failed |= is_listed[nodes[i].node] || nodes[i].ranks == 0;
        is_listed[nodes[i].node] = true;
    }
    free(is_listed);
    in->failed |= *count == 0;
    return nodes;
}

void pool_request_pack(struct buffer *out, const struct pool_request *request)
{
    pack_text(out, request->command);
    pack_u32(out, request->parent);
    pack_u32(out, request->skips_queue);
    pack_u32(out, request->rank.cpus);
    pack_u32(out, request->rank.counts_threads);
    pack_u32(out, request->rank.is_required);
    pack_u32(out, request->rank.names_cpus);
    pack_u32(out, request->rank.gpus);
    pack_u32(out, request->shape);
    pack_u32(out, request->ranks);
    pack_nodes(out, request->nodes, request->node_count);
    pack_u32(out, request->group_count);
    for (uint32_t i = 0; i < request->group_count; i++)
        pack_u32(out, request->groups[i]);
}

bool pool_request_unpack(struct bytes packed, uint32_t node_count, struct pool_request *request)
{
    struct unpack in = {.rest = packed};
    request->command = text_copy(unpack_text(&in));
    request->parent = unpack_u32(&in);
    request->skips_queue = unpack_at_most(&in, 1);
    request->rank.cpus = unpack_at_most(&in, INT32_MAX);
    request->rank.counts_threads = unpack_at_most(&in, 1);
    request->rank.is_required = unpack_at_most(&in, 1);
    request->rank.names_cpus = unpack_at_most(&in, 1);
    request->rank.gpus = unpack_u32(&in);
    request->shape = unpack_at_most(&in, SHAPE_COUNT - 1);
    request->ranks = unpack_at_most(&in, RANKS_MAX);
    request->nodes = unpack_nodes(&in, node_count, &request->node_count);
    request->group_count = unpack_count(&in, sizeof(uint32_t));
    request->groups = memory_zeroed(request->group_count, sizeof *request->groups);
    for (uint32_t i = 0; i < request->group_count; i++) {
        request->groups[i] = unpack_u32(&in);
        in.failed |= request->groups[i] == 0;
    }
    bool has_groups = request->group_count > 0;
    return unpack_finished(&in) && request->ranks > 0 &&
           has_groups == (request->shape == SHAPE_GROUPS);
}

void pool_request_free(struct pool_request *request)
{
    free(request->command);
    free(request->nodes);
    free(request->groups);
    *request = (struct pool_request){0};
}

/* ---- grants ---- */

void pool_grant_pack(struct buffer *out, const struct pool_grant *grant)
{
    pack_u32(out, grant->lease);
    pack_nodes(out, grant->nodes, grant->cpus.count);
    pack_strings(out, &grant->cpus);
    pack_strings(out, &grant->gpus);
}

bool pool_grant_unpack(struct bytes packed, uint32_t node_count, struct pool_grant *grant)
{
    struct unpack in = {.rest = packed};
    uint32_t count;
    grant->lease = unpack_u32(&in);
    grant->nodes = unpack_nodes(&in, node_count, &count);
    unpack_strings(&in, &grant->cpus);
    unpack_strings(&in, &grant->gpus);
    return unpack_finished(&in) && grant->cpus.count == count && grant->gpus.count == count;
}

void pool_grant_free(struct pool_grant *grant)
{
    free(grant->nodes);
    strings_free(&grant->cpus);
    strings_free(&grant->gpus);
    *grant = (struct pool_grant){0};
}
