/* Jobs in which one rank crashes, and the others fail because of it. */
#include "base/error.h"
#include "tests/mpi/case.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CASUALTY = 1
};

static void crash(int unused UNUSED)
{
    signal(SIGSEGV, SIG_DFL); /* a sanitizer would exit instead */
    raise(SIGSEGV);
}

/* The argument is the rank that crashes, while the last one keeps all the others in MPI_Init. */
BARE_CASE(a_rank_crashes_inside_init)
{
    const char *own_rank = getenv("PMI_RANK");
    const char *job_size = getenv("PMI_SIZE");
    CHECK(own_rank && job_size);
    signal(SIGALRM, crash);
    if (strcmp(own_rank, case_argument) == 0)
        ualarm(300000, 0);
    if (strtol(own_rank, NULL, 10) == strtol(job_size, NULL, 10) - 1)
        usleep(600000);
    MPI_Init(NULL, NULL);
    MPI_Finalize();
}

static void crash_if_casualty(void)
{
    MPI_Barrier(WORLD);
    if (rank == CASUALTY)
        crash(0);
}

static int fail_in_window(void)
{
    MPI_Win window;
    MPI_Win_create(&rank, sizeof rank, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    crash_if_casualty();
    return MPI_Win_fence(0, window);
}

static int fail_in_file(void)
{
    MPI_File file;
    MPI_File_open(WORLD, "file", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    crash_if_casualty();
    MPI_File_write_at_all(file, rank, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    return MPI_File_close(&file);
}

static int fail_in(const char *where)
{
    if (strcmp(where, "window") == 0)
        return fail_in_window();
    if (strcmp(where, "file") == 0)
        return fail_in_file();
    crash_if_casualty();
    if (strcmp(where, "collective") == 0)
        return MPI_Barrier(WORLD);
    /* Each waits for the one before it, so that most ranks lose a victim. */
    return MPI_Recv(NULL, 0, MPI_INT, (rank + size - 1) % size, 0, WORLD, MPI_STATUS_IGNORE);
}

/* As bindings for other languages do, the ranks take the error and then end in a way of their own.
 * The argument is "receive", "collective", "window" or "file". */
BARE_CASE(the_victims_of_a_crash_give_up_at_once)
{
    case_start_mpi();
    case_let_errors_return();
    CHECK(fail_in(case_argument) != MPI_SUCCESS);
    if (rank == 0)
        MPI_Abort(WORLD, 7);
    if (rank == 2)
        _exit(8);
    raise(SIGKILL);
}
