/* Ports and their names: connecting and disconnecting. */
#include "tests/mpi/dynamic/children.h"
#include "tests/mpi/queries.h"

#include <ctype.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define SELF MPI_COMM_SELF

static void share_port(char port[MPI_MAX_PORT_NAME])
{
    memset(port, 0, MPI_MAX_PORT_NAME);
    if (rank == 0)
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, MPI_MAX_PORT_NAME, MPI_CHAR, 0, WORLD);
}

static void close_shared_port(const char *port)
{
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPI_Close_port(port);
    MPI_Barrier(WORLD);
}

CASE(halves_of_a_job_connect, 2)
{
    char port[MPI_MAX_PORT_NAME];
    share_port(port);
    CHECK(strlen(port) < 256);
    for (const char *c = port; *c; c++)
        CHECK(isgraph(*c));
    MPI_Comm half;
    MPI_Comm inter;
    MPI_Comm_split(WORLD, rank % 2, 0, &half);
    if (rank % 2 == 0)
        MPI_Comm_accept(rank == 0 ? port : NULL, MPI_INFO_NULL, 0, half, &inter);
    else
        MPI_Comm_connect(rank == 1 ? port : NULL, MPI_INFO_NULL, 0, half, &inter);
    exercise(inter, rank % 2);
    MPI_Comm_disconnect(&inter);
    MPI_Comm_free(&half);
    close_shared_port(port);
}

CASE(clients_queue_and_those_that_gave_up_are_passed_over, 2)
{
    char port[MPI_MAX_PORT_NAME];
    share_port(port);
    MPI_Comm inter;
    MPI_Info brief = info_with("timeout", "0.02");
    CHECK_FAILS(MPI_Comm_connect(port, brief, size - 1, WORLD, &inter), MPI_ERR_PORT);
    CHECK(strstr(case_error_text, "time limit"));
    int sum = 0;
    for (int client = 1; rank == 0 && client < size; client++) {
        int theirs;
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, SELF, &inter);
        MPI_Recv(&theirs, 1, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE);
        sum += theirs;
        MPI_Comm_disconnect(&inter);
    }
    if (rank == 0) {
        CHECK_EQUAL(sum, size * (size - 1) / 2);
        CHECK_FAILS(MPI_Comm_accept(port, brief, 0, SELF, &inter), MPI_ERR_PORT);
    } else {
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, SELF, &inter);
        MPI_Send(&rank, 1, MPI_INT, 0, 0, inter);
        MPI_Comm_disconnect(&inter);
    }
    MPI_Info_free(&brief);
    close_shared_port(port);
}

static void check_refused(const char *port)
{
    MPI_Comm inter;
    CHECK_FAILS(MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &inter), MPI_ERR_PORT);
    CHECK(inter == MPI_COMM_NULL);
    CHECK_FAILS(MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &inter), MPI_ERR_PORT);
    CHECK_FAILS(MPI_Close_port(port), MPI_ERR_PORT);
}

CASE(closed_and_damaged_ports_are_refused, 1)
{
    char port[MPI_MAX_PORT_NAME];
    share_port(port);
    MPI_Comm inter;
    MPI_Info info = info_with("timeout", "soon");
    CHECK_FAILS(MPI_Comm_connect(port, info, 0, WORLD, &inter), MPI_ERR_INFO_VALUE);
    MPI_Info_free(&info);
    check_refused("");
    check_refused("not a port");
    close_shared_port(port);
    check_refused(port);
    port[3] = port[3] == 'a' ? 'b' : 'a';
    check_refused(port);
}

CASE(closing_a_port_turns_its_queue_away, 2)
{
    char port[MPI_MAX_PORT_NAME];
    share_port(port);
    MPI_Comm inter;
    if (rank == 0) {
        poll(NULL, 0, 30);
        MPI_Close_port(port);
    } else {
        CHECK_FAILS(MPI_Comm_connect(port, MPI_INFO_NULL, 0, SELF, &inter), MPI_ERR_PORT);
    }
}

