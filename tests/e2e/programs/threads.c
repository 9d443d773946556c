/* Two ranks each wait for a message, while rank 0 has other threads that do what the argument says.
 * Idle ones leave the job in a deadlock. The others send the messages in the end: most of them when
 * there is a file called "go". */
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum {
    LONG_SECONDS = 400
};

static sem_t semaphore;

static void await_go(void)
{
    while (access("go", F_OK) != 0)
        usleep(20000);
}

static void receive(int tag)
{
    MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void send_to_both(void)
{
    for (int rank = 0; rank < 2; rank++)
        MPI_Send(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD);
}

/* ---- what a second thread can do before it sends ---- */

static void park(void)
{
    while (sem_wait(&semaphore) < 0)
        continue;
}

static void wait_in_mpi(void)
{
    receive(1);
}

static void compute(void)
{
    setpriority(PRIO_PROCESS, 0, 19); /* on Linux, of this thread alone */
    while (access("go", F_OK) != 0)
        continue;
}

static void wait_with_timeout(void)
{
    sem_timedwait(&semaphore, &(struct timespec){.tv_sec = time(NULL) + LONG_SECONDS});
}

static void read_pipe(void)
{
    int ends[2];
    if (pipe(ends) < 0)
        abort();
    if (fork() == 0) {
        await_go();
        _exit(0);
    }
    close(ends[1]);
    if (read(ends[0], &(char){0}, 1) != 0)
        abort();
}

static void wait_for_other_process(void)
{
    sem_t *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(shared, 1, 0);
    if (fork() == 0) {
        await_go();
        _exit(sem_post(shared));
    }
    sem_wait(shared);
}

static void post(int signal)
{
    (void)signal;
    sem_post(&semaphore);
}

static void wait_for_signal(void)
{
    signal(SIGUSR1, post);
    if (fork() == 0) {
        await_go();
        _exit(kill(getppid(), SIGUSR1));
    }
    park();
}

/* An ordinary user may not look into such a process, not even from inside. */
static void park_unseen(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    park();
}

static void accept_client(void)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm client;
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &client);
}

static void *run(void *name)
{
    static const struct {
        const char *name;
        void (*wait)(void);
    } ways[] = {
        {"parked", park},
        {"receiving", wait_in_mpi},
        {"joined", wait_in_mpi},
        {"computing", compute},
        {"sleeping", await_go},
        {"timed", wait_with_timeout},
        {"reading", read_pipe},
        {"shared", wait_for_other_process},
        {"signalled", wait_for_signal},
        {"unseen", park_unseen},
        {"accepting", accept_client},
    };
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(name, ways[i].name) == 0) {
            ways[i].wait();
            send_to_both();
            return NULL;
        }
    }
    abort();
}

/* ---- OpenMP ---- */

static void leave_idle_pool(void)
{
    int members = 0;
#pragma omp parallel num_threads(4) reduction(+ : members)
    members++;
    if (members != 4)
        abort();
}

/* The others wait at the end of the region, but for one that may be at work. */
static void wait_in_region(int has_worker)
{
#pragma omp parallel sections num_threads(4)
    {
#pragma omp section
        receive(0);
#pragma omp section
        if (has_worker) {
            await_go();
            send_to_both();
        }
    }
}

static void be_rank_0(char *way)
{
    if (strcmp(way, "openmp-pool") == 0) {
        leave_idle_pool();
        receive(0);
    } else if (strcmp(way, "openmp-region") == 0) {
        wait_in_region(0);
    } else if (strcmp(way, "openmp-working") == 0) {
        wait_in_region(1);
    } else {
        pthread_t thread;
        if (pthread_create(&thread, NULL, run, way) != 0)
            abort();
        if (strcmp(way, "joined") != 0)
            receive(0);
        pthread_join(thread, NULL);
    }
}

int main(int argc, char **argv)
{
    int level;
    int rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    sem_init(&semaphore, 0, 0);
    printf("ready %d\n", getpid());
    fflush(stdout);
    if (rank == 0)
        be_rank_0(argv[1]);
    else
        receive(0);
    MPI_Finalize();
    return 0;
}
