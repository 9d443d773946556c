#include "mpiexec/pool/allocator.h"

#include "base/memory.h"
#include "base/text.h"
#include "job/spec.h"

#include <stdlib.h>
#include <sys/param.h>

#define ANY_USE UINT32_MAX /* as the most users that a unit may have */

/* One attempt to find room for a request. */
struct search {
    const struct allocator *allocator;
    const struct pool_request *request;
    const bool *barred;
    uint32_t most_users; /* of a unit that counts as free */
    bool may_crowd; /* a node may get more ranks than it has room for, and is then all theirs */
    uint32_t most_nodes;
};

/* Ranks on one of the request's nodes. */
struct pick {
    uint32_t index; /* in the request's list */
    uint32_t ranks;
};

struct need {
    uint32_t slots;
    uint32_t gpus;
};

static struct units make_units(uint32_t count)
{
    return (struct units){memory_zeroed(count, sizeof(uint32_t)), count, count};
}

void allocator_set_node(struct allocator *allocator, uint32_t node, struct inventory inventory,
                        uint32_t slots)
{
    uint32_t cores = inventory.cpus[inventory.cpu_count - 1].core + 1;
    struct node_size size = {slots ? slots : cores, cores, inventory.cpu_count,
                             inventory.gpu_count};
    allocator->nodes[node] =
        (struct pool_node){inventory, size, make_units(size.slots), make_units(size.gpus), false};
}

void allocator_free(struct allocator *allocator)
{
    for (uint32_t i = 0; i < allocator->count; i++) {
        inventory_free(&allocator->nodes[i].inventory);
        free(allocator->nodes[i].slots.users);
        free(allocator->nodes[i].gpus.users);
    }
    free(allocator->nodes);
}

/* ---- choosing nodes ---- */

static uint32_t count_free(const struct units *units, uint32_t most_users)
{
    if (most_users == 0 || most_users == ANY_USE)
        return most_users == 0 ? units->unused : units->count;
    uint32_t count = 0;
    for (uint32_t i = 0; i < units->count; i++)
        count += units->users[i] <= most_users;
    return count;
}

/* NULL if the search may not use it. */
static const struct pool_node *node_at(const struct search *search, uint32_t index)
{
    uint32_t id = search->request->nodes[index].node;
    const struct pool_node *node = &search->allocator->nodes[id];
    return node->is_gone || (search->barred && search->barred[id]) ? NULL : node;
}

/* False if RANKS can never run on NODE. A job that has all slots might as well have the GPUs. */
static bool find_need(const struct search *search, struct node_size node, uint32_t ranks,
                      struct need *need)
{
    struct rank_size rank = search->request->rank;
    uint64_t slots = (uint64_t)ranks * node_size_slots_per_rank(node, rank);
    uint64_t gpus = (uint64_t)ranks * rank.gpus;
    need->slots = rank.names_cpus ? node.slots : (uint32_t)MIN(slots, node.slots);
    need->gpus = (uint32_t)MIN(gpus, node.gpus);
    if (rank.gpus == 0 && need->slots == node.slots)
        need->gpus = node.gpus;
    if (slots <= node.slots && gpus <= node.gpus)
        return true;
    bool lacks_cpus = rank.is_required && (uint64_t)ranks * rank.cpus > node.threads;
    return search->may_crowd && rank.gpus <= node.gpus && !lacks_cpus;
}

static bool has_room(const struct search *search, const struct pool_node *node, uint32_t ranks)
{
    struct need need;
    return node && find_need(search, node->size, ranks, &need) &&
           need.slots <= count_free(&node->slots, search->most_users) &&
           need.gpus <= count_free(&node->gpus, search->most_users);
}

/* Each of these fills PICKS and returns how many there are, or 0 if there is no room. */

static uint32_t pick_fixed(const struct search *search, struct pick *picks)
{
    const struct pool_request *request = search->request;
    for (uint32_t i = 0; i < request->node_count; i++) {
        picks[i] = (struct pick){i, request->nodes[i].ranks};
        if (!has_room(search, node_at(search, i), picks[i].ranks))
            return 0;
    }
    return request->node_count;
}

