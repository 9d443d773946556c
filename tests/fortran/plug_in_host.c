/* Loads each plug-in that is named, with no symbols shared between them, and prints its result.
 * Then prints what their Fortran layer has told the library. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int i = 1; i < argc; i++) {
        void *plug_in = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        int (*sum_in_place)(void) = plug_in ? (int (*)(void))dlsym(plug_in, "sum_in_place") : NULL;
        printf("%d ", sum_in_place ? sum_in_place() : -1);
    }

    MPI_Info info;
    char supported[8];
    int length = sizeof supported, flag, true_value, false_value;
    MPI_Abi_get_fortran_info(&info);
    MPI_Info_get_string(info, "mpi_real8_supported", &length, supported, &flag);
    MPI_Info_free(&info);
    MPI_Abi_get_fortran_booleans(sizeof true_value, &true_value, &false_value, &flag);
    printf("%s %d\n", supported, flag && true_value == 1);
    MPI_Finalize();
    return 0;
}
