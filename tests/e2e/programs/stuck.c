/* Gets stuck, or only seems to, in the way that its argument names. Each rank prints its process id
 * when it is about to. Those that only seem to are released by a file called "go". */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static int rank;
static int size;

static int is_released(void)
{
    return access("go", F_OK) == 0;
}

/* To a launcher this is the same as work, and it leaves the CPU to other tests. */
static void compute(void)
{
    while (!is_released())
        usleep(20000);
}

static void receive(int source, int tag, MPI_Comm comm)
{
    MPI_Recv(NULL, 0, MPI_INT, source, tag, comm, MPI_STATUS_IGNORE);
}

static void cycle(void)
{
    if (rank == 0)
        receive(1, 7, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void ring(void)
{
    MPI_Ssend(NULL, 0, MPI_INT, (rank + 1) % size, 5, MPI_COMM_WORLD);
}

/* Rank 3 comes late to a barrier. */
static void straggler(void)
{
    if (rank == 3)
        compute();
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The same, where no debugger may look. */
static void secretive(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    straggler();
}

/* No two ranks wait for the same. */
static void scattered(void)
{
    receive(rank * rank % size, rank, MPI_COMM_WORLD);
}

/* Four ranks, each in another kind of call. */
static void assorted(void)
{
    MPI_Comm comm;
    MPI_Request requests[2];
    int index;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
    MPI_Comm_set_name(comm, "the reverse");
    MPI_Irecv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(NULL, 0, MPI_INT, 0, 2, comm, &requests[1]);
    if (rank == 0)
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
    if (rank == 2)
        MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_SUM, comm);
}

/* Rank 1 goes on to MPI_Finalize without sending. */
static void forgetful(void)
{
    if (rank == 0)
        receive(1, 0, MPI_COMM_WORLD);
}

/* A window starts a thread of the library's own. */
static void windowed(void)
{
    MPI_Win window;
    MPI_Win_create(&size, sizeof size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    if (rank == 0)
        receive(1, 0, MPI_COMM_WORLD);
    MPI_Win_fence(0, window);
}

static void polling(void)
{
    MPI_Request request;
    int done;
    if (rank == 0) {
        MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
        for (; !is_released(); usleep(1000))
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Accepts a job that is "calling", and waits for its message. */
static void serving(void)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm client;
    if (rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        printf("port %s\n", port);
        fflush(stdout);
    }
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &client);
    if (rank == 0)
        receive(0, 0, client);
    MPI_Comm_disconnect(&client);
}

static void calling(void)
{
    MPI_Comm server;
    MPI_Comm_connect(getenv("PORT"), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &server);
    compute();
    MPI_Send(NULL, 0, MPI_INT, 0, 0, server);
    MPI_Comm_disconnect(&server);
}

/* Both ranks are blocked for as long as the network holds the first message up. */
static void slow_link(void)
{
    static char data[8];
    MPI_Barrier(MPI_COMM_WORLD);
    printf("connected\n");
    fflush(stdout);
    compute();
    if (rank == 0) {
        MPI_Send(data, 8, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
        receive(1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(data, sizeof data, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
}

/* With sessions, a rank can leave while another still waits for it. */
static int deserted(void)
{
#if MPI_VERSION >= 4
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    if (rank == 0)
        receive(MPI_ANY_SOURCE, 0, comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
#endif
    return 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {
        {"cycle", cycle},         {"ring", ring},           {"straggler", straggler},
        {"secretive", secretive}, {"scattered", scattered}, {"assorted", assorted},
        {"forgetful", forgetful}, {"windowed", windowed},   {"polling", polling},
        {"serving", serving},     {"calling", calling},     {"slow_link", slow_link},
    };
    if (strcmp(argv[1], "deserted") == 0)
        return deserted();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    printf("ready %d\n", getpid());
    fflush(stdout);
    size_t way = 0;
    while (strcmp(argv[1], ways[way].name) != 0) {
        if (++way == sizeof ways / sizeof *ways)
            abort();
    }
    ways[way].run();
    MPI_Finalize();
    return 0;
}