/* Each group goes to the fullest node that has room, which leaves the empty ones to large jobs. */
static uint32_t pick_groups(const struct search *search, struct pick *picks)
{
    const struct pool_request *request = search->request;
    bool *is_picked = memory_zeroed(request->node_count, sizeof *is_picked);
    uint32_t count = 0;
    for (; count < request->group_count; count++) {
        const struct pool_node *best = NULL;
        for (uint32_t i = 0; i < request->node_count; i++) {
            const struct pool_node *node = is_picked[i] ? NULL : node_at(search, i);
            if (has_room(search, node, request->groups[count]) &&
                (!best || node->slots.unused < best->slots.unused)) {
                best = node;
                picks[count] = (struct pick){i, request->groups[count]};
            }
        }
        if (!best)
            break;
        is_picked[picks[count].index] = true;
    }
    free(is_picked);
    return count == request->group_count ? count : 0;
}

static uint32_t capacity_at(const struct search *search, uint32_t index)
{
    const struct pool_node *node = node_at(search, index);
    if (!node)
        return 0;
    uint32_t most = search->request->nodes[index].ranks;
    uint32_t capacity = node_size_capacity(node->size, search->request->rank,
                                           count_free(&node->slots, search->most_users),
                                           count_free(&node->gpus, search->most_users));
    return capacity < most && search->may_crowd && has_room(search, node, most)
               ? most
               : MIN(capacity, most);
}

