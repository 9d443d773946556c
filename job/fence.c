#include "job/fence.h"

#include "base/list.h"
#include "base/memory.h"
#include "base/table.h"

#include <stdlib.h>

/* Identifies an arrival, whatever call it waits in. */
struct arrival_key {
    uint32_t child;
    struct proc proc;
};

/* One use of a fence. A member may enter the next before this one is released. */
struct fence_round {
    struct list_link link;
    struct fence_arrival *arrivals;
    size_t arrival_count;
    struct table arrival_set; /* a flat tree has too many arrivals to search */
    uint32_t arrived;         /* members, not arrivals */
    struct buffer data;
    bool passed_up;
};

struct fence {
    struct list_link others;
    struct buffer id;
    struct proc *members;
    uint32_t member_count;
    uint64_t total;    /* ranks that the members stand for */
    uint64_t expected; /* those of them on this node and below it */
    bool broken;
    struct list rounds; /* oldest first; the fence exists while there is one */
};

struct fences {
    const struct job_table *job_table;
    const struct idset *reach;
    const struct fence_host *host;
    void *arg;
    struct table by_id;
    struct list pending;
};

static int compare_procs(const void *left, const void *right)
{
    const struct proc *a = left;
    const struct proc *b = right;
    if (a->job != b->job)
        return a->job < b->job ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

void fence_id_pack(struct buffer *out, struct proc *members, size_t count, const char *tag)
{
    qsort(members, count, sizeof *members, compare_procs);
    pack_u32(out, (uint32_t)(count * 2 * sizeof(uint32_t)));
    for (size_t i = 0; i < count; i++) {
        pack_u32(out, members[i].job);
        pack_u32(out, members[i].rank);
    }
    pack_text(out, tag);
}

size_t fence_merge_members(struct proc *members, size_t count)
{
    qsort(members, count, sizeof *members, compare_procs);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_all = members[i].rank == RANK_ALL; /* which sorts last in its job */
        while (kept > 0 && members[kept - 1].job == members[i].job &&
               (is_all || members[kept - 1].rank == members[i].rank))
            kept--;
        members[kept++] = members[i];
    }
    return kept;
}

struct bytes fence_id_members(struct bytes id)
{
    return unpack_bytes(&(struct unpack){.rest = id});
}

static bool next_member(struct unpack *members, struct proc *member)
{
    if (members->rest.len == 0)
        return false;
    member->job = unpack_u32(members);
    member->rank = unpack_u32(members);
    return !members->failed;
}

bool fence_id_has_whole_job(struct bytes id, uint32_t job)
{
    struct unpack members = {.rest = fence_id_members(id)};
    for (struct proc member; next_member(&members, &member);) {
        if (member.job == job && member.rank == RANK_ALL)
            return true;
    }
    return false;
}

bool fence_id_has(struct bytes id, struct proc proc)
{
    struct unpack members = {.rest = fence_id_members(id)};
    for (struct proc member; next_member(&members, &member);) {
        if (member.job == proc.job && (member.rank == proc.rank || member.rank == RANK_ALL))
            return true;
    }
    return false;
}

struct idset fence_id_ranks(struct bytes id, uint32_t job)
{
    struct idset ranks = {0};
    struct unpack members = {.rest = fence_id_members(id)};
    for (struct proc member; next_member(&members, &member);) {
        if (member.job == job && member.rank != RANK_ALL)
            idset_add(&ranks, member.rank);
    }
    return ranks;
}

uint32_t fence_id_count_on(struct bytes id, const struct job_table *job_table, uint32_t node,
                           struct proc *first)
{
    uint32_t total = 0;
    struct unpack members = {.rest = fence_id_members(id)};
    for (struct proc member; next_member(&members, &member);) {
        uint32_t count = 0;
        if (member.rank != RANK_ALL) {
            count = job_table_node_of(job_table, member) == node;
        } else {
            uint32_t *ranks = rankmap_ranks_on(job_table_map(job_table, member.job), node, &count);
            member.rank = count ? ranks[0] : 0;
            free(ranks);
        }
        if (total == 0)
            *first = member;
        total += count;
    }
    return total;
}

struct fences *fences_create(const struct job_table *job_table, const struct idset *reach,
                             const struct fence_host *host, void *arg)
{
    struct fences *fences = memory_zeroed(1, sizeof *fences);
    *fences = (struct fences){.job_table = job_table, .reach = reach, .host = host, .arg = arg};
    return fences;
}

