/* MPI_Comm_join. */
#include "tests/mpi/dynamic/children.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* An abstract name, which both sides derive from the parent's process id. */
static struct sockaddr_un meeting_place(int pid)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "volley-join-%d", pid);
    return address;
}

/* The socket is left as it was found. */
static void join_and_talk(int fd, bool high)
{
    MPI_Comm inter;
    MPI_Comm_join(fd, &inter);
    char byte;
    CHECK(write(fd, "x", 1) == 1 && read(fd, &byte, 1) == 1 && byte == 'x');
    close(fd);
    exercise(inter, high);
    MPI_Comm_disconnect(&inter);
}

BARE_CASE(child_that_joins)
{
    MPI_Comm parent = begin();
    int pid;
    MPI_Recv(&pid, 1, MPI_INT, 0, 0, parent, MPI_STATUS_IGNORE);
    MPI_Comm_disconnect(&parent);
    struct sockaddr_un address = meeting_place(pid);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    join_and_talk(fd, true);
    MPI_Finalize();
}

/* Bare, since the child must run on this machine. */
BARE_CASE(jobs_join_over_a_socket)
{
    begin();
    int pid = getpid();
    struct sockaddr_un address = meeting_place(pid);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
          listen(listener, 1) == 0);
    MPI_Comm child = spawn_case("child_that_joins", 1, MPI_INFO_NULL, 0, MPI_COMM_SELF);
    MPI_Send(&pid, 1, MPI_INT, 0, 0, child);
    MPI_Comm_disconnect(&child);
    join_and_talk(accept(listener, NULL, NULL), false);
    MPI_Finalize();
}

CASE(joining_needs_mpi_at_the_other_end, 1)
{
    MPI_Comm inter;
    int pair[2];
    CHECK_FAILS(MPI_Comm_join(-1, &inter), MPI_ERR_ARG);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    CHECK(write(pair[1], "something else", 14) == 14);
    CHECK_FAILS(MPI_Comm_join(pair[0], &inter), MPI_ERR_OTHER);
    close(pair[1]);
    CHECK_FAILS(MPI_Comm_join(pair[0], &inter), MPI_ERR_OTHER);
    close(pair[0]);
}
