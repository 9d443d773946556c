/* Rank 1 crashes in the way that the argument names, while the others wait for it. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const int read_only = 1;

/* Not a null pointer, which UndefinedBehaviorSanitizer would catch first. */
static int *volatile nowhere = (int *)&read_only;

static void *fault(void *unused)
{
    *nowhere = 1; /* the fault */
    return unused;
}

static int overflow(int depth)
{
    volatile int room[64] = {depth};
    return depth < 0 ? 0 : overflow(depth + 1) + room[0];
}

/* As the runtimes of gfortran and Open MPI do. */
static void raise_again(int number)
{
    fputs("own handler\n", stderr);
    signal(number, SIG_DFL);
    raise(number);
}

static void crash(const char *way)
{
    pthread_t thread;
    if (strcmp(way, "abort") == 0)
        abort();
    if (strcmp(way, "overflow") == 0)
        overflow(0);
    if (strcmp(way, "thread") == 0 && pthread_create(&thread, NULL, fault, NULL) == 0)
        pthread_join(thread, NULL);
    if (strcmp(way, "handler") == 0) {
        struct sigaction old;
        sigaction(SIGSEGV, NULL, &old);
        if (old.sa_handler == SIG_DFL)
            sigaction(SIGSEGV,
                      &(struct sigaction){.sa_handler = raise_again, .sa_flags = SA_NODEFER}, NULL);
    }
    fault(NULL);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1 || strcmp(argv[1], "all") == 0)
        crash(argv[1]);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
