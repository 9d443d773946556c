/* The launcher's process sets. */
#include "tests/mpi/case.h"

#include <stdio.h>

/* The first member of each of the launcher's sets prints its name, and the members' ranks. */
BARE_CASE(print_process_sets)
{
    MPI_Session session;
    MPI_Group world;
    int count;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_rank(world, &rank);
    MPI_Group_free(&world);
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    for (int n = 2; n < count; n++) {
        char name[MPI_MAX_PSET_NAME_LEN];
        MPI_Group group;
        MPI_Comm comm;
        int place;
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &(int){sizeof name}, name);
        MPI_Group_from_session_pset(session, name, &group);
        MPI_Group_rank(group, &place);
        MPI_Group_size(group, &size);
        MPI_Comm_create_from_group(group, name, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        MPI_Group_free(&group);
        if (comm == MPI_COMM_NULL)
            continue;
        int *ranks = case_allocate(size, sizeof *ranks);
        MPI_Gather(&rank, 1, MPI_INT, ranks, 1, MPI_INT, 0, comm);
        MPI_Comm_disconnect(&comm);
        if (place > 0)
            continue;
        printf("%s", name);
        for (int i = 0; i < size; i++)
            printf(" %d", ranks[i]);
        printf("\n");
    }
    MPI_Session_finalize(&session);
}
