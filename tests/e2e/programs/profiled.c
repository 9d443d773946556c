/* profiled MODE: programs whose profiles are known. Each mode is a function below. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    STEPS = 5,
    SLOW_RANK = 2,
    THREADS = 3,
    ROOM = 4096,
};

static int rank;
static int size;
static int out[ROOM];
static int in[ROOM];

/* It sleeps, so that a busy machine does not change the proportions. */
static void work(long milliseconds)
{
    nanosleep(&(struct timespec){0, milliseconds * 1000000}, NULL);
}

/* In a communicator of reversed ranks each sends to the next, and so to the world's one before. */
static void ring(MPI_Comm reversed)
{
    int place = size - 1 - rank;
    MPI_Sendrecv(out, 100 * (rank + 1), MPI_INT, (place + 1) % size, 0, in, ROOM, MPI_INT,
                 (place + size - 1) % size, 0, reversed, MPI_STATUS_IGNORE);
}

static void uneven(void)
{
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    for (int step = 0; step < STEPS; step++) {
        work(rank == SLOW_RANK ? 80 : 10);
        ring(reversed);
        MPI_Allreduce(out, in, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Comm_free(&reversed);
}

static int call_mpi_on_delete(MPI_Comm comm, int keyval, void *value, void *state)
{
    (void)comm, (void)keyval, (void)value, (void)state;
    return MPI_Barrier(MPI_COMM_SELF);
}

static void collectives(void)
{
    int counts[] = {1, 2, 3, 4};
    int offsets[] = {0, 10, 20, 30};
    int mine[] = {rank + 1, rank + 1, rank + 1, rank + 1};
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Bcast(out, 7, MPI_INT, 1, world);
    MPI_Alltoallv(out, counts, offsets, MPI_INT, in, mine, offsets, MPI_INT, world);
    MPI_Allgatherv(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, in, counts, offsets, MPI_INT, world);
    MPI_Scatterv(out, rank ? NULL : counts, offsets, rank ? MPI_DATATYPE_NULL : MPI_INT, in,
                 rank + 1, MPI_INT, 0, world);
    MPI_Comm circle;
    MPI_Cart_create(world, 1, &size, (int[]){1}, 0, &circle);
    MPI_Neighbor_alltoall(out, 3, MPI_INT, in, 3, MPI_INT, circle);
    MPI_Comm_free(&circle);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows no persistent requests */
static void kinds(void)
{
    collectives();

    MPI_Request requests[2];
    MPI_Pcontrol(0);
    MPI_Send_init(out, 50, MPI_INT, (rank + 2) % size, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Recv_init(in, 50, MPI_INT, (rank + 2) % size, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Pcontrol(1);
    for (int step = 0; step < STEPS; step++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, (MPI_Status[2]){0});
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    MPI_Send(out, 9, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);

    MPI_Comm reversed;
    MPI_Win win;
    int *base;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Win_allocate(sizeof in, sizeof *in, MPI_INFO_NULL, reversed, &base, &win);
    MPI_Win_fence(0, win);
    if (rank == 0)
        MPI_Put(out, 1000, MPI_INT, 0, 0, 1000, MPI_INT, win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);

    int keyval;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, call_mpi_on_delete, &keyval, NULL);
    MPI_Comm_set_attr(reversed, keyval, NULL);
    MPI_Comm_free(&reversed);
    MPI_Comm_free_keyval(&keyval);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

/* Rank 1 never sends what the others wait for. */
static void stall(int signal)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank != 1)
        MPI_Recv(in, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (;;) {
        work(500);
        if (signal)
            raise(signal);
    }
}

static void *receive(void *place)
{
    MPI_Recv(place, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

static void threads(void)
{
    pthread_t receivers[THREADS];
    if (rank == 1)
        work(300);
    for (int i = 0; i < THREADS; i++) {
        if (rank == 0)
            pthread_create(&receivers[i], NULL, receive, &in[i]);
        else
            MPI_Send(out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    for (int i = 0; i < THREADS && rank == 0; i++)
        pthread_join(receivers[i], NULL);
}

static void spawn(char **argv)
{
    MPI_Comm others;
    MPI_Comm_get_parent(&others);
    if (others == MPI_COMM_NULL) {
        MPI_Comm_spawn(argv[0], argv + 1, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others,
                       MPI_ERRCODES_IGNORE);
        MPI_Send(out, 10, MPI_INT, 0, 0, others);
    } else if (rank == 0) {
        MPI_Recv(in, 10, MPI_INT, 0, 0, others, MPI_STATUS_IGNORE);
        MPI_Send(out, 3, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(in, 3, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Comm_disconnect(&others);
}

static int session(void)
{
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    MPI_Session own;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Comm reversed;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &own);
    MPI_Group_from_session_pset(own, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Comm_split(comm, 0, -rank, &reversed);
    ring(reversed);
    MPI_Comm_free(&reversed);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    return MPI_Session_finalize(&own);
#else
    return 2;
#endif
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "session") == 0)
        return session();
    int level = strcmp(mode, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(NULL, NULL, level, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (strcmp(mode, "uneven") == 0)
        uneven();
    else if (strcmp(mode, "kinds") == 0)
        kinds();
    else if (strcmp(mode, "hang") == 0)
        stall(0);
    else if (strcmp(mode, "die") == 0)
        stall(SIGKILL);
    else if (strcmp(mode, "threads") == 0)
        threads();
    else if (strcmp(mode, "spawn") == 0)
        spawn(argv);
    return MPI_Finalize();
}