static void free_round(struct fence_round *round)
{
    free(round->arrivals);
    table_free(&round->arrival_set, NULL);
    buffer_free(&round->data);
    free(round);
}

static struct fence_round *oldest_round(const struct fence *fence)
{
    return LIST_ITEM(fence->rounds.first, struct fence_round, link);
}

static void free_fence(void *value)
{
    struct fence *fence = value;
    LIST_EACH (round, &fence->rounds, struct fence_round, link)
        free_round(round);
    buffer_free(&fence->id);
    free(fence->members);
    free(fence);
}

void fences_destroy(struct fences *fences)
{
    if (!fences)
        return;
    table_free(&fences->by_id, free_fence);
    free(fences);
}

/* How many ranks of the fence are on NODES, or anywhere if that is NULL. */
static uint64_t count_ranks(const struct fences *fences, const struct fence *fence,
                            const struct idset *nodes)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < fence->member_count; i++) {
        struct proc member = fence->members[i];
        const struct rankmap *map = job_table_map(fences->job_table, member.job);
        if (member.rank == RANK_ALL)
            count += nodes ? rankmap_count_on(map, nodes) : map->size;
        else
            count += !nodes || idset_has(nodes, rankmap_node_of(map, member.rank));
    }
    return count;
}

/* Members must exist and ascend, and none may be named twice, alone or through RANK_ALL. */
static bool may_follow(const struct fences *fences, const struct fence *fence, struct proc member)
{
    bool whole_job = member.rank == RANK_ALL;
    if (!job_table_has(fences->job_table, (struct proc){member.job, whole_job ? 0 : member.rank}))
        return false;
    if (fence->member_count == 0)
        return true;
    const struct proc *last = &fence->members[fence->member_count - 1];
    return compare_procs(last, &member) < 0 && !(whole_job && last->job == member.job);
}

static struct fence *open_fence(struct fences *fences, struct bytes id)
{
    struct fence *fence = memory_zeroed(1, sizeof *fence);
    struct unpack members = {.rest = fence_id_members(id)};
    for (struct proc member; next_member(&members, &member);) {
        members.failed = !may_follow(fences, fence, member);
        fence->members = memory_grow(fence->members, fence->member_count, sizeof member);
        fence->members[fence->member_count++] = member;
    }
    if (members.failed || fence->member_count == 0) {
        free_fence(fence);
        return NULL;
    }
    buffer_append(&fence->id, id);
    fence->total = count_ranks(fences, fence, NULL);
    fence->expected = count_ranks(fences, fence, fences->reach);
    table_put(&fences->by_id, id, fence);
    list_prepend(&fences->pending, &fence->others);
    return fence;
}

static bool is_member(const struct fence *fence, struct proc proc)
{
    struct proc forms[] = {{proc.job, RANK_ALL}, proc};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (bsearch(&forms[i], fence->members, fence->member_count, sizeof proc, compare_procs))
            return true;
    }
    return false;
}

static bool has_arrived(const struct fence_round *round, struct fence_arrival arrival)
{
    struct arrival_key key = {arrival.child, arrival.proc};
    return table_get(&round->arrival_set, KEY_OF(key));
}

static void add_arrival(struct fence_round *round, struct fence_arrival arrival)
{
    struct arrival_key key = {arrival.child, arrival.proc};
    table_put(&round->arrival_set, KEY_OF(key), round);
    round->arrivals = memory_grow(round->arrivals, round->arrival_count, sizeof arrival);
    round->arrivals[round->arrival_count++] = arrival;
}

/* A rank's threads may enter one fence several times over; each entry goes to the next round. */
static struct fence_round *round_without(const struct fence *fence, struct fence_arrival arrival)
{
    LIST_EACH (round, &fence->rounds, struct fence_round, link) {
        if (!has_arrived(round, arrival))
            return round;
    }
    return NULL;
}

static void close_if_unused(struct fences *fences, struct fence *fence)
{
    if (fence->rounds.first)
        return;
    table_remove(&fences->by_id, buffer_bytes(&fence->id));
    list_remove(&fences->pending, &fence->others);
    free_fence(fence);
}

static void release_oldest(struct fences *fences, struct fence *fence, struct bytes data)
{
    struct fence_round *round = oldest_round(fence);
    list_remove(&fence->rounds, &round->link);
    fences->host->release(fences->arg, buffer_bytes(&fence->id), data, round->arrivals,
                          round->arrival_count);
    free_round(round);
    close_if_unused(fences, fence);
}

