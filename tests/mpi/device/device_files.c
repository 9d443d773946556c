/* Files that are written from the device and read to it. */
#include "tests/mpi/device/gpu.h"
#include "tests/mpi/io/scratch.h"

CASE(a_file_is_written_from_the_device_and_read_to_it, 1)
{
    MPI_File file = scratch_open();
    MPI_Offset offset = (MPI_Offset)rank * LARGE;
    const void *out = gpu_copy_of(ON_DEVICE, noise(0) + offset, LARGE);
    void *in = gpu_zeros(ON_DEVICE, LARGE);
    MPI_Request request;
    MPI_File_write_at(file, offset, out, LARGE, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    scratch_expect(noise(0), (size_t)size * LARGE);
    MPI_File_iread_at(file, offset, in, LARGE, MPI_BYTE, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(gpu_holds(in, noise(0) + offset, LARGE));
    scratch_close(&file);
    gpu_free_all();
}

CASE(a_collective_write_merges_device_and_host_buffers, 1)
{
    enum {
        COUNT = 20001,
        LENGTH = COUNT * sizeof(int)
    };
    MPI_File file = scratch_open();
    const int *numbers = interleaved_numbers(COUNT);
    const void *out = gpu_copy_of(rank == 1 ? ON_HOST : ON_DEVICE, numbers, LENGTH);
    void *in = gpu_zeros(ON_DEVICE, LENGTH);
    view_interleaved(file, "native");
    MPI_File_write_at_all(file, 0, out, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    expect_numbers(COUNT * size);
    MPI_File_read_at_all(file, 0, in, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(gpu_holds(in, numbers, LENGTH));
    scratch_close(&file);
    gpu_free_all();
}

CASE(a_short_read_leaves_the_gaps_and_the_rest_of_a_device_buffer, 1)
{
    MPI_File file = scratch_open();
    void *in = gpu_copy_of(ON_DEVICE, "..........", 10);
    MPI_Datatype every_other;
    MPI_Type_vector(5, 1, 2, MPI_BYTE, &every_other);
    MPI_Type_commit(&every_other);
    scratch_fill("abc", 3);
    MPI_File_read_at(file, 0, in, 1, every_other, MPI_STATUS_IGNORE);
    CHECK(gpu_holds(in, "a.b.c.....", 10));
    MPI_Type_free(&every_other);
    scratch_close(&file);
    gpu_free_all();
}
