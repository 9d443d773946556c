#include "mpi/dynamic/ports.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/comm/comm_create.h"
#include "mpi/object/checks.h"
#include "mpi/transport/socket/token_listener.h"
#include "mpi/util/cvars.h"
#include "mpi/util/timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

_Static_assert(PEER_ADDRESS_SIZE <= 256, "a port's name fits in MPI_MAX_PORT_NAME of every ABI");

/* A client that waits answers at once. One that has been stopped must not hold up the queue. */
#define ANSWER_TIMEOUT (60 * SECOND)

struct port {
    struct list_link link;
    struct token_listener *listener;
    char name[PEER_ADDRESS_SIZE];
};

/* Guards the list, and the listeners in it. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct list ports;

static struct port *find(const char *name)
{
    for (struct list_link *link = ports.first; link; link = link->next) {
        struct port *port = CONTAINER_OF(link, struct port, link);
        if (text_equal(port->name, name))
            return port;
    }
    return NULL;
}

static int refuse_unknown_port(void)
{
    return fail(MPI_ERR_PORT, "port_name is not a port that this process has open");
}

int port_open(char name[PEER_ADDRESS_SIZE])
{
    struct error err;
    struct token_listener *listener = token_listener_open(name, &err);
    if (!listener)
        return fail(MPI_ERR_PORT, "%s", err.text);
    struct port *port = memory_zeroed(1, sizeof *port);
    port->listener = listener;
    snprintf(port->name, sizeof port->name, "%s", name);
    pthread_mutex_lock(&mutex);
    list_append(&ports, &port->link);
    pthread_mutex_unlock(&mutex);
    return MPI_SUCCESS;
}

static void destroy(struct port *port)
{
    list_remove(&ports, &port->link);
    token_listener_close(port->listener);
    free(port);
}

int port_close(const char *name)
{
    pthread_mutex_lock(&mutex);
    struct port *port = find(name);
    int code = port ? MPI_SUCCESS : refuse_unknown_port();
    if (port)
        destroy(port);
    pthread_mutex_unlock(&mutex);
    return code;
}

void ports_close_all(void)
{
    pthread_mutex_lock(&mutex);
    for (struct list_link *link = ports.first, *next; link; link = next) {
        next = link->next;
        destroy(CONTAINER_OF(link, struct port, link));
    }
    pthread_mutex_unlock(&mutex);
}

static void adopt_socket(struct leader_socket *leader, int fd, int64_t deadline)
{
    socket_keep_alive(fd);
    leader->fd = fd;
    leader->deadline = deadline;
}

static void close_socket(struct leader_socket *leader)
{
    if (leader->fd >= 0)
        close(leader->fd);
    leader->fd = -1;
}

/* The server speaks first, and the client may give up until it has heard that. So one that answers
 * is committed, and one that has given up is passed over. */
static bool greet_client(struct leader_socket *leader, int fd)
{
    adopt_socket(leader, fd, timing_now() + ANSWER_TIMEOUT);
    bool answered = !leader->bridge.swap(&leader->bridge, "", 1, NULL, 0) &&
                    !leader_socket_swap_versions(leader);
    leader->deadline = NO_DEADLINE;
    if (!answered)
        close_socket(leader);
    return answered;
}

int port_accept(const char *name, int64_t deadline, struct leader_socket *leader)
{
    *leader = leader_socket_on(-1, MPI_ERR_PORT);
    for (int sleep_ms = 0;;) {
        /* Another thread may close the port at any time. */
        pthread_mutex_lock(&mutex);
        const struct port *port = find(name);
        struct hello hello;
        int fd = port ? token_listener_admit(port->listener, &hello) : -1;
        int events = port ? token_listener_descriptor(port->listener) : -1;
        pthread_mutex_unlock(&mutex);
        if (events < 0)
            return refuse_unknown_port();
        if (fd == LISTENER_NO_DESCRIPTOR)
            error_fatal(TOO_MANY_CONNECTIONS);
        if ((fd >= 0 && greet_client(leader, fd)) || timing_now() > deadline)
            return MPI_SUCCESS;
        leader_socket_await(events, POLLIN, &sleep_ms);
    }
}

static int await_server_greeting(struct leader_socket *leader, const struct hello *hello)
{
    char byte;
    if (leader->bridge.swap(&leader->bridge, hello, sizeof *hello, &byte, sizeof byte) ==
        MPI_SUCCESS)
        return MPI_SUCCESS;
    if (timing_now() > leader->deadline)
        return fail(MPI_ERR_PORT, "the port's owner has not accepted within the time limit");
    return fail(MPI_ERR_PORT, "the port has been closed, or its owner has gone");
}

