#include "job/profile.h"

#include "base/clock.h"
#include "base/pack.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"
#define SUM_COUNT (sizeof(struct profile_sums) / sizeof(uint64_t))

/* ---- merging ---- */

static bool comes_before(struct proc a, struct proc b)
{
    return a.job != b.job ? a.job < b.job : a.rank < b.rank;
}

static void offer_extreme(struct profile_extreme *best, struct proc proc, uint64_t value)
{
    if (!best->exists || value > best->value ||
        (value == best->value && comes_before(proc, best->proc)))
        *best = (struct profile_extreme){true, proc, value};
}

static bool is_busier(const struct profile_pair *a, const struct profile_pair *b)
{
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes;
    if (a->messages != b->messages)
        return a->messages > b->messages;
    return proc_equal(a->from, b->from) ? a->to < b->to : comes_before(a->from, b->from);
}

static void offer_pair(struct profile *profile, struct profile_pair pair)
{
    uint32_t place = profile->pair_count;
    if (place < BUSIEST_PAIRS)
        profile->pair_count++;
    for (; place > 0 && is_busier(&pair, &profile->pairs[place - 1]); place--) {
        if (place < BUSIEST_PAIRS)
            profile->pairs[place] = profile->pairs[place - 1];
    }
    if (place < BUSIEST_PAIRS)
        profile->pairs[place] = pair;
}

static bool is_call_name(const char *name)
{
    size_t length = strnlen(name, CALL_NAME_SIZE);
    return length > 0 && length < CALL_NAME_SIZE && strspn(name, NAME_CHARACTERS) == length;
}

static void add_call(struct profile *profile, const char *name, struct profile_call more)
{
    if (!is_call_name(name))
        return;
    uint32_t index = 0;
    while (index < profile->call_count && !text_equal(profile->calls[index].name, name))
        index++;
    if (index == CALLS_MAX)
        return;
    struct profile_call *call = &profile->calls[index];
    if (index == profile->call_count) {
        memcpy(call->name, name, strlen(name) + 1);
        profile->call_count++;
    }
    call->count += more.count;
    call->time += more.time;
    call->bytes += more.bytes;
    call->open_ranks += more.open_ranks;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* ---- one rank ---- */

static void add_times(struct profile *profile, const struct profiled_rank *rank,
                      const struct rank_counters *counters)
{
    uint64_t unseen = counters->is_running ? rank->unseen_time : 0;
    uint64_t mpi_time = counters->mpi_time + (counters->open_calls > 0 ? unseen : 0);
    uint64_t run_time = larger(counters->run_time + unseen, mpi_time);
    profile->sums.run_time += run_time;
    profile->sums.mpi_time += mpi_time;
    if (run_time > 0) {
        uint64_t share = (uint64_t)((double)mpi_time / (double)run_time * SHARE_UNIT);
        offer_extreme(&profile->extremes[MOST_IN_MPI], rank->proc, share);
        offer_extreme(&profile->extremes[LEAST_IN_MPI], rank->proc, SHARE_UNIT - share);
        offer_extreme(&profile->extremes[LONGEST_OUTSIDE], rank->proc, run_time - mpi_time);
    }
    if (rank->proc.job > 0)
        return;
    uint32_t index = rank->proc.rank / ranks_per_bin(rank->job_size, RANK_BINS);
    struct profile_bin *bin = &profile->sums.bins[index];
    bin->ranks++;
    bin->run_time += run_time;
    bin->mpi_time += mpi_time;
    profile->longest_outside[index] = larger(profile->longest_outside[index], run_time - mpi_time);
}

static void add_calls(struct profile *profile, const struct profiled_rank *rank,
                      const struct rank_counters *counters)
{
    for (size_t i = 0; i < CALLS_MAX; i++) {
        const struct call_counters *call = &counters->calls[i];
        uint64_t open_time = rank->unseen_time;
        if (counters->clock > call->began)
            open_time += (uint64_t)counters->clock - (uint64_t)call->began;
        add_call(profile, call->name,
                 (struct profile_call){.count = call->count,
                                       .time = call->time + call->open * open_time,
                                       .bytes = call->bytes,
                                       .open_ranks = call->open > 0});
    }
}

static void add_traffic(struct profile *profile, const struct profiled_rank *rank,
                        const struct rank_counters *counters)
{
    for (size_t kind = 0; kind < TRAFFIC_OTHER; kind++) {
        for (size_t i = 0; i < SIZE_CLASSES; i++)
            profile->sums.sizes[kind][i] += counters->sizes[kind][i];
    }
    for (size_t i = 0; i < PEERS_MAX; i++) {
        const struct peer_counters *peer = &counters->peers[i];
        if (peer->messages > 0 && peer->rank < rank->job_size)
            offer_pair(profile, (struct profile_pair){rank->proc, (uint32_t)peer->rank,
                                                      peer->messages, peer->bytes});
    }
    uint32_t row = rank->proc.rank / ranks_per_bin(rank->job_size, MATRIX_SIDE);
    for (size_t i = 0; i < MATRIX_SIDE && rank->proc.job == 0; i++)
        profile->sums.matrix[row][i] += counters->bytes_to[i];
}

void profile_add_rank(struct profile *profile, const struct profiled_rank *rank,
                      const struct rank_counters *counters)
{
    struct profile_sums *sums = &profile->sums;
    if (!counters->owner) {
        sums->uncounted_ranks++;
        offer_extreme(&profile->extremes[FIRST_UNCOUNTED], rank->proc, 0);
        return;
    }
    sums->counted_ranks++;
    sums->ranks_with_other_processes += counters->has_other_processes != 0;
    sums->ranks_with_more_peers += counters->has_more_peers != 0;
    sums->memory += rank->peak_memory;
    offer_extreme(&profile->extremes[MOST_MEMORY], rank->proc, rank->peak_memory);
    add_times(profile, rank, counters);
    add_calls(profile, rank, counters);
    add_traffic(profile, rank, counters);
}

/* ---- as bytes ---- */

static void pack_u64(struct buffer *out, uint64_t value)
{
    pack_u32(out, (uint32_t)(value >> 32));
    pack_u32(out, (uint32_t)value);
}

static uint64_t unpack_u64(struct unpack *in)
{
    uint64_t high = unpack_u32(in);
    return high << 32 | unpack_u32(in);
}

static void pack_proc(struct buffer *out, struct proc proc)
{
    pack_u32(out, proc.job);
    pack_u32(out, proc.rank);
}

static struct proc unpack_proc(struct unpack *in)
{
    uint32_t job = unpack_u32(in);
    return (struct proc){job, unpack_at_most(in, RANKS_MAX)};
}

/* Each that is not zero follows its position, which counts from 1. A position of 0 ends them. */
static void pack_sparse(struct buffer *out, const uint64_t *values, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (values[i]) {
            pack_u32(out, i + 1);
            pack_u64(out, values[i]);
        }
    }
    pack_u32(out, 0);
}

