#include "mpiexec/pool/allocator.h"
#include "tests/unit/random.h"

enum {
    NODE_COUNT = 5,
    CORES_MAX = 12,
    GPUS_MAX = 3,
    JOBS_AT_ONCE = 8,
    STEPS = 30,
};

/* The threads of a core are numbered far apart, as Linux numbers them. */
static struct inventory make_inventory(uint32_t cores, uint32_t threads_each, uint32_t gpus)
{
    struct inventory inventory = {.cpu_count = cores * threads_each, .gpu_count = gpus};
    inventory.cpus = memory_zeroed(inventory.cpu_count, sizeof *inventory.cpus);
    inventory.gpus = memory_zeroed(gpus, sizeof *inventory.gpus);
    for (uint32_t i = 0; i < inventory.cpu_count; i++) {
        uint32_t core = i / threads_each;
        inventory.cpus[i] = (struct inventory_cpu){core + i % threads_each * cores, core};
    }
    for (uint32_t i = 0; i < gpus; i++)
        inventory.gpus[i] = (struct inventory_gpu){text_format("%u", i), i * cores / gpus};
    return inventory;
}

static struct allocator make_allocator(uint32_t count)
{
    return (struct allocator){memory_zeroed(count, sizeof(struct pool_node)), count};
}

static void expect_grant(struct allocator *allocator, uint32_t ranks, struct rank_size rank,
                         const char *cpus, const char *gpus)
{
    struct pool_request request = {.rank = rank, .shape = SHAPE_FIXED, .ranks = ranks};
    pool_request_add_node(&request, 0, ranks);
    struct holding holding = {0};
    struct pool_grant grant = {0};
    assert_true(allocator_take(allocator, &request, NULL, &holding));
    allocator_describe(allocator, &holding, &grant);
    assert_string_equal(grant.cpus.items[0], cpus);
    assert_string_equal(grant.gpus.items[0], gpus);
    idset_free(&holding.parts[0].slots);
    idset_free(&holding.parts[0].gpus);
    free(holding.parts);
    pool_grant_free(&grant);
    pool_request_free(&request);
}

TEST(slots_divide_cores_and_then_threads)
{
    static const struct {
        uint32_t slots;
        const char *first;
        const char *second;
    } cases[] = {{0, "0,4", "1,5"}, {2, "0-1,4-5", "2-3,6-7"}, {8, "0", "4"}, {16, "0", "4"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct allocator allocator = make_allocator(1);
        allocator_set_node(&allocator, 0, make_inventory(4, 2, 0), cases[i].slots);
        expect_grant(&allocator, 1, (struct rank_size){0}, cases[i].first, "-");
        expect_grant(&allocator, 1, (struct rank_size){0}, cases[i].second, "-");
        allocator_free(&allocator);
    }
}

TEST(cpus_are_near_the_gpu)
{
    struct allocator allocator = make_allocator(1);
    allocator_set_node(&allocator, 0, make_inventory(8, 1, 2), 0);
    expect_grant(&allocator, 1, (struct rank_size){.gpus = 1}, "0", "0");
    expect_grant(&allocator, 1, (struct rank_size){.gpus = 1, .cpus = 2}, "4-5", "1");
    expect_grant(&allocator, 2, (struct rank_size){0}, "1-2", "");
    allocator_free(&allocator);
}

static struct pool_request random_request(void)
{
    struct pool_request request = {.shape = random_below(SHAPE_COUNT)};
    request.rank = (struct rank_size){.cpus = random_below(4), .gpus = random_below(4) == 0};
    request.rank.counts_threads = random_below(2);
    bool is_fixed = request.shape == SHAPE_FIXED;
    for (uint32_t node = random_below(NODE_COUNT); node < NODE_COUNT; node++) {
        pool_request_add_node(&request, node, 1 + random_below(is_fixed ? 2 : CORES_MAX));
        request.ranks += request.nodes[request.node_count - 1].ranks;
    }
    if (request.shape == SHAPE_PACKED)
        request.ranks = 1 + random_below(request.ranks);
    if (request.shape == SHAPE_GROUPS) {
        request.group_count = 1 + random_below(2);
        request.groups = memory_zeroed(2, sizeof *request.groups);
        request.groups[0] = request.groups[1] = 1 + random_below(3);
        request.ranks = request.group_count * request.groups[0];
    }
    return request;
}

static void add_disjoint(struct idset *all, const char *list)
{
    struct idset more = {0};
    if (*list && *list != '-')
        assert_true(idset_parse(&more, bytes_of(list), INT32_MAX));
    uint32_t expected = idset_size(all) + idset_size(&more);
    idset_add_all(all, &more);
    assert_int_equal(idset_size(all), expected);
    idset_free(&more);
}

static void assert_nothing_is_shared(const struct allocator *allocator,
                                     const struct holding *holdings)
{
    struct idset cpus[NODE_COUNT] = {{0}};
    struct idset gpus[NODE_COUNT] = {{0}};
    for (size_t job = 0; job < JOBS_AT_ONCE; job++) {
        struct pool_grant grant = {0};
        allocator_describe(allocator, &holdings[job], &grant);
        for (size_t i = 0; i < grant.cpus.count; i++) {
            assert_string_not_equal(grant.cpus.items[i], "");
            add_disjoint(&cpus[grant.nodes[i].node], grant.cpus.items[i]);
            add_disjoint(&gpus[grant.nodes[i].node], grant.gpus.items[i]);
        }
        pool_grant_free(&grant);
    }
    for (size_t node = 0; node < NODE_COUNT; node++) {
        idset_free(&cpus[node]);
        idset_free(&gpus[node]);
    }
}

static void take_at_random(struct allocator *allocator, struct holding *holding, bool is_idle)
{
    struct pool_request request = random_request();
    bool is_granted = allocator_take(allocator, &request, NULL, holding);
    /* Or a job would wait for ever. */
    if (is_idle)
        assert_int_equal(is_granted, allocator_can_ever_grant(allocator, &request));
    uint32_t ranks = 0;
    for (uint32_t i = 0; i < holding->count; i++)
        ranks += holding->parts[i].ranks;
    assert_int_equal(ranks, is_granted ? request.ranks : 0);
    pool_request_free(&request);
}

PROPERTY(jobs_on_unequal_nodes_share_nothing)
{
    struct allocator allocator = make_allocator(NODE_COUNT);
    for (uint32_t node = 0; node < NODE_COUNT; node++) {
        struct inventory inventory = make_inventory(
            1 + random_below(CORES_MAX), 1 + random_below(2), random_below(GPUS_MAX + 1));
        allocator_set_node(&allocator, node, inventory, random_below(inventory.cpu_count + 1));
    }
    struct holding holdings[JOBS_AT_ONCE] = {{0}};
    for (int step = 0; step < STEPS; step++) {
        struct holding *holding = &holdings[random_below(JOBS_AT_ONCE)];
        allocator_release(&allocator, holding);
        take_at_random(&allocator, holding, false);
        assert_nothing_is_shared(&allocator, holdings);
    }
    for (size_t job = 0; job < JOBS_AT_ONCE; job++)
        allocator_release(&allocator, &holdings[job]);
    for (int step = 0; step < STEPS; step++) {
        take_at_random(&allocator, holdings, true);
        allocator_release(&allocator, holdings);
    }
    allocator_free(&allocator);
}
