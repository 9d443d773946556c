/* The C half of the cases in which the two languages meet. */
#include <mpi.h>
#include <stdint.h>

int c_knows_ignored_status(const void *status, const void *statuses);
int c_count_of_integers(void *status);
intptr_t c_get_address_sized(MPI_Fint comm, int keyval);
int c_get_int(MPI_Fint comm, int keyval);
intptr_t c_get_pointer(MPI_Fint comm, int keyval);
intptr_t c_set_pointer(MPI_Fint comm, int keyval);
int c_create_keyval(void);
intptr_t c_last_deleted(void);

/* Open MPI 4 has no such status in C, and its two in Fortran are alike. */
#if defined(WITH_MPI_F08) && !defined(WITH_OPEN_MPI)
#define WITH_F08_STATUS
#endif

static MPI_Aint last_deleted;

int c_knows_ignored_status(const void *status, const void *statuses)
{
#ifdef WITH_F08_STATUS
    return status == MPI_F08_STATUS_IGNORE && statuses == MPI_F08_STATUSES_IGNORE;
#else
    return status == MPI_F_STATUS_IGNORE && statuses == MPI_F_STATUSES_IGNORE;
#endif
}

int c_count_of_integers(void *status)
{
    MPI_Status converted;
#ifdef WITH_F08_STATUS
    MPI_Status_f082c(status, &converted);
#else
    MPI_Status_f2c(status, &converted);
#endif
    int count;
    MPI_Get_count(&converted, MPI_INTEGER, &count);
    return count;
}

static void *get(MPI_Fint comm, int keyval)
{
    void *value;
    int found;
    MPI_Comm_get_attr(MPI_Comm_f2c(comm), keyval, &value, &found);
    if (!found)
        MPI_Abort(MPI_COMM_WORLD, 2);
    return value;
}

intptr_t c_get_address_sized(MPI_Fint comm, int keyval)
{
    return *(MPI_Aint *)get(comm, keyval);
}

int c_get_int(MPI_Fint comm, int keyval)
{
    return *(int *)get(comm, keyval);
}

intptr_t c_get_pointer(MPI_Fint comm, int keyval)
{
    return (intptr_t)get(comm, keyval);
}

intptr_t c_set_pointer(MPI_Fint comm, int keyval)
{
    static int target;
    MPI_Comm_set_attr(MPI_Comm_f2c(comm), keyval, &target);
    return (intptr_t)&target;
}

static int note_deletion(MPI_Comm comm, int keyval, void *value, void *state)
{
    (void)comm, (void)keyval, (void)state;
    last_deleted = *(MPI_Aint *)value;
    return MPI_SUCCESS;
}

int c_create_keyval(void)
{
    int keyval;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, note_deletion, &keyval, 0);
    return keyval;
}

intptr_t c_last_deleted(void)
{
    return last_deleted;
}
