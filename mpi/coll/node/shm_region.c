#include "mpi/coll/node/shm_region.h"

void shm_region_update_finished(struct shm_region *region)
{
    uint64_t least = region->round - 1;
    for (int member = 0; member < region->size && least > region->all_finished; member++) {
        uint64_t finished =
            atomic_load_explicit(&region->head->rank_flags[member].finished, memory_order_acquire);
        least = finished < least ? finished : least;
    }
    if (least > region->all_finished)
        region->all_finished = least;
}

/* Taking the first keeps the memory in use, and so the caches, small. */
static int first_free(const struct shm_region *region, const struct cells *cells)
{
    for (int cell = 0; cell < cells->count; cell++)
        if (cells->last_rounds[cell] <= region->all_finished)
            return cell;
    return -1;
}

int shm_region_claim_cell(struct shm_region *region, enum cell_kind kind)
{
    struct cells *cells = &region->cells[kind];
    int cell = first_free(region, cells);
    if (cell < 0) {
        shm_region_update_finished(region);
        cell = first_free(region, cells);
    }
    if (cell >= 0)
        cells->last_rounds[cell] = region->round;
    return cell;
}

struct flag_reservation shm_region_reserve_same_cell(struct shm_region *region, enum cell_kind kind)
{
    if (!shm_region_reserve(region, kind, 0).data)
        return (struct flag_reservation){0};
    const struct rank_flags *own = &region->head->rank_flags[region->rank];
    int cell = (uint8_t)own->flags[(region->round - 1) % SHM_REGION_FLAGS].label;
    region->cells[kind].last_rounds[cell] = region->round;
    return (struct flag_reservation){shm_region_cell(region, kind, region->rank, cell), cell};
}
