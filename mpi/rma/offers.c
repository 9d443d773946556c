#include "mpi/rma/offers.h"

#include "base/memory.h"
#include "mpi/p2p/vci.h"
#include "mpi/util/timing.h"

#include <sys/param.h>

enum {
    /* A copy is slow if it goes to lines that the other core has just used. So offers that do not
     * fit in place take turns in a ring, which holds this many of their size if it can. */
    RING_SIZE = 2 << 20,
    RING_OFFERS = 64,
    SPINS_BEFORE_CLOCK = 32,
};

enum offer_state {
    OFFER_NONE,
    OFFER_OPEN,
    OFFER_CLAIMED,
    OFFER_DONE,
};

/* The smallest operations and their answers share a cache line with the state. */
struct offer {
    _Alignas(CACHE_LINE) _Atomic uint8_t state;
    uint8_t error;
    uint16_t ring_line; /* from 1; 0 if the records are in place */
    uint32_t size;
    uint32_t window; /* the target's handle */
    int32_t origin;
    char in_place[2 * CACHE_LINE - 16];
};

struct offer_board {
    _Alignas(CACHE_LINE) atomic_bool is_unattended;
    _Alignas(CACHE_LINE) atomic_bool is_held; /* the holder has the next two */
    unsigned next;
    size_t ring_position;
    struct offer offers[OFFERS_MAX];
    _Alignas(CACHE_LINE) char ring[RING_SIZE];
};

/* Under the lock of the default VCI. A board lasts as long as the process. */
static struct {
    struct task task;
    struct offer_board *board;
    uint64_t offset;
    unsigned next;
    int window_count;
} own;

static struct offer_board **boards_by_local_rank;

static char *records_of(struct offer_board *board, struct offer *offer)
{
    return offer->ring_line ? board->ring + (size_t)(offer->ring_line - 1) * CACHE_LINE
                            : offer->in_place;
}

static bool claim(struct offer *offer, enum offer_state state)
{
    uint8_t open = OFFER_OPEN;
    return atomic_load_explicit(&offer->state, memory_order_relaxed) == OFFER_OPEN &&
           atomic_compare_exchange_strong(&offer->state, &open, state);
}

static bool serve(struct task *task UNUSED)
{
    struct offer_board *board = own.board;
    bool was_missed = atomic_load_explicit(&board->is_unattended, memory_order_relaxed);
    if (UNLIKELY(was_missed))
        atomic_store_explicit(&board->is_unattended, false, memory_order_relaxed);
    int served = 0;
    for (; served < OFFERS_MAX; served++, own.next++) {
        struct offer *offer = &board->offers[own.next % OFFERS_MAX];
        if (!claim(offer, OFFER_CLAIMED))
            break;
        char *records = records_of(board, offer);
        struct win *win = object_find(OBJECT_WIN, offer->window);
        struct bytes bytes = {records, offer->size};
        offer->error = batch_apply(win, offer->origin, bytes, records + bytes.len).error;
        atomic_store_explicit(&offer->state, OFFER_DONE, memory_order_release);
    }
    return was_missed || served > 0;
}

static void make_own_board(void)
{
    struct error ignored;
    own.task.advance = serve;
    if (!own.offset)
        own.offset = shm_segment_allocate(sizeof *own.board, &ignored);
    if (own.offset)
        own.board = shm_segment_map(own.offset, sizeof *own.board, &ignored);
}

/* Without memory for a board, origins use the kernel alone. */
void offers_accept(struct win *win)
{
    vci_lock(vci_default);
    if (own.window_count++ == 0) {
        if (!own.board)
            make_own_board();
        if (own.board)
            vci_add_task(vci_default, &own.task);
    }
    struct target_lock *locks = window_own_target(win)->locks;
    locks->window_handle = win->object.handle;
    locks->board_offset = own.board ? own.offset : 0;
    vci_unlock(vci_default);
}

void offers_refuse(void)
{
    vci_lock(vci_default);
    if (--own.window_count == 0 && own.board)
        vci_remove_task(vci_default, &own.task);
    vci_unlock(vci_default);
}