void profile_pack(struct buffer *out, const struct profile *profile)
{
    pack_sparse(out, (const uint64_t *)&profile->sums, SUM_COUNT);
    pack_sparse(out, profile->longest_outside, RANK_BINS);
    for (size_t i = 0; i < EXTREME_KINDS; i++) {
        pack_u32(out, profile->extremes[i].exists);
        pack_proc(out, profile->extremes[i].proc);
        pack_u64(out, profile->extremes[i].value);
    }
    pack_u32(out, profile->call_count);
    for (size_t i = 0; i < profile->call_count; i++) {
        const struct profile_call *call = &profile->calls[i];
        pack_text(out, call->name);
        pack_u64(out, call->count);
        pack_u64(out, call->time);
        pack_u64(out, call->bytes);
        pack_u64(out, call->open_ranks);
    }
    pack_u32(out, profile->pair_count);
    for (size_t i = 0; i < profile->pair_count; i++) {
        const struct profile_pair *pair = &profile->pairs[i];
        pack_proc(out, pair->from);
        pack_u32(out, pair->to);
        pack_u64(out, pair->messages);
        pack_u64(out, pair->bytes);
    }
}

bool profile_merge(struct profile *profile, struct bytes packed)
{
    struct unpack in = {.rest = packed};
    uint64_t *sums = (uint64_t *)&profile->sums;
    for (uint32_t position; (position = unpack_at_most(&in, SUM_COUNT));)
        sums[position - 1] += unpack_u64(&in);
    for (uint32_t position; (position = unpack_at_most(&in, RANK_BINS));) {
        uint64_t *longest = &profile->longest_outside[position - 1];
        *longest = larger(*longest, unpack_u64(&in));
    }
    for (size_t i = 0; i < EXTREME_KINDS; i++) {
        bool exists = unpack_at_most(&in, 1);
        struct proc proc = unpack_proc(&in);
        uint64_t value = unpack_u64(&in);
        if (exists)
            offer_extreme(&profile->extremes[i], proc, value);
    }
    for (uint32_t left = unpack_at_most(&in, CALLS_MAX); left > 0; left--) {
        const char *name = unpack_text(&in);
        struct profile_call call = {.count = unpack_u64(&in)};
        call.time = unpack_u64(&in);
        call.bytes = unpack_u64(&in);
        call.open_ranks = unpack_u64(&in);
        add_call(profile, name, call);
    }
    for (uint32_t left = unpack_at_most(&in, BUSIEST_PAIRS); left > 0; left--) {
        struct profile_pair pair = {.from = unpack_proc(&in)};
        pair.to = unpack_at_most(&in, RANKS_MAX);
        pair.messages = unpack_u64(&in);
        pair.bytes = unpack_u64(&in);
        offer_pair(profile, pair);
    }
    return unpack_finished(&in);
}

/* ---- conclusions ---- */

static int by_time(const void *first, const void *second)
{
    const struct profile_call *a = first;
    const struct profile_call *b = second;
    if (a->time == b->time)
        return strcmp(a->name, b->name);
    return a->time > b->time ? -1 : 1;
}

void profile_sort_calls(struct profile *profile)
{
    qsort(profile->calls, profile->call_count, sizeof *profile->calls, by_time);
}

uint64_t profile_size_class_start(int size_class)
{
    return size_class > 0 ? (uint64_t)1 << (size_class - 1) : 0;
}

uint64_t profile_others_outside(const struct profile *profile)
{
    const struct profile_sums *sums = &profile->sums;
    uint64_t all = sums->run_time - sums->mpi_time;
    if (sums->counted_ranks < 2)
        return 0;
    return (all - profile->extremes[LONGEST_OUTSIDE].value) / (sums->counted_ranks - 1);
}

/* Its lead must be a tenth of the mean run, and more than the noise of a job that does nothing. */
bool profile_has_straggler(const struct profile *profile)
{
    const struct profile_sums *sums = &profile->sums;
    if (sums->counted_ranks < 2)
        return false;
    uint64_t lead = profile->extremes[LONGEST_OUTSIDE].value - profile_others_outside(profile);
    return lead > larger(sums->run_time / sums->counted_ranks / 10, MILLISECOND);
}
