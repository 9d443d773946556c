/* MPI_Alltoall and its variants: by pairwise exchange, or for short blocks by Bruck's algorithm. */
#include "mpi/api/calls.h"
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/plans.h"
#include "mpi/util/cvars.h"

enum {
    BRUCK_RANKS_MIN = 12,
    /* In place, blocks are copied before they leave: this much at once, but at least one. */
    STAGING_SIZE = 1 << 20,
};

struct pairing {
    struct team team;
    int rounds;
    int window; /* rounds between two waits */
    size_t largest;
    char *staging; /* NULL unless in place */
};

/* In round k, ranks whose sum is k are partners. As both are in the same round, ranks with
 * different windows cannot block each other. Returns -1 if we have no partner in that round. */
static int partner_in(const struct pairing *pairing, int round)
{
    int partner = round - pairing->team.comm->rank;
    partner += partner < 0 ? pairing->rounds : 0;
    return partner < pairing->team.size && partner != pairing->team.rank ? partner : -1;
}

static void prepare_staging(struct schedule *schedule, struct pairing *pairing,
                            const struct peer_blocks *blocks)
{
    for (int member = 0; member < pairing->team.size; member++) {
        size_t size = member == pairing->team.rank ? 0 : blocks_at(blocks, member).size;
        pairing->largest = size > pairing->largest ? size : pairing->largest;
    }
    while (pairing->window > 1 && pairing->window * pairing->largest > STAGING_SIZE)
        pairing->window /= 2;
    pairing->staging = schedule_allocate(schedule, pairing->window * pairing->largest);
}

/* Both sides know of an empty block, and neither takes a step for it. */
static void exchange_round(struct schedule *schedule, const struct pairing *pairing, int round,
                           const struct peer_blocks *out, const struct peer_blocks *in)
{
    int partner = partner_in(pairing, round);
    if (partner < 0)
        return;
    struct payload outgoing = blocks_at(out, partner);
    struct payload incoming = blocks_at(in, partner);
    if (pairing->staging) {
        outgoing.base = pairing->staging + round % pairing->window * pairing->largest;
        outgoing.type = NULL;
        schedule_copy(schedule, outgoing, incoming);
    }
    /* A receive may find its message there and copy it at once, which must not hold up ours. */
    if (outgoing.size > 0)
        schedule_send(schedule, &pairing->team, partner, outgoing);
    if (incoming.size > 0)
        schedule_receive(schedule, &pairing->team, partner, incoming);
}

static void pairwise(struct schedule *schedule, struct comm *comm, const struct peer_blocks *out,
                     const struct peer_blocks *in)
{
    struct pairing pairing = {.team = team_of(comm)};
    pairing.rounds = comm->size > pairing.team.size ? comm->size : pairing.team.size;
    pairing.window = pairing.rounds < SCHEDULE_WINDOW ? pairing.rounds : SCHEDULE_WINDOW;
    if (out == in)
        prepare_staging(schedule, &pairing, in);
    for (int round = 0; round < pairing.rounds; round++) {
        if (round > 0 && round % pairing.window == 0)
            schedule_wait(schedule);
        exchange_round(schedule, &pairing, round, out, in);
    }
    if (!comm_is_inter(comm))
        schedule_copy(schedule, blocks_at(in, comm->rank), blocks_at(out, comm->rank));
}

/* Bruck's algorithm. A block's index is how far it has to go, and it covers one bit a step. */
struct bruck {
    int count;
    int rank;
    size_t block_size;
    char *blocks;
    char *outgoing; /* this has room for all blocks, and so also holds the result */
    char *incoming;
};

struct hop {
    const struct bruck *bruck;
    int64_t bit;
};

/* Copies between the blocks that have the bit and a message. Returns the size of that. */
static size_t move_blocks(const struct hop *hop, char *to_message, const char *from_message)
{
    const struct bruck *bruck = hop->bruck;
    size_t size = 0;
    for (int64_t first = hop->bit; first < bruck->count; first += 2 * hop->bit) {
        int64_t rest = bruck->count - first;
        size_t length = (rest < hop->bit ? rest : hop->bit) * bruck->block_size;
        char *run = bruck->blocks + first * bruck->block_size;
        if (to_message)
            memcpy(to_message + size, run, length);
        if (from_message)
            memcpy(run, from_message + size, length);
        size += length;
    }
    return size;
}

static void pack_hop(void *state)
{
    const struct hop *hop = state;
    move_blocks(hop, hop->bruck->outgoing, NULL);
}

static void unpack_hop(void *state)
{
    const struct hop *hop = state;
    move_blocks(hop, NULL, hop->bruck->incoming);
}

static void sort_by_sender(void *state)
{
    const struct bruck *bruck = state;
    for (int index = 0; index < bruck->count; index++) {
        int sender = bruck->rank - index + (index > bruck->rank ? bruck->count : 0);
        memcpy(bruck->outgoing + sender * bruck->block_size,
               bruck->blocks + index * bruck->block_size, bruck->block_size);
    }
}

