/* Writes two datasets of ROWS rows to the HDF5 file that it is given, one plain and one in chunks.
 * The columns are dealt out to the ranks in turn, and each cell holds its own index. */
#include <hdf5.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROWS = 300,
    OWN_COLUMNS = 50,
};

static int rank;
static int size;

static hid_t checked(hid_t result)
{
    if (result < 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    return result;
}

static void write_grid(hid_t file, const char *name, hid_t creation)
{
    static int cells[ROWS * OWN_COLUMNS];
    static int found[ROWS * OWN_COLUMNS];
    for (int i = 0; i < ROWS * OWN_COLUMNS; i++)
        cells[i] = i * size + rank;
    hsize_t own[] = {ROWS, OWN_COLUMNS};
    hid_t part = checked(H5Screate_simple(2, own, NULL));
    hid_t whole = checked(H5Screate_simple(2, (hsize_t[]){ROWS, own[1] * size}, NULL));
    hid_t set =
        checked(H5Dcreate2(file, name, H5T_NATIVE_INT, whole, H5P_DEFAULT, creation, H5P_DEFAULT));
    checked(H5Sselect_hyperslab(whole, H5S_SELECT_SET, (hsize_t[]){0, rank}, (hsize_t[]){1, size},
                                own, NULL));

    hid_t transfer = checked(H5Pcreate(H5P_DATASET_XFER));
    checked(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
    checked(H5Dwrite(set, H5T_NATIVE_INT, part, whole, transfer, cells));
    H5D_mpio_actual_io_mode_t mode;
    checked(H5Pget_mpio_actual_io_mode(transfer, &mode));
    checked(H5Dread(set, H5T_NATIVE_INT, part, whole, transfer, found));
    if (mode == H5D_MPIO_NO_COLLECTIVE || memcmp(found, cells, sizeof cells) != 0)
        MPI_Abort(MPI_COMM_WORLD, 2);
    checked(H5Pclose(transfer));
    checked(H5Dclose(set));
    checked(H5Sclose(whole));
    checked(H5Sclose(part));
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    hid_t access = checked(H5Pcreate(H5P_FILE_ACCESS));
    checked(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
    hid_t file = checked(H5Fcreate(argv[1], H5F_ACC_TRUNC, H5P_DEFAULT, access));
    hid_t chunks = checked(H5Pcreate(H5P_DATASET_CREATE));
    checked(H5Pset_chunk(chunks, 2, (hsize_t[]){64, 37}));
    write_grid(file, "plain", H5P_DEFAULT);
    write_grid(file, "chunked", chunks);
    checked(H5Pclose(chunks));
    checked(H5Fclose(file));
    checked(H5Pclose(access));

    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    if (rank == 0)
        puts(version);
    MPI_Finalize();
    return 0;
}
