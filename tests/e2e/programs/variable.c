/* variable NAME: a program that is linked with MPI, and prints a variable of its environment. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int initialized;
    MPI_Initialized(&initialized); /* or the linker would drop the library */
    const char *value = argc > 1 ? getenv(argv[1]) : NULL;
    puts(value ? value : "unset");
    return initialized;
}
