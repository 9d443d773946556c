/*
 * How far apart the cores of ranks 0 and 1 are at this moment.
 *
 * A cache line passes in about 30 ns between cores that share a cache, and takes several times as
 * long between cores that do not. The best way to move data differs too. The CPUs of a virtual
 * machine change from one kind to the other while a job runs.
 */
#include "bench.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PROBES = 3,
    ROUND_TRIPS = 60,
    FAR_NANOSECONDS = 85
};

static atomic_long *shared_counter;

/* The counter is in a file of the working directory, so that no library has a part in it. */
void distance_open(void)
{
    char path[] = "distance.XXXXXX";
    int fd = -1;

    if (rank == 0) {
        fd = mkstemp(path);
        if (fd < 0 || ftruncate(fd, PAGE_BYTES) < 0)
            MPI_Abort(WORLD, 2);
    }
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, WORLD);
    if (rank != 0)
        fd = open(path, O_RDWR);
    shared_counter = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared_counter == MAP_FAILED)
        MPI_Abort(WORLD, 2);
    close(fd);
    MPI_Barrier(WORLD);
    if (rank == 0)
        unlink(path);
}

static double nanoseconds_to_pass_a_line(void)
{
    static long count;
    double start = MPI_Wtime();

    for (int i = 0; i < ROUND_TRIPS; i++, count += 2) {
        while (*shared_counter != count + rank)
            continue;
        *shared_counter = count + rank + 1;
    }
    return (MPI_Wtime() - start) * 1e9 / (2 * ROUND_TRIPS);
}

/* An interrupt can slow one probe, so the cores are far apart only if all probes say so. */
enum distance distance_now(void)
{
    int far = 1;

    if (!shared_counter)
        return DISTANCE_ANY;
    MPI_Barrier(WORLD);
    for (int probe = 0; probe < PROBES && rank < 2; probe++)
        far &= nanoseconds_to_pass_a_line() > FAR_NANOSECONDS;
    MPI_Bcast(&far, 1, MPI_INT, 0, WORLD);
    return far ? DISTANCE_FAR : DISTANCE_NEAR;
}
