/* What a wait costs, counted in the library's own lists since no MPI call shows it. */
#include "base/clock.h"
#include "mpi/p2p/endpoint.h"
#include "mpi/util/readiness.h"
#include "mpi/wireup/peers.h"
#include "tests/mpi/case.h"
#include "tests/mpi/interruptions.h"

#include <unistd.h>

enum {
    MANY = 2000
};

static int length_of(const struct list *list)
{
    int length = 0;
    for (const struct list_link *link = list->first; link; link = link->next)
        length++;
    return length;
}

/* The others begin theirs only once the last rank has counted. A scan uses messages, and an
 * allreduce waits for its turn in shared memory, if there is any. */
CASE(polls_leave_out_the_collectives_that_cannot_move, 2)
{
    int *sums = case_allocate(MANY, sizeof *sums);
    MPI_Request *requests = case_allocate(MANY, sizeof *requests);
    int last = size - 1;
    if (rank != last)
        MPI_Recv(NULL, 0, MPI_INT, last, 0, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < MANY; i++) {
        sums[i] = i;
        if (i % 2)
            MPI_Iscan(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, WORLD, &requests[i]);
        else
            MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, WORLD, &requests[i]);
    }
    if (rank == last) {
        for (int turn = 0, flag; turn < 3; turn++)
            MPI_Test(&requests[0], &flag, MPI_STATUS_IGNORE);
        CHECK(length_of(&vci_default->tasks) <= 1);
        for (int other = 0; other < last; other++)
            MPI_Send(NULL, 0, MPI_INT, other, 0, WORLD);
    }
    MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < MANY; i++)
        CHECK_EQUAL(sums[i], i * (i % 2 ? rank + 1 : size));
    CHECK_EQUAL(length_of(&vci_default->suspended_tasks), 0);
}

CASE(a_message_passes_few_wildcards_of_other_communicators, 1)
{
    MPI_Comm *comms = case_allocate(MANY, sizeof *comms);
    MPI_Request *requests = case_allocate(MANY, sizeof *requests);
    for (int i = 0; i < MANY; i++) {
        MPI_Comm_dup(WORLD, &comms[i]);
        MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, comms[i], &requests[i]);
    }
    MPI_Sendrecv(NULL, 0, MPI_INT, rank, 0, NULL, 0, MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
    const struct match_index *index = &vci_default->matching.receive_indexes[SEARCH_ANY_SOURCE];
    CHECK_EQUAL(index->count, MANY);
    for (int i = 0; i < MANY; i++) {
        if (i % 2)
            MPI_Cancel(&requests[i]);
        else
            MPI_Send(NULL, 0, MPI_INT, rank, 0, comms[i]);
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        MPI_Comm_free(&comms[i]);
    }
    CHECK_EQUAL(index->count, 0);
}

CASE(locks_are_on_only_while_small_sends_are_pending, 1)
{
    bool were_on = threads_on;
    MPI_Request *requests = case_allocate(MANY, sizeof *requests);
    /* The sends have to wait for a loan. */
    endpoint_for(vci_default, rank)->credit = 0;
    MPI_Isend(NULL, 0, MPI_INT, rank, 0, WORLD, &requests[0]);
    /* At once: the library's thread may finish the sends, and a later call then ends the locks. */
    CHECK(threads_on);
    for (int i = 1; i < MANY; i++)
        MPI_Isend(NULL, 0, MPI_INT, rank, 0, WORLD, &requests[i]);
    for (int i = 0; i < MANY; i++)
        MPI_Recv(NULL, 0, MPI_INT, rank, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
    /* The library's thread may be on its way out. */
    for (int flag, turn = 0; threads_on != were_on && turn < 20000; turn++) {
        usleep(1000);
        MPI_Iprobe(rank, 0, WORLD, &flag, MPI_STATUS_IGNORE);
    }
    CHECK_EQUAL(threads_on, were_on);
}

/* A sleeper also wakes now and then by itself, so only its doorbell shows that it was woken. */
CASE(a_message_rings_the_doorbell_of_its_receiver, 2)
{
    struct doorbell *doorbell = &vci_default->doorbell;
    for (int receiver = 0; receiver < size; receiver++) {
        int sender = (receiver + 1) % size;
        if (rank == sender) {
            MPI_Recv(NULL, 0, MPI_INT, receiver, 0, WORLD, MPI_STATUS_IGNORE);
            MPI_Send(NULL, 0, MPI_INT, receiver, 0, WORLD);
        } else if (rank == receiver) {
            doorbell_arm(doorbell, vci_default->shm.mailbox);
            MPI_Send(NULL, 0, MPI_INT, sender, 0, WORLD);
            if (peer_local_rank(sender) >= 0)
                CHECK(readiness_await(doorbell->fd, POLLIN, 20000));
            MPI_Recv(NULL, 0, MPI_INT, sender, 0, WORLD, MPI_STATUS_IGNORE);
        }
    }
}

CASE(signals_neither_cut_short_nor_prolong_a_wait_for_a_descriptor, 1)
{
    int ends[2];
    CHECK_EQUAL(pipe(ends), 0);
    interruptions_start();
    int64_t start = clock_nanoseconds();
    CHECK(!readiness_await(ends[0], POLLIN, 20));
    CHECK(clock_nanoseconds() - start >= 20 * MILLISECOND);
    CHECK(readiness_await(ends[1], POLLOUT, 20));
    interruptions_stop();
    close(ends[0]);
    close(ends[1]);
}
