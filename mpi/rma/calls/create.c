/* Creating and freeing windows. The members on each node first set up their shared memory among
 * themselves, so that one collective between nodes does. Whatever fails at one rank fails at all.
 */
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/comm/comm_create.h"
#include "mpi/datatype/device_payload.h"
#include "mpi/object/errhandler.h"
#include "mpi/object/errors.h"
#include "mpi/object/info.h"
#include "mpi/p2p/simulation.h"
#include "mpi/p2p/vci.h"
#include "mpi/rma/offers.h"
#include "mpi/rma/origin.h"
#include "mpi/rma/regions.h"
#include "mpi/rma/segment.h"
#include "mpi/rma/service.h"
#include "mpi/rma/target_queue.h"
#include "mpi/rma/window_rdma.h"
#include "mpi/transport/shm/alloc_mem.h"
#include "mpi/transport/shm/process_vm.h"
#include "mpi/util/timing.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* For comm_derive. */
enum {
    SALT_SERVICES,
    SALT_NODE,
};

/* What the members on a node tell each other once they know each other's sizes. */
struct window_report {
    int64_t error;
    uint64_t segment_offset; /* these two from the first of them */
    int64_t segment_is_reused;
    int64_t can_copy; /* it can copy to and from its node's ranks, if it has to */
};

static void destroy(struct object *object)
{
    struct win *win = (struct win *)object;
    for (int rank = 0; rank < win->size; rank++) {
        regions_destroy(win->targets[rank].regions);
        type_cache_destroy(win->targets[rank].sent_types);
        type_cache_destroy(win->targets[rank].received_types);
    }
    target_queues_destroy(win);
    window_destroy_partners(win);
    free(win->fence_buffer);
    object_release(win->object.errhandler);
    object_release(win->to_services);
    object_release(win->comm);
    object_release(win->hints);
    free(win->targets);
    free(win->node_ranks);
    free(win->name);
    free(win);
}

static void tear_down(struct win *win)
{
    simulation_count_windows(-1);
    window_rdma_close(win);
    service_stop(win->service);
    if (win->accepts_offers)
        offers_refuse();
    segment_drop(win);
    object_release(win);
}

static struct win *create_empty(int flavor, struct info *info, struct comm *comm)
{
    struct win *win = memory_zeroed(1, sizeof *win);
    object_init(&win->object, OBJECT_WIN, destroy);
    win->object.errhandler = OBJECT_FIND(OBJECT_ERRHANDLER, MPI_ERRORS_ARE_FATAL);
    win->size = comm->size;
    win->rank = comm->rank;
    win->flavor = flavor;
    win->model = MPI_WIN_UNIFIED;
    win->comm = comm_create(comm, comm->group, NULL, comm_next_context(comm));
    win->targets = memory_zeroed(win->size, sizeof *win->targets);
    /* Loads and stores take no simulated time, so only a shared window gets them. */
    bool maps_node = !timing_is_simulated || flavor == MPI_WIN_FLAVOR_SHARED;
    simulation_count_windows(1);
    for (int rank = 0; rank < win->size; rank++) {
        int local_rank = peer_local_rank(group_peer(comm->group, rank));
        win->targets[rank].local_rank = maps_node || rank == win->rank ? local_rank : -1;
        win->targets[rank].reach = REACH_MESSAGE;
        if (win->targets[rank].local_rank < 0)
            continue;
        win->node_ranks = memory_grow(win->node_ranks, win->node_size, sizeof *win->node_ranks);
        win->node_ranks[win->node_size++] = rank;
    }
    window_init_hints(win, info);
    return win;
}

static bool has_private_memory(const struct win *win)
{
    return win->flavor == MPI_WIN_FLAVOR_CREATE || win->flavor == MPI_WIN_FLAVOR_DYNAMIC;
}

static int check_own(const struct win *win, struct info *info, struct window_member *own)
{
    if (own->size < 0)
        return fail(MPI_ERR_SIZE, "size is %ld", (long)own->size);
    if (own->size > PAYLOAD_MAX)
        return fail(has_private_memory(win) ? MPI_ERR_SIZE : MPI_ERR_NO_MEM,
                    "size is %ld, which is more than any memory", (long)own->size);
    if (own->disp_unit <= 0)
        return fail(MPI_ERR_DISP, "disp_unit is %ld", (long)own->disp_unit);
    if (win->flavor == MPI_WIN_FLAVOR_CREATE && own->size > 0 && !own->address)
        return fail(MPI_ERR_BASE, "base is NULL");
    if (win->flavor == MPI_WIN_FLAVOR_SHARED && win->node_size < win->size)
        return fail(MPI_ERR_RMA_SHARED, "comm has processes that share no memory");
    if (has_private_memory(win))
        return MPI_SUCCESS;
    /* Memory on lines or pages of its own is faster, and can lie near its owner. */
    size_t least = own->size >= getpagesize() ? (size_t)getpagesize() : CACHE_LINE;
    size_t alignment;
    int code = allocation_alignment(info, &alignment);
    own->alignment = alignment > least ? alignment : least;
    own->is_noncontig = window_hint_is_true(win, "alloc_shared_noncontig");
    return code;
}

