#include "mpi/coll/node/shm_region.h"

#include "mpi/wireup/peers.h"

static uint64_t finished_by(const struct shm_region *region, int member)
{
    return atomic_load_explicit(&region->head->members[member].finished, memory_order_acquire);
}

static void ask_all(struct shm_region *region)
{
    uint64_t least = region->round - 1;
    for (int member = 0; member < region->size && least > region->all_finished; member++) {
        uint64_t finished = member == region->rank ? least : finished_by(region, member);
        if (finished < least) {
            least = finished;
            region->blocker = member;
        }
    }
    if (least > region->all_finished)
        region->all_finished = least;
}

/* Reads how far READER is. It becomes the blocker, or the slowest of ALL_MEMBERS does. */
static void ask(struct shm_region *region, int reader)
{
    if (reader == ALL_MEMBERS) {
        ask_all(region);
        return;
    }
    region->one_finished = (struct last_use){finished_by(region, reader), reader};
    region->blocker = reader;
}

static bool is_known_to_be_over(const struct shm_region *region, struct last_use use)
{
    return use.round <= region->all_finished ||
           (use.reader == region->one_finished.reader && use.round <= region->one_finished.round);
}

bool shm_region_flag_is_free(struct shm_region *region)
{
    /* Two members come to a row at most once in this many rounds, but may then stay. */
    struct last_use use = {region->round - SHM_REGION_FLAGS, ALL_MEMBERS};
    if (region->size > 2)
        use = region->flag_uses[region->row];
    if (!is_known_to_be_over(region, use))
        ask(region, use.reader);
    return is_known_to_be_over(region, use);
}

/* Both of two members may post in one round. So one takes the even cells and one the odd, and they
 * change sides whenever a cell is posted. */
static bool has_sides(const struct shm_region *region, enum cell_kind kind)
{
    return region->size == 2 && kind == CELLS_REDUCE;
}

/* MAY_ASK: it is worth reading how far the readers are. */
static int find_free(struct shm_region *region, enum cell_kind kind, bool may_ask)
{
    const struct cells *cells = &region->cells[kind];
    int step = has_sides(region, kind) ? 2 : 1;
    bool has_asked_all = false;
    for (int turn = 0; turn < cells->count; turn += step) {
        int cell = cells->preferred + turn;
        cell -= cell < cells->count ? 0 : cells->count;
        struct last_use use = cells->last_uses[cell];
        if (may_ask && !(use.reader == ALL_MEMBERS && has_asked_all)) {
            ask(region, use.reader);
            has_asked_all |= use.reader == ALL_MEMBERS;
        }
        if (is_known_to_be_over(region, use))
            return cell;
    }
    return -1;
}

int shm_region_claim_cell(struct shm_region *region, enum cell_kind kind, int reader)
{
    struct cells *cells = &region->cells[kind];
    int cell = find_free(region, kind, false);
    if (cell < 0 && (cell = find_free(region, kind, true)) < 0)
        return -1;
    cells->last_uses[cell] = (struct last_use){region->round, reader};
    region->posts |= POSTED_CELL;
    /* A root that goes on broadcasting takes the cells that were read longest ago. */
    if (kind == CELLS_BCAST)
        cells->preferred = cell + 1 < cells->count ? cell + 1 : 0;
    else if (has_sides(region, kind))
        cells->preferred = !(cell % 2);
    return cell;
}

void shm_region_note_cell(struct shm_region *region, enum cell_kind kind, int cell)
{
    struct cells *cells = &region->cells[kind];
    region->posts |= POSTED_CELL;
    bool has_other_readers = region->size > 2;
    cells->last_uses[cell] = (struct last_use){has_other_readers ? region->round : 0, ALL_MEMBERS};
    cells->preferred = has_sides(region, kind) ? cell % 2 : 0;
}

void shm_region_ask_for_ring(const struct shm_region *region)
{
    struct shm_region_head *head = region->head;
    head->members[region->rank].awaits = region->blocker;
    if (region->blocker == ALL_MEMBERS)
        head->is_round_awaited = true;
    else
        head->members[region->blocker].is_awaited = true;
}

static void ring_those_who_await(const struct shm_region *region, int blocker)
{
    const struct comm *comm = region->team->comm;
    for (int member = 0; member < region->size; member++) {
        if (region->head->members[member].awaits != blocker)
            continue;
        int rank = team_comm_rank(region->team, member);
        int local_rank = peer_local_rank(group_peer(comm->group, rank));
        doorbell_ring(&node->ranks[local_rank].mailboxes[comm_peer_vci(comm, rank)]);
    }
}

void shm_region_ring_for_us(const struct shm_region *region)
{
    region->head->members[region->rank].is_awaited = false;
    ring_those_who_await(region, region->rank);
}

void shm_region_ring_if_all_posted(const struct shm_region *region)
{
    /* Of two that post at once, one must see the other's flag. So ours is stored again, in the one
     * order that all see. */
    shm_region_flag(region, region->rank)->round = region->round;
    for (int member = 0; member < region->size; member++)
        if (shm_region_flag(region, member)->round != region->round)
            return;
    if (atomic_exchange(&region->head->is_round_awaited, false))
        ring_those_who_await(region, ALL_MEMBERS);
}