CASE(names_are_published_once, 1)
{
    const char *service = "a service=with\nodd 100% text";
    const char *port = "any text; will do";
    char found[MPI_MAX_PORT_NAME];
    if (rank == 0)
        MPI_Publish_name(service, MPI_INFO_NULL, port);
    MPI_Barrier(WORLD);
    MPI_Lookup_name(service, MPI_INFO_NULL, found);
    CHECK(strcmp(found, port) == 0);
    CHECK_FAILS(MPI_Publish_name(service, MPI_INFO_NULL, "other"), MPI_ERR_SERVICE);
    CHECK_FAILS(MPI_Unpublish_name(service, MPI_INFO_NULL, "other"), MPI_ERR_SERVICE);
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPI_Unpublish_name(service, MPI_INFO_NULL, port);
    MPI_Barrier(WORLD);
    CHECK_FAILS(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_ERR_NAME);
    CHECK_FAILS(MPI_Unpublish_name(service, MPI_INFO_NULL, port), MPI_ERR_SERVICE);
}

CASE(disconnecting_finishes_freed_requests, 2)
{
    enum {
        COUNT = 300000
    };
    int *data = case_allocate(COUNT, sizeof *data);
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &comm);
    data[COUNT - 1] = rank;
    if (rank == 1)
        MPI_Isend(data, COUNT, MPI_INT, 0, 0, comm, &request);
    else if (rank == 0)
        MPI_Irecv(data, COUNT, MPI_INT, 1, 0, comm, &request);
    if (rank < 2)
        MPI_Request_free(&request);
    MPI_Comm_disconnect(&comm);
    CHECK_EQUAL(data[COUNT - 1], rank == 0 ? 1 : rank);
}

struct desk {
    pthread_t thread;
    MPI_Comm comm;
    char port[MPI_MAX_PORT_NAME];
};

static void *serve_one(void *argument)
{
    struct desk *desk = argument;
    MPI_Comm client;
    MPI_Comm_accept(desk->port, MPI_INFO_NULL, 0, desk->comm, &client);
    exercise(client, false);
    MPI_Comm_disconnect(&client);
    return NULL;
}

/* The ports are called in the reverse order of their threads' starts. */
THREADED_CASE(threads_accept_on_their_own_ports, 2)
{
    enum {
        DESKS = 3
    };
    struct desk desks[DESKS];
    for (int i = 0; i < DESKS; i++) {
        MPI_Comm_dup(SELF, &desks[i].comm);
        share_port(desks[i].port);
        CHECK(rank > 0 || pthread_create(&desks[i].thread, NULL, serve_one, &desks[i]) == 0);
    }
    for (int i = DESKS - 1; i >= 0; i--) {
        if (rank == 0) {
            pthread_join(desks[i].thread, NULL);
        } else if (rank == 1) {
            MPI_Comm server;
            MPI_Comm_connect(desks[i].port, MPI_INFO_NULL, 0, SELF, &server);
            exercise(server, true);
            MPI_Comm_disconnect(&server);
        }
        MPI_Comm_free(&desks[i].comm);
    }
}

/* Prints its port. The argument may be "orphan", if the client will die. */
BARE_CASE(server)
{
    begin();
    char port[MPI_MAX_PORT_NAME];
    share_port(port);
    if (rank == 0)
        printf("%s\n", port);
    fflush(stdout);
    MPI_Comm clients;
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &clients);
    if (!case_argument) {
        exercise(clients, false);
        end(clients);
        return;
    }
    MPI_Comm_set_errhandler(clients, MPI_ERRORS_RETURN);
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, clients);
    CHECK_FAILS(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, clients, MPI_STATUS_IGNORE),
                MPI_ERR_PROC_ABORTED);
    CHECK(strstr(case_error_text, "of another job"));
    MPI_Finalize();
}

/* The argument is the port. */
BARE_CASE(client)
{
    begin();
    MPI_Comm servers;
    MPI_Comm_connect(case_argument, MPI_INFO_NULL, 0, WORLD, &servers);
    exercise(servers, true);
    end(servers);
}

BARE_CASE(client_that_dies)
{
    begin();
    MPI_Comm servers;
    MPI_Comm_connect(case_argument, MPI_INFO_NULL, 0, WORLD, &servers);
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, servers, MPI_STATUS_IGNORE);
    raise(SIGKILL);
}

BARE_CASE(client_that_is_refused)
{
    begin();
    check_refused(case_argument);
    MPI_Finalize();
}