static bool has_local_rank(const struct fence_round *round, uint32_t job)
{
    for (size_t i = 0; i < round->arrival_count; i++) {
        if (round->arrivals[i].child == NODE_NONE && round->arrivals[i].proc.job == job)
            return true;
    }
    return false;
}

static bool stays_on_node(const struct fence *fence, const struct fence_round *round)
{
    for (size_t i = 0; i < round->arrival_count; i++) {
        if (round->arrivals[i].child != NODE_NONE)
            return false;
    }
    return round->arrived == fence->total;
}

static void collect(const struct fences *fences, const struct fence *fence,
                    struct fence_round *round)
{
    for (uint32_t i = 0; i < fence->member_count; i++) {
        uint32_t job = fence->members[i].job;
        bool first_of_job = i == 0 || fence->members[i - 1].job != job;
        if (first_of_job && has_local_rank(round, job))
            fences->host->collect(fences->arg, buffer_bytes(&fence->id), job, &round->data);
    }
}

/* Rounds fill in order, so one that holds every member is the oldest. */
static void advance(struct fences *fences, struct fence *fence, struct fence_round *round)
{
    if (round->passed_up || round->arrived < fence->expected)
        return;
    if (!stays_on_node(fence, round))
        collect(fences, fence, round);
    if (round->arrived == fence->total) {
        release_oldest(fences, fence, buffer_bytes(&round->data));
        return;
    }
    round->passed_up = true;
    fences->host->pass_up(fences->arg, buffer_bytes(&fence->id), round->arrived,
                          buffer_bytes(&round->data));
    buffer_free(&round->data);
}

/* A release reaches every level before the news that a released rank has left does. So if a
 * fence is still open here when a member has left, that member never got through it. */
static void check_members(const struct fences *fences, struct fence *fence)
{
    for (uint32_t i = 0; i < fence->member_count && !fence->broken; i++) {
        struct proc member = fence->members[i];
        if (job_table_find_left(fences->job_table, &member)) {
            fence->broken = true;
            fences->host->broken(fences->arg, member);
        }
    }
}

bool fences_arrive(struct fences *fences, struct bytes id, struct fence_arrival arrival,
                   uint32_t count, struct bytes data)
{
    struct fence *fence = table_get(&fences->by_id, id);
    bool is_new = !fence;
    if (is_new)
        fence = open_fence(fences, id);
    if (!fence)
        return false;
    struct fence_round *round = round_without(fence, arrival);
    bool fits = count > 0 && count <= fence->expected - (round ? round->arrived : 0);
    if (!fits || (arrival.child == NODE_NONE && !is_member(fence, arrival.proc))) {
        close_if_unused(fences, fence);
        return false;
    }
    if (!round) {
        round = memory_zeroed(1, sizeof *round);
        list_append(&fence->rounds, &round->link);
    }
    if (is_new)
        check_members(fences, fence);

    add_arrival(round, arrival);
    round->arrived += count;
    buffer_append(&round->data, data);
    advance(fences, fence, round);
    return true;
}

bool fences_release(struct fences *fences, struct bytes id, struct bytes data)
{
    struct fence *fence = table_get(&fences->by_id, id);
    if (!fence || !oldest_round(fence)->passed_up)
        return false;
    release_oldest(fences, fence, data);
    return true;
}

void fences_check_members(struct fences *fences)
{
    LIST_EACH (fence, &fences->pending, struct fence, others)
        check_members(fences, fence);
}

/* Nodes that leave the reach were never started, so members are still missing and this can
 * pass rounds up but never release one. */
void fences_check_reach(struct fences *fences)
{
    LIST_EACH (fence, &fences->pending, struct fence, others) {
        fence->expected = count_ranks(fences, fence, fences->reach);
        LIST_EACH (round, &fence->rounds, struct fence_round, link)
            advance(fences, fence, round);
    }
}

void fences_each_local(const struct fences *fences, fence_visitor *visit, void *arg)
{
    LIST_EACH (fence, &fences->pending, const struct fence, others) {
        const struct fence_round *round = oldest_round(fence);
        for (size_t i = 0; i < round->arrival_count; i++) {
            if (round->arrivals[i].child == NODE_NONE)
                visit(arg, buffer_bytes(&fence->id), round->arrivals[i]);
        }
    }
}
