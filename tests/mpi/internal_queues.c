/* Which queue a message inside a node takes, which no MPI call shows. */
#include "mpi/p2p/protocol.h"
#include "mpi/util/readiness.h"
#include "tests/mpi/p2p/signals.h"

static bool has_ring_at(int peer)
{
    return endpoint_for(vci_default, peer)->shm.ring.slots != NULL;
}

static void send_from_others_to(int receiver, int count)
{
    for (int i = 0; i < (rank == receiver ? count * (size - 1) : count); i++) {
        if (rank == receiver)
            MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
        else
            MPI_Send(NULL, 0, MPI_INT, receiver, 0, WORLD);
    }
    MPI_Barrier(WORLD);
}

static int count_rings_at(int receiver)
{
    int count = rank != receiver && has_ring_at(receiver);
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, WORLD);
    return count;
}

BARE_CASE(only_a_few_busy_senders_have_rings)
{
    case_start_mpi();
    CHECK(size > PORT_RINGS + 1);
    int first = size - 1;
    int second = size - 2;
    send_from_others_to(first, 100);
    CHECK_EQUAL(count_rings_at(first), PORT_RINGS);
    send_from_others_to(second, 3000);
    CHECK_EQUAL(count_rings_at(second), PORT_RINGS);
    /* The second receiver has sent too little since to give up its own. */
    CHECK(count_rings_at(first) <= 1);
    MPI_Finalize();
}

enum {
    REPLY_LENGTH = 1000
};

static void pass(int from, int to, int count)
{
    static char bytes[REPLY_LENGTH];
    for (int i = 0; i < count && rank == from; i++)
        MPI_Send(bytes, REPLY_LENGTH, MPI_BYTE, to, 0, WORLD);
    for (int i = 0; i < count && rank == to; i++)
        MPI_Recv(bytes, REPLY_LENGTH, MPI_BYTE, from, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Of the whole node, where each must be held by one rank. */
static int count_lent_buffers(void)
{
    const struct shm_port *port = &vci_default->shm;
    int size_class = buffer_class_for(REPLY_LENGTH);
    MPI_Barrier(WORLD);
    int counts[] = {__builtin_popcount(port->memory->lent_buffers[size_class]),
                    (int)port->buffers[size_class].count};
    MPI_Allreduce(MPI_IN_PLACE, counts, 2, MPI_INT, MPI_SUM, WORLD);
    CHECK_EQUAL(counts[0], counts[1]);
    return counts[0];
}

BARE_CASE(reply_buffers_are_lent_for_answers_and_return)
{
    case_start_mpi();
    pass(0, 1, 200);
    CHECK_EQUAL(count_lent_buffers(), 0);
    for (int i = 0; i < 200; i++) {
        pass(1, 0, 1);
        pass(0, 1, 1);
    }
    CHECK_EQUAL(count_lent_buffers(), 1);
    pass(0, 2, 200);
    pass(1, 3, 200);
    pass(2, 3, 200);
    CHECK_EQUAL(count_lent_buffers(), PORT_BUFFERS);
    MPI_Finalize();
}

/* A sleeper also wakes now and then by itself, so only its doorbell shows that it was woken. */
BARE_CASE(room_in_an_inbox_wakes_a_sender_that_lacked_it)
{
    case_start_mpi();
    struct doorbell *doorbell = &vci_default->doorbell;
    if (rank == 0) {
        struct endpoint *endpoint = endpoint_for(vci_default, 1);
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
        doorbell_arm(doorbell, vci_default->shm.mailbox);
        doorbell_drain(doorbell);
        vci_lock(vci_default);
        while (!endpoint->wire.backlog.first)
            endpoint_send_control(endpoint, (struct packet){.kind = PACKET_CREDIT}, NULL);
        vci_unlock(vci_default);
        CHECK(readiness_await(doorbell->fd, POLLIN, 20000));
        signal_give(case_argument);
    } else {
        MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
        while (!vci_default->shm.memory->has_waiters)
            usleep(1000);
        int flag;
        MPI_Iprobe(0, 0, WORLD, &flag, MPI_STATUS_IGNORE);
        signal_await(case_argument);
    }
    MPI_Finalize();
}
