/* Creates a shared region. That is done by steps of the collective that is due to get one, so that
 * no call blocks for it. The first member chooses the memory, which is used only if all can map
 * it. */
#include "base/memory.h"
#include "mpi/coll/messages/algorithms.h"
#include "mpi/coll/node/hierarchy.h"
#include "mpi/coll/node/shm_region.h"
#include "mpi/util/cvars.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    PAGE = 4096,
    /* By messages, this many small collectives lose about as much time as a new mapping takes. */
    POSTPONED_CALLS = 256,
};

static int cell_count(enum cell_kind kind)
{
    return kind == CELLS_BCAST ? cvars.bcast_cell_count : cvars.reduce_cell_count;
}

size_t shm_region_cell_size(enum cell_kind kind)
{
    int total = kind == CELLS_BCAST ? cvars.bcast_buffer_size : cvars.reduce_buffer_size;
    return (size_t)(total / cell_count(kind) / CACHE_LINE) * CACHE_LINE;
}

static size_t flags_offset(const struct shm_region *region)
{
    return sizeof(struct shm_region_head) + region->size * sizeof(struct member_progress);
}

static size_t cells_offset(const struct shm_region *region)
{
    size_t flags_size = sizeof(struct flag[SHM_REGION_FLAGS]) * region->size;
    return roundup(flags_offset(region) + flags_size, PAGE);
}

static size_t cells_size(const struct shm_region *region, enum cell_kind kind)
{
    return region->cells[kind].cell_stride * region->cells[kind].count;
}

static size_t whole_size(const struct shm_region *region)
{
    return cells_offset(region) + cells_size(region, CELLS_BCAST) +
           cells_size(region, CELLS_REDUCE);
}

static struct shm_region *create(const struct team *team)
{
    struct shm_region *region = memory_zeroed(1, sizeof *region);
    region->team = team;
    region->size = team->size;
    region->rank = team->rank;
    for (enum cell_kind kind = 0; kind < CELL_KIND_COUNT; kind++) {
        region->cells[kind].size = region->cells[kind].cell_stride = shm_region_cell_size(kind);
        region->cells[kind].count = cell_count(kind);
    }
    struct cells *cells = &region->cells[CELLS_REDUCE];
    if (team->size == 2) {
        cells->count *= 2;
        cells->preferred = team->rank;
    } else {
        /* The first cells are used most, and need fewer page tables if they lie together. */
        cells->member_stride = cells->size;
        cells->cell_stride = team->size * cells->size;
    }
    return region;
}

/* Nothing is cleared. The rounds go on from one that no flag has. */
static void make_offer(void *state)
{
    struct shm_region *region = state;
    region->mapping = shm_mapping_choose(whole_size(region), region->size);
    region->offer = (struct shm_region_offer){region->mapping.offset, region->mapping.size, 0};
    const struct shm_region_head *head = (struct shm_region_head *)region->mapping.head;
    for (int member = 0; head && member < region->size; member++) {
        uint64_t unfinished = head->members[member].finished + 1;
        region->offer.last_round = MAX(region->offer.last_round, unfinished);
    }
}

static void accept_offer(void *state)
{
    struct shm_region *region = state;
    if (region->rank > 0 && region->offer.size == whole_size(region))
        region->mapping = shm_mapping_join(region->offer.offset, region->offer.size);
    char *memory = (char *)region->mapping.head;
    if (!memory)
        return;
    region->is_mapped = 1;
    region->all_finished = region->offer.last_round;
    region->round = region->offer.last_round + 1;
    region->head = (struct shm_region_head *)memory;
    region->flags = (struct flag *)(memory + flags_offset(region));
    region->cells[CELLS_BCAST].memory = memory + cells_offset(region);
    region->cells[CELLS_REDUCE].memory =
        region->cells[CELLS_BCAST].memory + cells_size(region, CELLS_BCAST);
}

static void finish_setup(void *state)
{
    struct shm_region *region = state;
    region->is_ready = region->is_mapped;
    region->has_failed = !region->is_mapped;
    if (region->is_ready)
        return;
    shm_mapping_drop(region->mapping, true);
    region->mapping.head = NULL;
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
        schedule_call(schedule, make_offer, region);
    team_bcast(schedule, team, payload_bytes(&region->offer, sizeof region->offer), 0);
    schedule_call(schedule, accept_offer, region);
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

/* Many communicators that live at once may each be used only briefly. Only a blocking call can ask
 * for the first member's verdict, since all must have it before they plan their next collective. */
static bool postpones_setup(struct schedule *schedule, struct hierarchy *hierarchy,
                            const struct shm_region *region)
{
    if (!schedule_is_blocking(schedule) || hierarchy->needs_region ||
        cvars.shm_region_threshold == 0)
        return false;
    hierarchy->needs_region = true;
    unsigned char is_costly = region->rank == 0 && shm_mapping_is_costly(whole_size(region));
    team_bcast(schedule, region->team, payload_bytes(&is_costly, sizeof is_costly), 0);
    return is_costly;
}

static struct shm_region *begin_setup(struct schedule *schedule, struct hierarchy *hierarchy)
{
    struct shm_region *region = create(&hierarchy->node);
    if (postpones_setup(schedule, hierarchy, region)) {
        hierarchy->eligible_calls[true] -= POSTPONED_CALLS;
        shm_region_destroy(region);
        return NULL;
    }
    plan_setup(schedule, &hierarchy->node, region);
    return region;
}

struct shm_region *shm_region_for(struct schedule *schedule, struct hierarchy *hierarchy)
{
    if (cvars.shm_region_threshold < 0)
        return NULL;
    if (schedule->form.kind == FORM_PERSISTENT)
        return private_shm_region(schedule, &hierarchy->node);
    bool blocking = schedule_is_blocking(schedule);
    struct shm_region **region = &hierarchy->regions[blocking];
    if (!*region && hierarchy->eligible_calls[blocking]++ >= cvars.shm_region_threshold)
        *region = begin_setup(schedule, hierarchy);
    return *region && !(*region)->has_failed ? *region : NULL;
}

void shm_region_hasten(const struct schedule *schedule, struct hierarchy *hierarchy)
{
    /* A persistent collective counts its own starts. */
    if (schedule->form.kind == FORM_PERSISTENT)
        return;
    hierarchy->eligible_calls[schedule_is_blocking(schedule)] = cvars.shm_region_threshold;
    hierarchy->needs_region |= schedule_is_blocking(schedule);
}

void shm_region_destroy(struct shm_region *region)
{
    if (!region)
        return;
    if (region->is_ready)
        shm_mapping_retire(region->mapping);
    else
        shm_mapping_drop(region->mapping, false);
    table_free(&region->sleepers, NULL);
    free(region);
}