/* Gathers SIZE bytes from each member of COMM into ALL. They begin with an error, as an int64_t.
 * *FAILED is the first member that has one, or -1. */
static int gather_errors(struct comm *comm, const void *own, void *all, size_t size, int *failed)
{
    struct datatype *byte = datatype_named(MPI_BYTE);
    int code =
        mpi_allgather(own, (MPI_Count)size, byte, all, (MPI_Count)size, byte, comm, BLOCKING);
    *failed = -1;
    for (int rank = 0; rank < comm->size && !code && *failed < 0; rank++)
        if (*(const int64_t *)((const char *)all + rank * size))
            *failed = rank;
    return code;
}

/* The kernel cannot reach GPU memory. */
static bool can_copy_on_node(const struct win *win)
{
    if (window_own_target(win)->may_be_on_device && device_has_driver())
        return false;
    for (int i = 0; i < win->node_size && has_private_memory(win); i++)
        if (!process_vm_is_possible(win->targets[win->node_ranks[i]].local_rank))
            return false;
    return true;
}

static void take_member(struct target *target, const struct window_member *member)
{
    target->base = address_add(NULL, (MPI_Aint)member->address);
    target->size = member->size;
    target->disp_unit = member->disp_unit;
    target->is_registered = member->is_registered;
    target->rdma_address = member->rdma_address;
}

static void take_node_members(struct win *win, const struct window_member *members)
{
    bool all_noncontig = true;
    for (int i = 0; i < win->node_size; i++) {
        take_member(&win->targets[win->node_ranks[i]], &members[i]);
        all_noncontig &= members[i].is_noncontig != 0;
    }
    win->is_contiguous = win->flavor == MPI_WIN_FLAVOR_SHARED && !all_noncontig;
    MPI_Aint disp_unit = window_own_target(win)->disp_unit;
    win->narrow_disp_unit = disp_unit > INT_MAX ? MPI_UNDEFINED : (int)disp_unit;
}

/* How the other ranks of its node reach a member. Of an empty window they need to reach nothing. */
static enum reach reach_on_node(const struct win *win, const struct window_member *member,
                                bool can_copy)
{
    bool is_empty = member->size == 0 && win->flavor != MPI_WIN_FLAVOR_DYNAMIC;
    if (!has_private_memory(win) || member->file_offset || is_empty)
        return REACH_MAPPED;
    return can_copy ? REACH_KERNEL : REACH_MESSAGE;
}

/* Returns whether messages are needed, on which all members agree. */
static bool choose_reaches(struct win *win, const struct window_member *members,
                           const struct window_report *reports)
{
    bool all_can_copy = true;
    for (int i = 0; i < win->node_size; i++)
        all_can_copy &= reports[i].can_copy != 0;
    bool needs_messages = win->has_batches = win->node_size < win->size;
    for (int i = 0; i < win->node_size; i++) {
        struct target *target = &win->targets[win->node_ranks[i]];
        enum reach reach = reach_on_node(win, &members[i], all_can_copy);
        if (win->node_size > 1) {
            needs_messages |= reach == REACH_MESSAGE;
            win->has_batches |= reach != REACH_MAPPED;
            win->has_offers |= reach == REACH_KERNEL;
            win->accepts_offers |= reach == REACH_KERNEL && target == window_own_target(win);
        }
        target->reach = target == window_own_target(win) ? REACH_MAPPED : reach;
        if (target->reach == REACH_MAPPED)
            target->mapped_size = (size_t)target->size;
    }
    return needs_messages;
}

/* The two communicators have one context, and each talks to the other's VCI. */
static int connect_services(struct win *win)
{
    uint8_t *vcis = memset(memory_zeroed(win->size, 1), VCI_SERVICE, win->size);
    win->to_services = comm_derive(win->comm, win->comm->group, SALT_SERVICES);
    comm_set_vcis(win->to_services, vci_default, vcis);
    return service_start(win, comm_derive(win->comm, win->comm->group, SALT_SERVICES));
}

static int open_to_origins(struct win *win, const struct window_member *members,
                           const struct window_report *reports)
{
    win->segment.offset = reports[0].segment_offset;
    win->segment.is_reused = reports[0].segment_is_reused;
    int code = segment_map(win, members);
    if (code)
        return code;
    bool needs_messages = choose_reaches(win, members, reports);
    if (win->accepts_offers)
        offers_accept(win);
    return needs_messages ? connect_services(win) : MPI_SUCCESS;
}

/* COMM has the members on our node. Returns only an error of our own: all hear of another's later.
 */
