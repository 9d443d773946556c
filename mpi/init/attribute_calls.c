/* The attribute calls of communicators and datatypes, and the predefined attributes. */
#include "mpi/api/calls.h"
#include "mpi/datatype/datatype.h"
#include "mpi/object/comm.h"
#include "mpi/object/error_codes.h"
#include "mpi/util/timing.h"
#include "mpi/wireup/wireup.h"

#include <limits.h>

/* They cost a request each, which few programs need. */
static struct {
    int appnum;
    int universe_size;
} launch;

static void ask_launcher(void)
{
    launch.appnum = wireup_appnum();
    launch.universe_size = wireup_universe_size();
}

/* Returns whether KEYVAL is predefined. If it has no value, *VALUE is NULL. */
static bool find_predefined(int keyval, const int **value)
{
    static const int tag_ub = INT_MAX;
    static const int truth[] = {false, true};
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    switch (keyval) {
    case MPI_TAG_UB:
        *value = &tag_ub;
        return true;
    case MPI_HOST:
        *value = &IN_ABI(MPI_PROC_NULL);
        return true;
    case MPI_IO:
        *value = &IN_ABI(MPI_ANY_SOURCE);
        return true;
    case MPI_WTIME_IS_GLOBAL:
        *value = &truth[job.node_count == 1 || timing_is_simulated];
        return true;
    case MPI_LASTUSEDCODE:
        *value = error_last_used_class();
        return true;
    case MPI_APPNUM:
        pthread_once(&once, ask_launcher);
        *value = launch.appnum >= 0 ? &launch.appnum : NULL;
        return true;
    case MPI_UNIVERSE_SIZE:
        pthread_once(&once, ask_launcher);
        *value = launch.universe_size > 0 ? &launch.universe_size : NULL;
        return true;
    default:
        return false;
    }
}

int mpi_comm_create_keyval(user_function *comm_copy_attr_fn, user_function *comm_delete_attr_fn,
                           int *comm_keyval, void *extra_state)
{
    *comm_keyval = keyval_create(OBJECT_COMM, comm_copy_attr_fn, comm_delete_attr_fn, extra_state);
    return MPI_SUCCESS;
}

int mpi_comm_free_keyval(int *comm_keyval)
{
    return keyval_free(OBJECT_COMM, comm_keyval);
}

int mpi_comm_set_attr(struct comm *comm, int comm_keyval, void *attribute_val)
{
    return attributes_set(&comm->object, &comm->attributes, comm_keyval,
                          (struct attribute_value){.bits = attribute_val});
}

int mpi_comm_get_attr(struct comm *comm, int comm_keyval, void *attribute_val, int *flag)
{
    const int *value;
    if (!find_predefined(comm_keyval, &value))
        return attributes_get(&comm->object, &comm->attributes, comm_keyval, attribute_val, flag);
    *flag = value != NULL;
    if (value)
        *(const int **)attribute_val = value;
    return MPI_SUCCESS;
}

int mpi_comm_delete_attr(struct comm *comm, int comm_keyval)
{
    return attributes_delete(&comm->object, &comm->attributes, comm_keyval);
}

int mpi_type_create_keyval(user_function *type_copy_attr_fn, user_function *type_delete_attr_fn,
                           int *type_keyval, void *extra_state)
{
    *type_keyval =
        keyval_create(OBJECT_DATATYPE, type_copy_attr_fn, type_delete_attr_fn, extra_state);
    return MPI_SUCCESS;
}

int mpi_type_free_keyval(int *type_keyval)
{
    return keyval_free(OBJECT_DATATYPE, type_keyval);
}

int mpi_type_set_attr(struct datatype *datatype, int type_keyval, void *attribute_val)
{
    return attributes_set(&datatype->object, &datatype->attributes, type_keyval,
                          (struct attribute_value){.bits = attribute_val});
}

int mpi_type_get_attr(struct datatype *datatype, int type_keyval, void *attribute_val, int *flag)
{
    return attributes_get(&datatype->object, &datatype->attributes, type_keyval, attribute_val,
                          flag);
}

int mpi_type_delete_attr(struct datatype *datatype, int type_keyval)
{
    return attributes_delete(&datatype->object, &datatype->attributes, type_keyval);
}