static struct offer_board *board_of(const struct target *target)
{
    if (!boards_by_local_rank)
        boards_by_local_rank = memory_zeroed(job.local_size, sizeof(struct offer_board *));
    struct offer_board **board = &boards_by_local_rank[target->local_rank];
    struct error ignored;
    if (!*board && target->locks->board_offset)
        *board = shm_segment_map(target->locks->board_offset, sizeof **board, &ignored);
    return *board;
}

struct patient_wait {
    unsigned rounds;
    int64_t deadline;
};

/* The other side may be waiting for us in the same way. */
static void serve_own_board(void)
{
    if (own.board)
        serve(&own.task);
}

/* Returns false once the patience is used up. */
static bool spin(const struct offer_series *series, struct patient_wait *wait)
{
    serve_own_board();
    cpu_relax();
    if (++wait->rounds < SPINS_BEFORE_CLOCK)
        return true;
    int64_t now = timing_now();
    if (wait->deadline == 0)
        wait->deadline = now + series->patience;
    return now < wait->deadline;
}

bool offers_begin(struct offer_series *series, const struct win *win, const struct target *target,
                  int64_t patience)
{
    struct offer_board *board = board_of(target);
    if (!board)
        return false;
    *series = (struct offer_series){board, win, target, .patience = patience};
    struct patient_wait wait = {0};
    while (!atomic_load_explicit(&board->is_unattended, memory_order_relaxed)) {
        if (!atomic_load_explicit(&board->is_held, memory_order_relaxed) &&
            !atomic_exchange_explicit(&board->is_held, true, memory_order_acquire)) {
            series->oldest = board->next;
            return true;
        }
        if (!spin(series, &wait))
            return false;
    }
    /* Otherwise two ranks that work on each other would each stay away for good. */
    serve_own_board();
    return false;
}

static struct offer *offer_at(const struct offer_series *series, unsigned index)
{
    return &series->board->offers[(series->oldest + index) % OFFERS_MAX];
}

char *offers_reserve(struct offer_series *series, size_t size)
{
    struct offer_board *board = series->board;
    struct offer *offer = offer_at(series, series->count);
    if (size <= sizeof offer->in_place) {
        offer->ring_line = 0;
        return offer->in_place;
    }
    size = roundup(size, CACHE_LINE);
    size_t start = board->ring_position;
    if (start + size > MIN(RING_OFFERS * size, RING_SIZE))
        start = 0;
    board->ring_position = start + size;
    offer->ring_line = start / CACHE_LINE + 1;
    return board->ring + start;
}

void offers_publish(struct offer_series *series, size_t records_size)
{
    struct offer *offer = offer_at(series, series->count++);
    offer->size = records_size;
    offer->window = series->target->locks->window_handle;
    offer->origin = series->win->rank;
    atomic_store_explicit(&offer->state, OFFER_OPEN, memory_order_release);
}

/* The target takes offers in order, so it cannot get past the oldest, which we have taken back. If
 * it sleeps inside MPI, the doorbell brings it back for later offers. */
static void withdraw_all(struct offer_series *series)
{
    for (; series->count > 0; series->count--)
        atomic_store_explicit(&offer_at(series, series->count - 1)->state, OFFER_NONE,
                              memory_order_relaxed);
    atomic_store_explicit(&series->board->is_unattended, true, memory_order_relaxed);
    doorbell_ring(&node->ranks[series->target->local_rank].mailboxes[VCI_DEFAULT]);
}

const char *offers_await(struct offer_series *series, int *error)
{
    struct offer *offer = offer_at(series, 0);
    struct patient_wait wait = {0};
    for (unsigned late = 1;
         atomic_load_explicit(&offer->state, memory_order_acquire) != OFFER_DONE;) {
        if (spin(series, &wait))
            continue;
        if (claim(offer, OFFER_NONE) || !wait_for_local_rank(series->target->local_rank, late++)) {
            withdraw_all(series);
            return NULL;
        }
    }
    series->oldest++;
    series->count--;
    *error = offer->error;
    return records_of(series->board, offer) + offer->size;
}

void offers_end(struct offer_series *series)
{
    series->board->next = series->oldest;
    atomic_store_explicit(&series->board->is_held, false, memory_order_release);
}