static int set_up_node(struct win *win, struct comm *comm, const struct window_member *own,
                       struct window_member *members)
{
    int failed;
    int code = gather_errors(comm, own, members, sizeof *own, &failed);
    if (code || failed >= 0)
        return code ? code : (int)own->error;
    take_node_members(win, members);
    struct window_report *reports = memory_zeroed(comm->size, sizeof *reports);
    struct window_report report = {.error = segment_plan(win, members),
                                   .can_copy = can_copy_on_node(win)};
    report.segment_offset = win->segment.offset;
    report.segment_is_reused = win->segment.is_reused;
    code = gather_errors(comm, &report, reports, sizeof report, &failed);
    if (!code)
        code = failed >= 0 ? (int)report.error : open_to_origins(win, members, reports);
    free(reports);
    return code;
}

static struct comm *make_node_comm(const struct win *win, struct comm *whole)
{
    if (win->node_size == win->size)
        return object_retain(whole);
    int *peers = memory_zeroed(win->node_size, sizeof *peers);
    for (int i = 0; i < win->node_size; i++)
        peers[i] = group_peer(whole->group, win->node_ranks[i]);
    struct group *group = group_create_from(whole->group, peers, win->node_size);
    struct comm *comm = comm_derive(win->comm, group, SALT_NODE);
    object_release(group);
    free(peers);
    return comm;
}

static int set_up(struct win *win, struct comm *comm, struct window_member own)
{
    struct window_member *members = memory_zeroed(win->size, sizeof *members);
    struct comm *node_comm = make_node_comm(win, comm);
    own.error = set_up_node(win, node_comm, &own, members);
    object_release(node_comm);
    window_rdma_open(win, &own);
    int failed;
    int code = gather_errors(comm, &own, members, sizeof own, &failed);
    if (!code)
        code = (int)own.error;
    if (!code && failed >= 0)
        code = fail((int)members[failed].error, "rank %d could not make its part of the window",
                    failed);
    for (int rank = 0; rank < win->size && !code; rank++)
        if (win->targets[rank].local_rank < 0)
            take_member(&win->targets[rank], &members[rank]);
    free(members);
    return code;
}

static int create(int flavor, struct window_member own, struct info *info, struct comm *comm,
                  struct win **result)
{
    int code = comm_check_intra(comm, "comm");
    if (code)
        return code;
    comm = comm_internal(comm, PURPOSE_WINDOW);
    struct win *win = create_empty(flavor, info, comm);
    own.error = check_own(win, info, &own);
    struct payload part = payload_bytes(address_add(NULL, (MPI_Aint)own.address), own.size);
    window_own_target(win)->may_be_on_device =
        flavor == MPI_WIN_FLAVOR_DYNAMIC || payload_locate(part).type;
    code = set_up(win, comm, own);
    if (code)
        tear_down(win);
    else
        *result = win;
    return code;
}

int mpi_win_create(void *base, MPI_Aint size, MPI_Aint disp_unit, struct info *info,
                   struct comm *comm, struct win **win)
{
    struct window_member own = {.address = (uintptr_t)base, .size = size, .disp_unit = disp_unit};
    own.file_offset = size > 0 ? own_memory_find(base, (size_t)size) : 0;
    return create(MPI_WIN_FLAVOR_CREATE, own, info, comm, win);
}

int mpi_win_create_dynamic(struct info *info, struct comm *comm, struct win **win)
{
    return create(MPI_WIN_FLAVOR_DYNAMIC, (struct window_member){.disp_unit = 1}, info, comm, win);
}

static int allocate(int flavor, MPI_Aint size, MPI_Aint disp_unit, struct info *info,
                    struct comm *comm, void *baseptr, struct win **win)
{
    int code = create(flavor, (struct window_member){.size = size, .disp_unit = disp_unit}, info,
                      comm, win);
    if (!code)
        *(void **)baseptr = window_own_target(*win)->base;
    return code;
}

int mpi_win_allocate(MPI_Aint size, MPI_Aint disp_unit, struct info *info, struct comm *comm,
                     void *baseptr, struct win **win)
{
    return allocate(MPI_WIN_FLAVOR_ALLOCATE, size, disp_unit, info, comm, baseptr, win);
}

int mpi_win_allocate_shared(MPI_Aint size, MPI_Aint disp_unit, struct info *info, struct comm *comm,
                            void *baseptr, struct win **win)
{
    return allocate(MPI_WIN_FLAVOR_SHARED, size, disp_unit, info, comm, baseptr, win);
}

/* This may take the place of the fence that would end an epoch, but not of the other calls that
 * do. */
int mpi_win_free(struct win **win)
{
    struct win *freed = *win;
    int code = window_check_only_fence(freed);
    if (code || (code = origin_finish(freed)) ||
        (code = attributes_delete_all(&freed->object, &freed->attributes)) ||
        (code = mpi_barrier(comm_internal(freed->comm, PURPOSE_END), BLOCKING)))
        return code;
    tear_down(freed);
    *win = NULL;
    return MPI_SUCCESS;
}
