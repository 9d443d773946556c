/* Prints a line before MPI_Init and one after it, and flushes neither. Then it is killed, or with
 * an argument waits to be. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    puts("before");
    MPI_Init(&argc, &argv);
    puts("after");
    if (argc > 1)
        pause();
    raise(SIGKILL);
}
