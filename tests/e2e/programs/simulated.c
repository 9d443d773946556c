/* Scenes for --simulate:  simulated SCENE */
#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    BLOCK = 1000,
    RANKS_MAX = 8,
};

static int rank, size;

static void say_time(void)
{
    printf("%d %.9f\n", rank, MPI_Wtime());
}

static void receive_from(int source)
{
    MPI_Recv(&(int){0}, 1, MPI_INT, source, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void hosts(void)
{
    char name[MPI_MAX_PROCESSOR_NAME];
    MPI_Get_processor_name(name, &(int){0});
    MPI_Comm host;
    int count;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &count);
    MPI_Comm_free(&host);
    printf("%d %s %d\n", rank, name, count);
}

/* Its path depends on an address, as does that of a walk through a table of pointers. */
static void follow_address(void)
{
    for (uintptr_t count = (uintptr_t)&rank % 97; count > 0; count--)
        MPI_Wtime();
    say_time();
}

static void compute(void)
{
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
        continue;
    say_time();
}

/* Rank 0 lets 1,000.75 s pass in three ways, and rank 1 polls for the last of them. */
static void pass_time(void)
{
    int has_come = 0;
    sleep(1000);
    if (rank == 0) {
        while (MPI_Wtime() < 1000.5)
            continue;
        usleep(250000);
        MPI_Send(&rank, 1, MPI_INT, 1, 7, MPI_COMM_WORLD);
        return;
    }
    while (!has_come)
        MPI_Iprobe(0, 7, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
    receive_from(0);
    say_time();
}

/* A small and a large message move while both ranks sleep. */
static void overlap(void)
{
    static char out[1 << 20], in[2][1 << 20];
    MPI_Request requests[4];
    for (int i = 0; i < 2; i++) {
        int length = i == 0 ? BLOCK : (int)sizeof out;
        MPI_Irecv(in[i], length, MPI_CHAR, 1 - rank, i, MPI_COMM_WORLD, &requests[i]);
        MPI_Isend(out, length, MPI_CHAR, 1 - rank, i, MPI_COMM_WORLD, &requests[2 + i]);
    }
    usleep(1000);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    say_time();
}

/* Each form's result is checked, and rank 0 prints what each has taken. */
static void alltoallw(void)
{
    static int out[RANKS_MAX * BLOCK], in[RANKS_MAX * BLOCK];
    int counts[RANKS_MAX], places[RANKS_MAX];
    MPI_Count long_counts[RANKS_MAX];
    MPI_Aint long_places[RANKS_MAX];
    MPI_Datatype types[RANKS_MAX];
    for (int i = 0; i < size; i++) {
        long_counts[i] = counts[i] = BLOCK;
        long_places[i] = places[i] = i * BLOCK * (int)sizeof(int);
        types[i] = MPI_INT;
    }
    MPI_Comm world = MPI_COMM_WORLD;
    for (int form = 0; form < 5; form++) {
        for (int i = 0; i < size * BLOCK; i++)
            in[i] = out[i] = rank * size + i / BLOCK;
        MPI_Request request = MPI_REQUEST_NULL;
        double start = MPI_Wtime();
        if (form == 0)
            MPI_Alltoallw(out, counts, places, types, in, counts, places, types, world);
        else if (form == 1)
            MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, in, counts, places, types, world);
        else if (form == 2)
            MPI_Alltoallw_c(out, long_counts, long_places, types, in, long_counts, long_places,
                            types, world);
        else if (form == 3)
            MPI_Ialltoallw(out, counts, places, types, in, counts, places, types, world, &request);
        else if (!MPI_Alltoallw_init(out, counts, places, types, in, counts, places, types, world,
                                     MPI_INFO_NULL, &request))
            MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (request != MPI_REQUEST_NULL)
            MPI_Request_free(&request);
        for (int i = 0; i < size * BLOCK; i++)
            if (in[i] != i / BLOCK * size + rank)
                MPI_Abort(world, 3);
        if (rank == 0)
            printf("%.9f\n", MPI_Wtime() - start);
    }
}

/* The target sleeps meanwhile. */
static void accumulate(void)
{
    int *cell;
    MPI_Win win;
    MPI_Win_allocate(sizeof *cell, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &win);
    if (rank == 0) {
        int result;
        double start = MPI_Wtime();
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
        MPI_Accumulate(&(int){5}, 1, MPI_INT, 1, 0, 1, MPI_INT, MPI_REPLACE, win);
        MPI_Accumulate(&(int){3}, 1, MPI_INT, 1, 0, 1, MPI_INT, MPI_PROD, win);
        MPI_Fetch_and_op(NULL, &result, MPI_INT, 1, 0, MPI_NO_OP, win);
        MPI_Win_flush(1, win);
        printf("%d %.9f\n", result, MPI_Wtime() - start);
        MPI_Win_unlock(1, win);
    } else {
        sleep(1);
    }
    MPI_Win_free(&win);
}

static void wait_on_window(int syncs)
{
    volatile int *flag;
    MPI_Win win;
    MPI_Win_allocate_shared(rank == 0 ? sizeof *flag : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &flag,
                            &win);
    MPI_Win_shared_query(win, 0, &(MPI_Aint){0}, &(int){0}, &flag);
    if (rank == 1) {
        usleep(1000);
        *flag = 1;
    }
    while (!*flag)
        if (syncs)
            MPI_Win_sync(win);
    MPI_Win_free(&win);
}

static void spin(void)
{
    wait_on_window(0);
}

static void spin_with_sync(void)
{
    wait_on_window(1);
}

static void block(void)
{
    poll(NULL, 0, -1);
}

static void deadlock(void)
{
    receive_from(1 - rank);
}

static void crash(void)
{
    if (rank == 1)
        raise(SIGKILL);
    receive_from(1);
}

static void abort_job(void)
{
    if (rank == 1)
        MPI_Abort(MPI_COMM_WORLD, 9);
    receive_from(1);
}

static void forever(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    puts("running");
    for (;;)
        MPI_Barrier(MPI_COMM_WORLD);
}

/* Rank 1 already waits when rank 0 sends. Messages meet receives in order, though the long one ends
 * last, and the receive that is left can be cancelled. */
static void posted_receives(void)
{
    static char data[4][50 * BLOCK];
    static const int lengths[] = {50 * BLOCK, BLOCK, 20 * BLOCK};
    MPI_Request requests[4];
    MPI_Status statuses[4];
    if (rank == 0) {
        usleep(1000);
        for (int i = 0; i < 3; i++) {
            memset(data[i], 'a' + i, lengths[i]);
            MPI_Send(data[i], lengths[i], MPI_CHAR, 1, 7, MPI_COMM_WORLD);
        }
        return;
    }
    for (int i = 0; i < 4; i++)
        MPI_Irecv(data[i], sizeof data[i], MPI_CHAR, 0, 7, MPI_COMM_WORLD, &requests[i]);
    for (int i = 0; i < 3; i++) {
        int index, count;
        MPI_Waitany(3, requests, &index, statuses);
        MPI_Get_count(statuses, MPI_CHAR, &count);
        printf("%d has %d of %c\n", index, count, data[index][count - 1]);
    }
    int is_cancelled;
    MPI_Cancel(&requests[3]);
    MPI_Waitall(4, requests, statuses);
    MPI_Test_cancelled(&statuses[3], &is_cancelled);
    printf("cancelled %d\n", is_cancelled);
}

static void spawn(void)
{
    MPI_Comm children;
    MPI_Comm_spawn("true", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                   MPI_ERRCODES_IGNORE);
}

static void *enter_barrier(void *unused)
{
    MPI_Barrier(MPI_COMM_WORLD);
    return unused;
}

static void thread(void)
{
    pthread_t other;
    pthread_create(&other, NULL, enter_barrier, NULL);
    pthread_join(other, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {
        {"hosts", hosts},
        {"overlap", overlap},
        {"compute", compute},
        {"pass-time", pass_time},
        {"alltoallw", alltoallw},
        {"accumulate", accumulate},
        {"spin", spin},
        {"spin-with-sync", spin_with_sync},
        {"block", block},
        {"deadlock", deadlock},
        {"crash", crash},
        {"abort", abort_job},
        {"forever", forever},
        {"spawn", spawn},
        {"thread", thread},
        {"posted-receives", posted_receives},
        {"follow-address", follow_address},
    };
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (size_t i = 0; i < sizeof scenes / sizeof scenes[0]; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].run();
    MPI_Finalize();
    return 0;
}
