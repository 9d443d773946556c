/* Patterns of messages, for comparing simulators:  kernels BYTES STEPS KERNEL...
 *
 * They use no collective, since each library has its own algorithms. Each rank prints the seconds
 * that it took. With HOLD_SECONDS in the environment, rank 0 then waits so long in real time. */
#include <mpi.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NEIGHBOURS = 4,
    TASKS_PER_WORKER = 4,
    TAG_WORK = 1,
    TAG_STOP,
};

static int rank, size, bytes;
static char *out, *in;
static MPI_Request *requests;

static void exchange(const int *peers, int count)
{
    for (int i = 0; i < count; i++)
        MPI_Irecv(in + (size_t)i * bytes, bytes, MPI_BYTE, peers[i], 0, MPI_COMM_WORLD,
                  &requests[i]);
    for (int i = 0; i < count; i++)
        MPI_Isend(out, bytes, MPI_BYTE, peers[i], 0, MPI_COMM_WORLD, &requests[count + i]);
    MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE);
}

/* On a periodic grid that is about square. */
static void halo(void)
{
    int width = 1;
    for (int candidate = 1; candidate * candidate <= size; candidate++)
        if (size % candidate == 0)
            width = candidate;
    int row = rank - rank % width;
    int peers[NEIGHBOURS] = {row + (rank + 1) % width, row + (rank + width - 1) % width,
                             (rank + width) % size, (rank + size - width) % size};
    exchange(peers, NEIGHBOURS);
}

static void butterfly(void)
{
    for (int bit = 1; bit < size; bit *= 2)
        if ((rank ^ bit) < size)
            exchange(&(int){rank ^ bit}, 1);
}

static void alltoall(void)
{
    int *peers = calloc(size, sizeof *peers);
    for (int i = 1; i < size; i++)
        peers[i - 1] = (rank + i) % size;
    exchange(peers, size - 1);
    free(peers);
}

static void incast(void)
{
    if (rank > 0) {
        MPI_Send(out, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        return;
    }
    for (int i = 1; i < size; i++)
        MPI_Irecv(in + (size_t)i * bytes, bytes, MPI_BYTE, i, 0, MPI_COMM_WORLD, &requests[i - 1]);
    MPI_Waitall(size - 1, requests, MPI_STATUSES_IGNORE);
}

/* Rank 0 gives a task to whoever asks. The answers differ in size. */
static void farm(void)
{
    MPI_Status status = {.MPI_TAG = TAG_WORK};
    for (int task = 0; rank > 0 && status.MPI_TAG == TAG_WORK; task++) {
        MPI_Send(out, bytes / (1 + (rank + task) % 4), MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        MPI_Recv(in, bytes, MPI_BYTE, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    }
    for (int task = 0; rank == 0 && task < (TASKS_PER_WORKER + 1) * (size - 1); task++) {
        int tag = task < TASKS_PER_WORKER * (size - 1) ? TAG_WORK : TAG_STOP;
        MPI_Recv(in, bytes, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
        MPI_Send(out, bytes, MPI_BYTE, status.MPI_SOURCE, tag, MPI_COMM_WORLD);
    }
}

static void run(const char *name)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kernels[] = {{"halo", halo},
                   {"butterfly", butterfly},
                   {"alltoall", alltoall},
                   {"incast", incast},
                   {"farm", farm}};
    for (size_t i = 0; i < sizeof kernels / sizeof kernels[0]; i++) {
        if (strcmp(name, kernels[i].name) == 0) {
            kernels[i].run();
            return;
        }
    }
    fprintf(stderr, "there is no kernel %s\n", name);
    MPI_Abort(MPI_COMM_WORLD, 2);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc < 4)
        MPI_Abort(MPI_COMM_WORLD, 2);
    bytes = atoi(argv[1]);
    out = calloc(1, bytes);
    in = malloc((size_t)(size + NEIGHBOURS) * bytes);
    requests = malloc((size_t)2 * (size + NEIGHBOURS) * sizeof(MPI_Request));
    double start = MPI_Wtime();
    for (int step = 0; step < atoi(argv[2]); step++)
        for (int i = 3; i < argc; i++)
            run(argv[i]);
    printf("%.9f\n", MPI_Wtime() - start);
    fflush(stdout);
    const char *hold = getenv("HOLD_SECONDS");
    if (hold && rank == 0)
        poll(NULL, 0, 1000 * atoi(hold));
    free(requests);
    free(in);
    free(out);
    MPI_Finalize();
    return 0;
}
