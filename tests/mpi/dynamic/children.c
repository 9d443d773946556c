#include "tests/mpi/dynamic/children.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    LARGE = 100000, /* ints: too many to be sent eagerly */
    ROUNDS = 8,     /* enough for collectives to get their shared memory */
};

char *own_program(void)
{
    static char path[PATH_MAX];
    CHECK(path[0] || readlink("/proc/self/exe", path, sizeof path - 1) > 0);
    return path;
}

MPI_Comm spawn_case(const char *name, int count, MPI_Info info, int root, MPI_Comm comm)
{
    char *arguments[] = {"--bare", (char *)name, NULL};
    MPI_Comm children;
    MPI_Comm_spawn(own_program(), arguments, count, info, root, comm, &children,
                   MPI_ERRCODES_IGNORE);
    return children;
}

MPI_Comm begin(void)
{
    case_start_mpi();
    MPI_Comm parents;
    MPI_Comm_get_parent(&parents);
    return parents;
}

void end(MPI_Comm others)
{
    MPI_Comm_disconnect(&others);
    CHECK(others == MPI_COMM_NULL);
    MPI_Comm_get_parent(&others);
    CHECK(others == MPI_COMM_NULL);
    MPI_Finalize();
}

static void swap_with_all(MPI_Comm inter, int count)
{
    int own;
    int others;
    MPI_Comm_rank(inter, &own);
    MPI_Comm_remote_size(inter, &others);
    int *out = calloc(2 * (size_t)count, sizeof *out);
    CHECK(out);
    int *in = out + count;
    for (int other = 0; other < others; other++) {
        out[count - 1] = 100 * own + other;
        MPI_Sendrecv(out, count, MPI_INT, other, 0, in, count, MPI_INT, other, 0, inter,
                     MPI_STATUS_IGNORE);
        CHECK_EQUAL(in[count - 1], 100 * other + own);
    }
    free(out);
}

void exercise(MPI_Comm inter, bool high)
{
    swap_with_all(inter, 1);
    swap_with_all(inter, LARGE);
    MPI_Comm all;
    int place;
    int count;
    MPI_Intercomm_merge(inter, high, &all);
    MPI_Comm_rank(all, &place);
    MPI_Comm_size(all, &count);
    for (int round = 0; round < ROUNDS; round++) {
        int sum;
        MPI_Allreduce(&place, &sum, 1, MPI_INT, MPI_SUM, all);
        CHECK_EQUAL(sum, count * (count - 1) / 2);
        int root = place;
        MPI_Bcast(&root, 1, MPI_INT, round % count, all);
        CHECK_EQUAL(root, round % count);
    }
    MPI_Comm_free(&all);
}
