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