static int by_most_ranks(const void *left, const void *right)
{
    const struct pick *a = left;
    const struct pick *b = right;
    if (a->ranks != b->ranks)
        return a->ranks > b->ranks ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

/* The roomiest nodes are filled, and the rest goes to the fullest one that holds it. */
static uint32_t pick_packed(const struct search *search, struct pick *picks)
{
    const struct pool_request *request = search->request;
    uint32_t open = 0;
    for (uint32_t i = 0; i < request->node_count; i++) {
        picks[open] = (struct pick){i, capacity_at(search, i)};
        open += picks[open].ranks > 0;
    }
    qsort(picks, open, sizeof *picks, by_most_ranks);
    uint32_t left = request->ranks;
    uint32_t last = 0;
    for (; last < open && picks[last].ranks < left; last++)
        left -= picks[last].ranks;
    if (last == open || last >= search->most_nodes)
        return 0;
    for (uint32_t i = last + 1; i < open && picks[i].ranks >= left; i++) {
        if (picks[i].ranks < picks[last].ranks)
            picks[last] = picks[i];
    }
    picks[last].ranks = left;
    return last + 1;
}

static uint32_t pick_nodes(const struct search *search, struct pick *picks)
{
    if (search->request->shape == SHAPE_FIXED)
        return pick_fixed(search, picks);
    if (search->request->shape == SHAPE_GROUPS)
        return pick_groups(search, picks);
    return pick_packed(search, picks);
}

/* Sets up SEARCH by how REQUEST would lie in an empty pool, and is false if it would not fit. It
 * may then have one node more: with none, slots that are left over would idle, and with many, it
 * would run slowly. */
static bool begin_search(const struct allocator *allocator, const struct pool_request *request,
                         struct search *search, struct pick *picks)
{
    *search = (struct search){allocator, request, .most_users = ANY_USE, .most_nodes = UINT32_MAX};
    uint32_t count = pick_nodes(search, picks);
    if (count == 0) {
        search->may_crowd = true;
        count = pick_nodes(search, picks);
    }
    search->most_users = 0;
    search->most_nodes = count + 1;
    return count > 0;
}

bool allocator_can_ever_grant(const struct allocator *allocator, const struct pool_request *request)
{
    struct search search;
    struct pick *picks = memory_zeroed(request->node_count, sizeof *picks);
    bool fits = begin_search(allocator, request, &search, picks);
    free(picks);
    return fits;
}

/* ---- choosing within a node ---- */

/* The start of COUNT free units in a row, or 0. */
static uint32_t find_run(const struct units *units, uint32_t count, uint32_t most_users)
{
    uint32_t length = 0;
    for (uint32_t i = 0; i < units->count; i++) {
        length = units->users[i] <= most_users ? length + 1 : 0;
        if (length == count)
            return i + 1 - count;
    }
    return 0;
}

static void take_units(struct units *units, uint32_t from, uint32_t count, uint32_t most_users,
                       struct idset *taken)
{
    for (uint32_t i = from; count > 0; i = (i + 1) % units->count) {
        if (units->users[i] > most_users)
            continue;
        units->unused -= units->users[i]++ == 0;
        idset_add(taken, i);
        count--;
    }
}

static void release_units(struct units *units, struct idset *taken)
{
    for (size_t i = 0; i < taken->count; i++) {
        for (uint32_t unit = taken->items[i].first; unit <= taken->items[i].last; unit++)
            units->unused += --units->users[unit] == 0;
    }
    idset_free(taken);
}

/* A job with GPUs gets the free slots that are next to the first of them. */
static void take_part(const struct search *search, struct pool_node *node, struct node_part *part)
{
    uint32_t most_users = search->most_users;
    struct need need;
    find_need(search, node->size, part->ranks, &need);
    take_units(&node->gpus, 0, need.gpus, most_users, &part->gpus);
    uint32_t from = find_run(&node->slots, need.slots, most_users);
    if (part->gpus.count > 0) {
        uint64_t core = node->inventory.gpus[part->gpus.items[0].first].core;
        from = (uint32_t)(core * node->size.slots / node->size.cores);
    }
    take_units(&node->slots, from, need.slots, most_users, &part->slots);
}

bool allocator_take(struct allocator *allocator, const struct pool_request *request,
                    const bool *barred, struct holding *holding)
{
    struct search search;
    struct pick *picks = memory_zeroed(request->node_count, sizeof *picks);
    uint32_t count = 0;
    if (begin_search(allocator, request, &search, picks)) {
        search.barred = request->skips_queue ? NULL : barred;
        while ((count = pick_nodes(&search, picks)) == 0 && request->skips_queue)
            search.most_users++;
    }
    if (count > 0)
        *holding = (struct holding){memory_zeroed(count, sizeof *holding->parts), count};
    for (uint32_t i = 0; i < count; i++) {
        struct node_part *part = &holding->parts[i];
        part->node = request->nodes[picks[i].index].node;
        part->ranks = picks[i].ranks;
        take_part(&search, &allocator->nodes[part->node], part);
    }
    free(picks);
    return count > 0;
}

void allocator_release(struct allocator *allocator, struct holding *holding)
{
    for (struct node_part *part = holding->parts; holding->count > 0; part++, holding->count--) {
        release_units(&allocator->nodes[part->node].slots, &part->slots);
        release_units(&allocator->nodes[part->node].gpus, &part->gpus);
    }
    free(holding->parts);
    holding->parts = NULL;
}

/* ---- describing ---- */

/* Whether one of SLOTS has the CPU at INDEX. Slots divide the cores, or if they are more, the
 * threads. Still more of them take turns on the threads. */
static bool has_cpu(const struct pool_node *node, const struct idset *slots, uint32_t index)
{
    struct node_size size = node->size;
    if (size.slots > size.threads) {
        for (uint32_t slot = index; slot < size.slots; slot += size.threads) {
            if (idset_has(slots, slot))
                return true;
        }
        return false;
    }
    bool divides_cores = size.slots <= size.cores;
    uint64_t position = divides_cores ? node->inventory.cpus[index].core : index;
    uint32_t total = divides_cores ? size.cores : size.threads;
    return idset_has(slots, (uint32_t)(position * size.slots / total));
}

static char *list_cpus(const struct pool_node *node, const struct idset *slots)
{
    struct idset cpus = {0};
    for (uint32_t i = 0; i < node->size.threads; i++) {
        if (has_cpu(node, slots, i))
            idset_add(&cpus, node->inventory.cpus[i].number);
    }
    struct buffer text = {0};
    idset_write(&cpus, SIZE_MAX, &text);
    idset_free(&cpus);
    return buffer_take(&text);
}

static char *list_gpus(const struct pool_node *node, const struct idset *gpus)
{
    if (node->size.gpus == 0)
        return text_copy(POOL_SPEC_NO_GPU_THERE);
    struct buffer text = {0};
    for (uint32_t i = 0; i < node->size.gpus; i++) {
        if (idset_has(gpus, i))
            buffer_printf(&text, "%s%s", text.len ? "," : "", node->inventory.gpus[i].name);
    }
    return buffer_take(&text);
}

void allocator_describe(const struct allocator *allocator, const struct holding *holding,
                        struct pool_grant *grant)
{
    grant->nodes = memory_zeroed(holding->count, sizeof *grant->nodes);
    for (uint32_t i = 0; i < holding->count; i++) {
        const struct node_part *part = &holding->parts[i];
        const struct pool_node *node = &allocator->nodes[part->node];
        grant->nodes[i] = (struct node_ranks){part->node, part->ranks};
        strings_adopt(&grant->cpus, list_cpus(node, &part->slots));
        strings_adopt(&grant->gpus, list_gpus(node, &part->gpus));
    }
}
