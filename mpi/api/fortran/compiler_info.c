/* Tells the library about the Fortran compiler, as MPI_Abi_get_fortran_info and
 * MPI_Abi_get_fortran_booleans then report it. */
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    KIND_MAX = 16
};

/* From the module volley_mpi_types. Bit N is set if there is a kind of N bytes. */
extern const int volley_logical_kinds, volley_integer_kinds, volley_real_kinds;

static void set_supported(MPI_Info info, const char *type, int size, bool is_supported)
{
    char key[MPI_MAX_INFO_KEY];
    snprintf(key, sizeof key, "mpi_%s%d_supported", type, size);
    PMPI_Info_set(info, key, is_supported ? "true" : "false");
}

static void set_info(void)
{
    MPI_Info info;
    PMPI_Info_create(&info);
    PMPI_Info_set(info, "mpi_logical_size", "4");
    PMPI_Info_set(info, "mpi_integer_size", "4");
    PMPI_Info_set(info, "mpi_real_size", "4");
    PMPI_Info_set(info, "mpi_double_precision_size", "8");
    PMPI_Info_set(info, "mpi_double_complex_supported", "true");
    for (int kind = 1; kind <= KIND_MAX; kind *= 2) {
        set_supported(info, "logical", kind, volley_logical_kinds >> kind & 1);
        set_supported(info, "integer", kind, volley_integer_kinds >> kind & 1);
        if (kind > 1) {
            set_supported(info, "real", kind, volley_real_kinds >> kind & 1);
            set_supported(info, "complex", 2 * kind, volley_real_kinds >> kind & 1);
        }
    }
    PMPI_Abi_set_fortran_info(info);
    PMPI_Info_free(&info);
}

static void set_booleans(int kind)
{
    unsigned char true_value[KIND_MAX] = {0}, false_value[KIND_MAX] = {0};
    int is_set;
    PMPI_Abi_get_fortran_booleans(kind, true_value, false_value, &is_set);
    if (is_set)
        return;
    true_value[__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0 : kind - 1] = 1;
    PMPI_Abi_set_fortran_booleans(kind, true_value, false_value);
}

/* Another Fortran layer in the process may have been first. */
__attribute__((constructor)) static void describe_compiler(void)
{
    MPI_Info known;
    PMPI_Abi_get_fortran_info(&known);
    if (known == MPI_INFO_NULL)
        set_info();
    else
        PMPI_Info_free(&known);
    for (int kind = 1; kind <= KIND_MAX; kind *= 2) {
        if (volley_logical_kinds >> kind & 1)
            set_booleans(kind);
    }
}
