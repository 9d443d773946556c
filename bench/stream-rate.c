/* stream-rate: millions of 8-byte messages a second, from one party to another.
 *
 * With two ranks they are the parties. With one rank, the parties are two threads on two streams.
 * Each party is bound to a CPU of its own. The figure is the median of several repetitions. */
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WINDOW = 64,
    WINDOWS = 2000,
    REPETITIONS = 15
};

struct party {
    int index; /* 0 sends */
    int threads;
    MPI_Comm comm;
    double rates[REPETITIONS];
};

static void bind_to_nth_cpu(int n)
{
    cpu_set_t allowed;
    cpu_set_t one;
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&one);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && n-- == 0)
            CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

static void start(const struct party *party, int sends, double *word, MPI_Request *request)
{
    int own = party->index;
    int other = !own;
    if (party->threads && sends)
        MPIX_Stream_isend(word, 1, MPI_DOUBLE, 0, 0, party->comm, own, other, request);
    else if (party->threads)
        MPIX_Stream_irecv(word, 1, MPI_DOUBLE, 0, 0, party->comm, other, own, request);
    else if (sends)
        MPI_Isend(word, 1, MPI_DOUBLE, other, 0, party->comm, request);
    else
        MPI_Irecv(word, 1, MPI_DOUBLE, other, 0, party->comm, request);
}

/* A window of messages, and then one in reply. */
static void *run(void *argument)
{
    struct party *party = argument;
    double words[WINDOW] = {0};
    MPI_Request requests[WINDOW];
    bind_to_nth_cpu(party->index);
    for (int repetition = 0; repetition < REPETITIONS; repetition++) {
        double began = MPI_Wtime();
        for (int window = 0; window < WINDOWS; window++) {
            for (int i = 0; i < WINDOW; i++)
                start(party, party->index == 0, &words[i], &requests[i]);
            MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
            start(party, party->index == 1, words, requests);
            MPI_Waitall(1, requests, MPI_STATUSES_IGNORE);
        }
        party->rates[repetition] = WINDOW * WINDOWS / (MPI_Wtime() - began) / 1e6;
    }
    return NULL;
}

static void run_in_two_threads(struct party *first)
{
    MPIX_Stream streams[2];
    MPIX_Stream_create(MPI_INFO_NULL, &streams[0]);
    MPIX_Stream_create(MPI_INFO_NULL, &streams[1]);
    MPIX_Stream_comm_create_multiplex(MPI_COMM_WORLD, 2, streams, &first->comm);
    struct party second = {.index = 1, .threads = 1, .comm = first->comm};
    pthread_t thread;
    pthread_create(&thread, NULL, run, &second);
    run(first);
    pthread_join(thread, NULL);
    MPI_Comm_free(&first->comm);
    MPIX_Stream_free(&streams[0]);
    MPIX_Stream_free(&streams[1]);
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    int size;
    struct party party = {.comm = MPI_COMM_WORLD};
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_rank(MPI_COMM_WORLD, &party.index);
    party.threads = size == 1;
    if (party.threads)
        run_in_two_threads(&party);
    else
        run(&party);
    qsort(party.rates, REPETITIONS, sizeof party.rates[0], by_value);
    if (party.index == 0)
        printf("%.3f\n", party.rates[REPETITIONS / 2]);
    MPI_Finalize();
    return 0;
}
