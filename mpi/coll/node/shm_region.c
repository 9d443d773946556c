#include "mpi/coll/node/shm_region.h"

void shm_region_catch_up(struct shm_region *region)
{
    uint64_t least = region->round - 1;
    for (int place = 0; place < region->size && least > region->all_finished; place++) {
        uint64_t finished =
            atomic_load_explicit(&region->head->rank_flags[place].finished, memory_order_acquire);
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
        shm_region_catch_up(region);
        cell = first_free(region, cells);
    }
    if (cell >= 0)
        cells->last_rounds[cell] = region->round;
    return cell;
}

struct flag_draft shm_region_draft_again(struct shm_region *region, enum cell_kind kind)
{
    if (!shm_region_draft(region, kind, 0).data)
        return (struct flag_draft){0};
    const struct rank_flags *own = &region->head->rank_flags[region->place];
    int cell = (uint8_t)own->flags[(region->round - 1) % SHM_REGION_FLAGS].label;
    region->cells[kind].last_rounds[cell] = region->round;
    return (struct flag_draft){shm_region_cell(region, kind, region->place, cell), cell};
}
