/* device-rate: the rate of large messages between the device buffers of two ranks, as a ratio to
 * that of a bare cuMemcpy in the same run. scripts/check-gpu builds and runs it.
 *
 * usage: mpiexec -n 2 device-rate ipc|staged MEBIBYTES TARGET
 *
 * The first argument only says which copy to compare with: one inside the device, or the slower of
 * those to and from pinned memory. The status is 1 if the ratio is below TARGET. Both ranks use the
 * first device. Each figure is the median of several repetitions. */
#include "tests/cuda/loader.h"

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WINDOW = 4,
    REPETITIONS = 9,
    FILLING = 0x5a,
};

static int rank;
static int length;

static void copy(CUdeviceptr to, CUdeviceptr from)
{
    for (int i = 0; i < WINDOW; i++)
        CUDA(cuMemcpy(to, from, length));
    CUDA(cuStreamSynchronize(NULL));
}

static void transfer(CUdeviceptr to, CUdeviceptr from)
{
    for (int i = 0; i < WINDOW; i++) {
        if (rank == 0)
            MPI_Send(pointer_to(from), length, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(pointer_to(to), length, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static int compare(const void *first, const void *second)
{
    double a = *(const double *)first;
    double b = *(const double *)second;
    return (a > b) - (a < b);
}

/* In GB/s. */
static double rate_of(void (*move)(CUdeviceptr, CUdeviceptr), CUdeviceptr to, CUdeviceptr from)
{
    double seconds[REPETITIONS];
    for (int i = 0; i < REPETITIONS; i++) {
        double start = MPI_Wtime();
        move(to, from);
        seconds[i] = MPI_Wtime() - start;
    }
    qsort(seconds, REPETITIONS, sizeof *seconds, compare);
    return 1e-9 * WINDOW * length / seconds[REPETITIONS / 2];
}

static double bare_rate(bool is_staged, CUdeviceptr in, CUdeviceptr out, CUdeviceptr pinned)
{
    if (!is_staged)
        return rate_of(copy, in, out);
    double down = rate_of(copy, pinned, out);
    double up = rate_of(copy, in, pinned);
    return down < up ? down : up;
}

static bool has_arrived(CUdeviceptr in, unsigned char *pinned)
{
    CUDA(cuMemcpy((CUdeviceptr)pinned, in, length));
    return pinned[0] == FILLING && memcmp(pinned, pinned + 1, length - 1) == 0;
}

int main(int argc, char **argv)
{
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long mebibytes = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
    if (size != 2 || mebibytes < 1 || mebibytes > 2047) {
        fprintf(stderr, "usage: mpiexec -n 2 device-rate ipc|staged MEBIBYTES TARGET\n");
        return 2;
    }
    length = (int)mebibytes << 20;

    CUdeviceptr out;
    CUdeviceptr in;
    void *pinned;
    cuda_use_device(0);
    CUDA(cuMemAlloc_v2(&out, length));
    CUDA(cuMemAlloc_v2(&in, length));
    CUDA(cuMemHostAlloc(&pinned, length, 0));
    memset(pinned, rank == 0 ? FILLING : 0, length);
    CUDA(cuMemcpy(out, (CUdeviceptr)pinned, length));
    CUDA(cuMemcpy(in, (CUdeviceptr)pinned, length));

    bool passes;
    double rate = rate_of(transfer, in, out);
    if (rank == 0) {
        MPI_Barrier(MPI_COMM_WORLD); /* The device is idle from here on. */
        double bare = bare_rate(strcmp(argv[1], "staged") == 0, in, out, (CUdeviceptr)pinned);
        printf("%s, %ld MiB: %.2f GB/s, cuMemcpy %.2f GB/s, ratio %.2f\n", argv[1], mebibytes, rate,
               bare, rate / bare);
        passes = rate / bare >= strtod(argv[3], NULL);
    } else {
        passes = has_arrived(in, pinned);
        if (!passes)
            fprintf(stderr, "the message that arrived is wrong\n");
        MPI_Barrier(MPI_COMM_WORLD);
    }

    MPI_Finalize();
    CUDA(cuMemFree_v2(out));
    CUDA(cuMemFree_v2(in));
    CUDA(cuMemFreeHost(pinned));
    return !passes;
}