static void bruck_alltoall(struct schedule *schedule, struct comm *comm,
                           const struct peer_blocks *out, const struct peer_blocks *in)
{
    struct team team = team_of(comm);
    size_t total = team.size * blocks_size(in);
    struct bruck *bruck = schedule_allocate(schedule, sizeof *bruck);
    *bruck = (struct bruck){team.size, team.rank, .block_size = blocks_size(in)};
    bruck->blocks = schedule_allocate(schedule, total);
    bruck->outgoing = schedule_allocate(schedule, total);
    bruck->incoming = schedule_allocate(schedule, total / 2);

    size_t upper = (team.size - team.rank) * bruck->block_size;
    schedule_copy(schedule, payload_bytes(bruck->blocks, upper),
                  blocks_range(out, team.rank, team.size - team.rank));
    schedule_copy(schedule, payload_bytes(bruck->blocks + upper, total - upper),
                  blocks_range(out, 0, team.rank));
    for (int64_t bit = 1; bit < team.size; bit *= 2) {
        struct hop *hop = schedule_allocate(schedule, sizeof *hop);
        *hop = (struct hop){bruck, bit};
        size_t size = move_blocks(hop, NULL, NULL);
        schedule_call(schedule, pack_hop, hop);
        schedule_receive(schedule, &team, team_shift(&team, team.rank, (int)-bit),
                         payload_bytes(bruck->incoming, size));
        schedule_send(schedule, &team, team_shift(&team, team.rank, (int)bit),
                      payload_bytes(bruck->outgoing, size));
        schedule_wait(schedule);
        schedule_call(schedule, unpack_hop, hop);
    }
    schedule_call(schedule, sort_by_sender, bruck);
    schedule_copy(schedule, blocks_range(in, 0, team.size), payload_bytes(bruck->outgoing, total));
}

static void plan_intra(struct schedule *schedule, struct comm *comm, const struct peer_blocks *out,
                       const struct peer_blocks *in)
{
    bool is_regular = in->kind == BLOCKS_REGULAR;
    if (is_regular && !blocks_have_same_size(schedule, out, in))
        out = in;
    if (is_regular && blocks_size(in) == 0)
        return;
    struct hierarchy *hierarchy = hierarchy_of(comm);
    if (hierarchy_is_one_node(hierarchy) && shm_alltoall(schedule, hierarchy, out, in))
        return;
    if (is_regular && comm->size >= BRUCK_RANKS_MIN &&
        blocks_size(in) <= (size_t)cvars.alltoall_short_size)
        bruck_alltoall(schedule, comm, out, in);
    else
        pairwise(schedule, comm, out, in);
    schedule_rejoin(schedule);
}

static int alltoall(const struct peer_blocks *out, const struct peer_blocks *in, struct comm *comm,
                    struct form form)
{
    bool is_inter = comm_is_inter(comm);
    if (out->buffer == MPI_IN_PLACE && !is_inter)
        out = in;
    int code = blocks_check(in, comm->peers->size, SIDE_RECEIVE);
    if (!code && out != in)
        code = blocks_check(out, comm->peers->size, SIDE_SEND);
    if (!code && out != in && !is_inter)
        code = blocks_check_aliasing(out, in, comm->rank);
    if (code)
        return code;
    struct schedule storage;
    struct schedule *schedule = schedule_open(&storage, comm, form);
    if (device_may_be_in_use()) {
        int size = comm->peers->size;
        bool in_place = out == in;
        in = blocks_mirror(schedule, in, size, in_place ? BUFFER_UPDATED : BUFFER_WRITTEN);
        out = in_place ? in : blocks_mirror(schedule, out, size, BUFFER_READ);
    }
    if (is_inter)
        pairwise(schedule, comm, out, in);
    else
        plan_intra(schedule, comm, out, in);
    return schedule_close(schedule);
}

int mpi_alltoall(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype, void *recvbuf,
                 MPI_Count recvcount, struct datatype *recvtype, struct comm *comm,
                 struct form form)
{
    struct peer_blocks out = blocks_regular(sendbuf, sendcount, sendtype);
    struct peer_blocks in = blocks_regular(recvbuf, recvcount, recvtype);
    return alltoall(&out, &in, comm, form);
}

int mpi_alltoallv(const void *sendbuf, struct numbers sendcounts, struct numbers sdispls,
                  struct datatype *sendtype, void *recvbuf, struct numbers recvcounts,
                  struct numbers rdispls, struct datatype *recvtype, struct comm *comm,
                  struct form form)
{
    struct peer_blocks out = blocks_varying(sendbuf, sendcounts, sdispls, sendtype);
    struct peer_blocks in = blocks_varying(recvbuf, recvcounts, rdispls, recvtype);
    return alltoall(&out, &in, comm, form);
}

int mpi_alltoallw(const void *sendbuf, struct numbers sendcounts, struct numbers sdispls,
                  const struct abi_handles *sendtypes, void *recvbuf, struct numbers recvcounts,
                  struct numbers rdispls, const struct abi_handles *recvtypes, struct comm *comm,
                  struct form form)
{
    struct peer_blocks out = blocks_typed(sendbuf, sendcounts, sdispls, sendtypes);
    struct peer_blocks in = blocks_typed(recvbuf, recvcounts, rdispls, recvtypes);
    return alltoall(&out, &in, comm, form);
}
