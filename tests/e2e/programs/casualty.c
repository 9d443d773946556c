/* Ranks pass messages round a ring for ever, until rank 5 dies: of the signal whose number follows
 * "raise", or with the status that follows "exit". */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CASUALTY = 5,
    LAST_ROUND = 20,
};

static void die(const char *how, int number)
{
    if (strcmp(how, "exit") == 0)
        _exit(number);
    signal(number, SIG_DFL); /* MPI libraries print a backtrace */
    raise(number);
}

int main(int argc, char **argv)
{
    int rank;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int round = 0;; round++) {
        if (rank == CASUALTY && round == LAST_ROUND)
            die(argv[1], atoi(argv[2]));
        int token = rank;
        MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % size, 0, (rank + size - 1) % size, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}
