/*
 * A job in which every rank talks to every other: ten calls of MPI_Alltoallv with blocks of up to
 * 1 KiB. It prints the megabytes that all ranks then use together, and fails on wrong data.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CALLS = 10,
    BLOCK_INTS = 256
};

/* The number after LABEL in a file of /proc. */
static long kilobytes(const char *path, const char *label)
{
    FILE *file = fopen(path, "r");
    char line[256];
    long value = 0;

    if (!file)
        abort();
    while (fgets(line, sizeof line, file))
        if (strncmp(line, label, strlen(label)) == 0)
            value = strtol(line + strlen(label), NULL, 10);
    fclose(file);
    return value;
}

static int *allocate_ints(size_t count)
{
    int *ints = calloc(count, sizeof *ints);

    if (!ints)
        abort();
    return ints;
}

int main(int argc, char **argv)
{
    int rank, ranks, wrong = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int *counts = allocate_ints(ranks), *offsets = allocate_ints(ranks), total = 0;
    for (int other = 0; other < ranks; other++) {
        counts[other] = 1 + (rank + other) * 37 % BLOCK_INTS;
        offsets[other] = total;
        total += counts[other];
    }
    int *out = allocate_ints(total + 1), *in = allocate_ints(total + 1);

    for (int call = 0; call < CALLS; call++) {
        for (int i = 0; i < total; i++)
            out[i] = rank * CALLS + call;
        MPI_Alltoallv(out, counts, offsets, MPI_INT, in, counts, offsets, MPI_INT, MPI_COMM_WORLD);
        for (int other = 0; other < ranks; other++)
            for (int i = 0; i < counts[other]; i++)
                wrong |= in[offsets[other] + i] != other * CALLS + call;
    }

    /* Pss counts a shared page once over all ranks. VmPTE is the page tables. */
    MPI_Barrier(MPI_COMM_WORLD);
    long own =
        kilobytes("/proc/self/smaps_rollup", "Pss:") + kilobytes("/proc/self/status", "VmPTE:");
    long all;
    MPI_Allreduce(&own, &all, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%ld\n", all / 1024);
    free(counts);
    free(offsets);
    free(out);
    free(in);
    MPI_Finalize();
    return wrong;
}
