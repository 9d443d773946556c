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
    IN_PLACE_SIZE = 2 * CACHE_LINE - 24,
    SPINS_BEFORE_CLOCK = 32,
};

/* A cache line moves between the cores each time that one writes after the other has read. So the
 * origin alone writes an offer, and the target alone its reply. The smallest operations and their
 * answers share a line with the number, which is one more than the index and is written last. */
struct offer {
    _Alignas(CACHE_LINE) _Atomic uint32_t number;
    uint32_t ring_line; /* from 1; 0 if the records and the answer are in place */
    uint32_t size;
    uint32_t window; /* the target's handle */
    int32_t origin;
    _Alignas(batch_word) char in_place[IN_PLACE_SIZE];
};

struct offer_reply {
    _Alignas(CACHE_LINE) _Atomic uint32_t number;
    int32_t error;
    char in_place[IN_PLACE_SIZE];
};

struct offer_board {
    _Alignas(CACHE_LINE) atomic_bool is_unattended;
    _Alignas(CACHE_LINE) _Atomic uint32_t unclaimed; /* the index of the first such offer */
    _Alignas(CACHE_LINE) atomic_bool is_held;        /* the holder has the next two */
    uint32_t next;
    size_t ring_position;
    struct offer offers[OFFERS_MAX];
    struct offer_reply replies[OFFERS_MAX];
    _Alignas(CACHE_LINE) char ring[RING_SIZE];
};

/* Under the lock of the default VCI. A board lasts as long as the process. */
static struct {
    struct task task;
    struct offer_board *board;
    uint64_t offset;
    int window_count;
} own;

static struct offer_board **boards_by_local_rank;

static char *records_of(struct offer_board *board, struct offer *offer)
{
    return offer->ring_line ? board->ring + (size_t)(offer->ring_line - 1) * CACHE_LINE
                            : offer->in_place;
}

static char *answer_of(struct offer_board *board, uint32_t index)
{
    struct offer *offer = &board->offers[index % OFFERS_MAX];
    return offer->ring_line ? records_of(board, offer) + offer->size
                            : board->replies[index % OFFERS_MAX].in_place;
}

/* Takes COUNT offers from INDEX on, unless the other side has taken the first. */
static bool claim(struct offer_board *board, uint32_t index, uint32_t count)
{
    return atomic_load_explicit(&board->unclaimed, memory_order_relaxed) == index &&
           atomic_compare_exchange_strong(&board->unclaimed, &index, index + count);
}

static bool serve_one(struct offer_board *board)
{
    uint32_t index = atomic_load_explicit(&board->unclaimed, memory_order_relaxed);
    struct offer *offer = &board->offers[index % OFFERS_MAX];
    if (atomic_load_explicit(&offer->number, memory_order_acquire) != index + 1 ||
        !claim(board, index, 1))
        return false;
    struct win *win = object_find(OBJECT_WIN, offer->window);
    struct bytes records = {records_of(board, offer), offer->size};
    struct offer_reply *reply = &board->replies[index % OFFERS_MAX];
    reply->error = batch_apply(win, offer->origin, records, answer_of(board, index)).error;
    atomic_store_explicit(&reply->number, index + 1, memory_order_release);
    return true;
}

static bool serve(struct task *task UNUSED)
{
    struct offer_board *board = own.board;
    bool was_missed = atomic_load_explicit(&board->is_unattended, memory_order_relaxed);
    if (UNLIKELY(was_missed))
        atomic_store_explicit(&board->is_unattended, false, memory_order_relaxed);
    int served = 0;
    while (served < OFFERS_MAX && serve_one(board))
        served++;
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

static struct offer *next_offer(const struct offer_series *series)
{
    return &series->board->offers[(series->oldest + series->count) % OFFERS_MAX];
}

char *offers_reserve(struct offer_series *series, size_t size)
{
    struct offer_board *board = series->board;
    if (size <= IN_PLACE_SIZE) {
        series->ring_line = 0;
        return next_offer(series)->in_place;
    }
    size = roundup(size, CACHE_LINE);
    size_t start = board->ring_position;
    if (start + size > MIN(RING_OFFERS * size, RING_SIZE))
        start = 0;
    board->ring_position = start + size;
    series->ring_line = start / CACHE_LINE + 1;
    return board->ring + start;
}

void offers_publish(struct offer_series *series, size_t records_size)
{
    struct offer *offer = next_offer(series);
    offer->ring_line = series->ring_line;
    offer->size = records_size;
    offer->window = series->target->locks->window_handle;
    offer->origin = series->win->rank;
    series->count++;
    atomic_store_explicit(&offer->number, series->oldest + series->count, memory_order_release);
}

/* If the target sleeps inside MPI, the doorbell brings it back for later offers. */
static void give_up(struct offer_series *series)
{
    series->oldest += series->count;
    series->count = 0;
    atomic_store_explicit(&series->board->is_unattended, true, memory_order_relaxed);
    doorbell_ring(&node->ranks[series->target->local_rank].mailboxes[VCI_DEFAULT]);
}

const char *offers_await(struct offer_series *series, int *error)
{
    struct offer_board *board = series->board;
    uint32_t index = series->oldest;
    const struct offer_reply *reply = &board->replies[index % OFFERS_MAX];
    struct patient_wait wait = {0};
    unsigned late = 1;
    while (atomic_load_explicit(&reply->number, memory_order_acquire) != index + 1) {
        if (spin(series, &wait))
            continue;
        if (claim(board, index, series->count) ||
            !wait_for_local_rank(series->target->local_rank, late++)) {
            give_up(series);
            return NULL;
        }
    }
    series->oldest++;
    series->count--;
    *error = reply->error;
    return answer_of(board, index);
}

void offers_end(struct offer_series *series)
{
    series->board->next = series->oldest;
    atomic_store_explicit(&series->board->is_held, false, memory_order_release);
}
