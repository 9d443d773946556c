#include "base/clock.h"
#include "job/profile.h"
#include "tests/unit/check.h"

enum {
    JOB_SIZE = 100000,
    SLOW_RANK = 77777,
};

static struct profile *new_profile(void)
{
    return memory_zeroed(1, sizeof(struct profile));
}

/* Each rank sends to the next, and the higher ones send more. */
static void add_rank(struct profile *profile, uint32_t rank)
{
    static struct rank_counters counters = {.owner = 1, .run_time = 8 * SECOND};
    counters.mpi_time = rank == SLOW_RANK ? 0 : 7 * SECOND;
    counters.calls[3] = (struct call_counters){"MPI_Send", .count = 1, .bytes = rank};
    counters.peers[5] = (struct peer_counters){(rank + 1) % JOB_SIZE, 1, rank};
    counters.bytes_to[0] = 1;
    profile_add_rank(profile, &(struct profiled_rank){{0, rank}, JOB_SIZE, 1000, 0}, &counters);
}

TEST(merged_profiles_are_the_profile_of_all_their_ranks)
{
    struct profile *whole = new_profile();
    struct profile *merged = new_profile();
    struct buffer packed = {0};
    for (uint32_t node = 0; node < 7; node++) {
        struct profile *part = new_profile();
        for (uint32_t rank = node * 11111; rank < JOB_SIZE; rank += 7 * 11111 + node) {
            add_rank(part, rank);
            add_rank(whole, rank);
        }
        buffer_resize(&packed, 0);
        profile_pack(&packed, part);
        assert_true(profile_merge(merged, buffer_bytes(&packed)));
        free(part);
    }
    assert_memory_equal(&merged->sums, &whole->sums, sizeof whole->sums);
    assert_memory_equal(merged->calls, whole->calls, sizeof whole->calls);
    assert_true(profile_has_straggler(merged));
    assert_int_equal(merged->extremes[LONGEST_OUTSIDE].proc.rank, SLOW_RANK);
    assert_int_equal(merged->longest_outside[SLOW_RANK / 98], 8 * SECOND);
    assert_int_equal(profile_others_outside(merged), SECOND);
    assert_int_equal(merged->pairs[0].from.rank, 88889);

    buffer_resize(&packed, packed.len - 1);
    assert_false(profile_merge(merged, buffer_bytes(&packed)));
    buffer_free(&packed);
    free(merged);
    free(whole);
}

TEST(a_rank_that_has_overwritten_its_counters_adds_no_name_and_no_peer)
{
    static struct rank_counters counters;
    memset(&counters, '<', sizeof counters);
    struct profile *profile = new_profile();
    profile_add_rank(profile, &(struct profiled_rank){{0, 3}, 4, 0, 0}, &counters);
    assert_int_equal(profile->call_count, 0);
    assert_int_equal(profile->pair_count, 0);
    free(profile);
}
