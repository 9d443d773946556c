/* Creates a shared region. That is done by steps of the collective that is due to get one, so that
 * no call blocks for it. The first member allocates the memory, which is used only if all can map
 * it. */
#include "base/memory.h"
#include "mpi/coll/messages/algorithms.h"
#include "mpi/coll/node/hierarchy.h"
#include "mpi/coll/node/shm_region.h"
#include "mpi/util/cvars.h"
#include "mpi/wireup/peers.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    /* Each takes one of the process's mappings, of which Linux allows some 65,000. */
    MAPPED_MAX = 1024,
    PAGE = 4096,
};

static atomic_int mapped_count;

static int cell_count(enum cell_kind kind)
{
    return kind == CELLS_BCAST ? cvars.bcast_cell_count : cvars.reduce_cell_count;
}

size_t shm_region_cell_size(enum cell_kind kind)
{
    int total = kind == CELLS_BCAST ? cvars.bcast_buffer_size : cvars.reduce_buffer_size;
    return (size_t)(total / cell_count(kind) / CACHE_LINE) * CACHE_LINE;
}

static size_t head_size(const struct shm_region *region)
{
    size_t size = sizeof(struct shm_region_head) + region->size * sizeof(struct rank_flags);
    return roundup(size, PAGE);
}

static size_t cells_size(const struct shm_region *region, enum cell_kind kind)
{
    return region->cells[kind].size * region->cells[kind].count * region->size;
}

static size_t whole_size(const struct shm_region *region)
{
    return head_size(region) + cells_size(region, CELLS_BCAST) + cells_size(region, CELLS_REDUCE);
}

static struct shm_region *create(const struct team *team)
{
    struct shm_region *region =
        memory_zeroed(1, sizeof *region + team->size * sizeof region->mailboxes[0]);
    region->size = team->size;
    region->rank = team->rank;
    region->round = 1;
    for (enum cell_kind kind = 0; kind < CELL_KIND_COUNT; kind++) {
        region->cells[kind].size = shm_region_cell_size(kind);
        region->cells[kind].count = cell_count(kind);
    }
    for (int i = 0; i < team->size - 1; i++) {
        int rank = team_comm_rank(team, team_shift(team, team->rank, i + 1));
        int local_rank = peer_local_rank(group_peer(team->comm->group, rank));
        region->mailboxes[i] = &node->ranks[local_rank].mailboxes[comm_peer_vci(team->comm, rank)];
    }
    return region;
}

static void allocate(void *state)
{
    struct shm_region *region = state;
    struct error ignored;
    region->extent.size = whole_size(region);
    if (mapped_count < MAPPED_MAX)
        region->extent.offset = shm_segment_allocate(region->extent.size, &ignored);
}

static void map(void *state)
{
    struct shm_region *region = state;
    struct error ignored;
    if (region->extent.offset && region->extent.size == whole_size(region) &&
        mapped_count < MAPPED_MAX)
        region->head = shm_segment_map(region->extent.offset, region->extent.size, &ignored);
    if (!region->head)
        return;
    mapped_count++;
    region->is_mapped = 1;
    region->cells[CELLS_BCAST].memory = (char *)region->head + head_size(region);
    region->cells[CELLS_REDUCE].memory =
        region->cells[CELLS_BCAST].memory + cells_size(region, CELLS_BCAST);
    if (region->rank == 0)
        region->head->users = region->size;
}

static void unmap(struct shm_region *region)
{
    if (!region->head)
        return;
    munmap(region->head, region->extent.size);
    region->head = NULL;
    mapped_count--;
}

static void finish_setup(void *state)
{
    struct shm_region *region = state;
    region->is_ready = region->is_mapped;
    region->has_failed = !region->is_mapped;
    if (region->is_ready)
        return;
    unmap(region);
    if (region->rank == 0 && region->extent.offset)
        shm_segment_free(region->extent.offset, region->extent.size);
}

static void plan_setup(struct schedule *schedule, const struct team *team,
                       struct shm_region *region)
{
    struct reduction *all_agree = schedule_allocate(schedule, sizeof *all_agree);
    all_agree->op = OBJECT_FIND(OBJECT_OP, MPI_BAND);
    all_agree->type = datatype_named(MPI_UNSIGNED_CHAR);
    all_agree->kernel = op_kernel_for(all_agree->op, all_agree->type);
    struct vectors mapped = {all_agree, &region->is_mapped, &region->is_mapped, 1};

    if (team->rank == 0)
        schedule_call(schedule, allocate, region);
    team_bcast(schedule, team, payload_bytes(&region->extent, sizeof region->extent), 0);
    schedule_call(schedule, map, region);
    team_reduce(schedule, team, &mapped, 0);
    team_bcast(schedule, team, payload_bytes(&region->is_mapped, sizeof region->is_mapped), 0);
    schedule_call(schedule, finish_setup, region);
}

static enum attempt_result defer_setup(void *state)
{
    struct shm_region *region = state;
    if (region->is_ready || region->has_failed || region->starts++ < cvars.shm_region_threshold)
        return ATTEMPT_DONE;
    return ATTEMPT_DECLINED;
}

/* Ranks may start persistent collectives in different orders, so each needs its own region. */
static struct shm_region *private_shm_region(struct schedule *schedule, const struct team *team)
{
    if (!schedule->region) {
        schedule->region = create(team);
        schedule->destroy_region = shm_region_destroy;
        schedule->region->is_private = true;
        schedule_attempt(schedule, defer_setup, NULL, schedule->region);
        plan_setup(schedule, team, schedule->region);
        schedule_rejoin(schedule);
    }
    return schedule->region;
}

struct shm_region *shm_region_for(struct schedule *schedule, struct hierarchy *hierarchy)
{
    if (cvars.shm_region_threshold < 0)
        return NULL;
    if (schedule->form.kind == FORM_PERSISTENT)
        return private_shm_region(schedule, &hierarchy->node);
    bool blocking = schedule_is_blocking(schedule);
    struct shm_region **region = &hierarchy->regions[blocking];
    if (!*region && hierarchy->eligible_calls[blocking]++ >= cvars.shm_region_threshold) {
        *region = create(&hierarchy->node);
        plan_setup(schedule, &hierarchy->node, *region);
    }
    return *region && !(*region)->has_failed ? *region : NULL;
}

void shm_region_destroy(struct shm_region *region)
{
    if (!region)
        return;
    if (region->is_ready && atomic_fetch_sub(&region->head->users, 1) == 1)
        shm_segment_free(region->extent.offset, region->extent.size);
    unmap(region);
    table_free(&region->sleepers, NULL);
    free(region);
}