/* Returns the connection, and the token to show on it. */
static int dial_port(const char *name, int64_t deadline, struct token *token, struct error *err)
{
    struct address_dial target;
    if (address_prepare_dial(name, &target, err) < 0)
        return -1;
    *token = target.token;
    enum dial_state state;
    int sleep_ms = 0;
    while ((state = dial_advance(&target.dial)) == DIAL_UNDER_WAY && timing_now() < deadline)
        leader_socket_await(-1, 0, &sleep_ms);
    int fd = -1;
    if (state == DIAL_CONNECTED)
        fd = address_take_connection(&target);
    else if (state == DIAL_NO_DESCRIPTOR)
        error_from_errno(err, "cannot open a socket");
    else
        dial_explain(&target.dial, err);
    dial_stop(&target.dial);
    return fd;
}

int port_connect(const char *name, int64_t deadline, struct leader_socket *leader)
{
    *leader = leader_socket_on(-1, MPI_ERR_PORT);
    struct error err;
    struct hello hello = {.client = peer_name_of(job.self.rank)};
    int fd = dial_port(name, deadline, &hello.token, &err);
    if (fd < 0)
        return fail(MPI_ERR_PORT, "port_name leads to no open port: %s", err.text);
    adopt_socket(leader, fd, deadline);
    int code = await_server_greeting(leader, &hello);
    leader->deadline = NO_DEADLINE;
    if (code || (code = leader_socket_swap_versions(leader)))
        close_socket(leader);
    return code;
}

int port_create_intercomm(struct comm *comm, int root, struct leader_socket *leader, int code,
                          struct comm **intercomm)
{
    code = intercomm_handshake(comm, root, &leader->bridge, code, intercomm);
    close_socket(leader);
    return code;
}

static int check_not_simulated(void)
{
    if (!timing_is_simulated)
        return MPI_SUCCESS;
    return fail(MPI_ERR_UNSUPPORTED_OPERATION,
                "spawning, ports and MPI_Comm_join are not simulated");
}

int port_check_root(const struct comm *comm, int root)
{
    int code;
    if ((code = check_not_simulated()) || (code = comm_check_intra(comm, "comm")))
        return code;
    return check_root(root, "root", comm);
}

int mpi_open_port(struct info *info UNUSED, char *port_name)
{
    int code;
    if ((code = check_started()) || (code = check_not_simulated()))
        return code;
    return port_open(port_name);
}

int mpi_close_port(const char *port_name)
{
    return port_close(port_name);
}

static int accept_as_root(const char *port_name, struct info *info, struct leader_socket *leader)
{
    int64_t deadline;
    int code;
    if ((code = check_pointer(port_name, "port_name")) ||
        (code = leader_socket_read_deadline(info, 0, &deadline)) ||
        (code = port_accept(port_name, deadline, leader)))
        return code;
    if (leader->fd < 0)
        return fail(MPI_ERR_PORT, "no client has connected within the time limit");
    return MPI_SUCCESS;
}

int mpi_comm_accept(const char *port_name, struct info *info, int root, struct comm *comm,
                    struct comm **newcomm)
{
    int code = port_check_root(comm, root);
    if (code)
        return code;
    struct leader_socket leader = leader_socket_on(-1, MPI_ERR_PORT);
    if (comm->rank == root)
        code = accept_as_root(port_name, info, &leader);
    return port_create_intercomm(comm, root, &leader, code, newcomm);
}

static int connect_as_root(const char *port_name, struct info *info, struct leader_socket *leader)
{
    int64_t deadline;
    int code;
    if ((code = check_pointer(port_name, "port_name")) ||
        (code = leader_socket_read_deadline(info, cvars.connect_timeout, &deadline)))
        return code;
    return port_connect(port_name, deadline, leader);
}

int mpi_comm_connect(const char *port_name, struct info *info, int root, struct comm *comm,
                     struct comm **newcomm)
{
    int code = port_check_root(comm, root);
    if (code)
        return code;
    struct leader_socket leader = leader_socket_on(-1, MPI_ERR_PORT);
    if (comm->rank == root)
        code = connect_as_root(port_name, info, &leader);
    return port_create_intercomm(comm, root, &leader, code, newcomm);
}

int mpi_comm_join(int fd, struct comm **intercomm)
{
    int code;
    if ((code = check_started()) || (code = check_not_simulated()))
        return code;
    int type = 0;
    getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    if (type != SOCK_STREAM)
        return fail(MPI_ERR_ARG, "fd is %d, which is no stream socket", fd);
    struct leader_socket leader = leader_socket_on(fd, MPI_ERR_OTHER);
    struct group *alone = group_create(&job.self.rank, 1);
    struct comm *self =
        comm_create(OBJECT_FIND(OBJECT_COMM, MPI_COMM_SELF), alone, NULL, comm_draw_context());
    code = intercomm_handshake(self, 0, &leader.bridge, leader_socket_swap_versions(&leader),
                               intercomm);
    object_release(self);
    object_release(alone);
    return code;
}
