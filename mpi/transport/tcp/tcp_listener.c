#include "mpi/transport/tcp/tcp_listener.h"

#include "base/list.h"
#include "base/memory.h"
#include "mpi/object/errors.h"
#include "process/descriptors.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    CALLERS_MAX = 128,
    SILENCE_SECONDS = 30,
};

struct unverified_connection {
    struct list_link link;
    int fd;
    size_t received;
    struct hello hello;
};

struct tcp_listener {
    int listener;
    int events;
    struct token token;
    struct list callers; /* oldest first */
    int caller_count;
};

static int watch(const struct tcp_listener *server, int fd, struct unverified_connection *caller)
{
    return epoll_ctl(server->events, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){EPOLLIN, {.ptr = caller}});
}

struct tcp_listener *tcp_listener_open(char address[PEER_ADDRESS_SIZE], struct error *err)
{
    struct token token;
    int listener = address_listen(&token, address, err);
    if (listener < 0)
        return NULL;
    /* The kernel keeps callers that have said nothing, which no rank does for long. */
    setsockopt(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){SILENCE_SECONDS}, sizeof(int));
    struct tcp_listener *server = memory_zeroed(1, sizeof *server);
    *server = (struct tcp_listener){.listener = listener,
                                    .events = descriptors_above_stdio(epoll_create1(EPOLL_CLOEXEC)),
                                    .token = token};
    if (server->events >= 0 && watch(server, listener, NULL) == 0)
        return server;
    error_from_errno(err, "cannot listen for TCP connections");
    tcp_listener_close(server);
    return NULL;
}

int tcp_listener_descriptor(const struct tcp_listener *server)
{
    return server->events;
}

/* Returns its descriptor. */
static int dismiss(struct tcp_listener *server, struct unverified_connection *caller)
{
    int fd = caller->fd;
    epoll_ctl(server->events, EPOLL_CTL_DEL, fd, NULL);
    list_remove(&server->callers, &caller->link);
    server->caller_count--;
    free(caller);
    return fd;
}

void tcp_listener_close(struct tcp_listener *server)
{
    for (struct list_link *link = server->callers.first, *next; link; link = next) {
        next = link->next;
        close(dismiss(server, CONTAINER_OF(link, struct unverified_connection, link)));
    }
    /* A process that we have forked may have the listener too. */
    shutdown(server->listener, SHUT_RDWR);
    close(server->listener);
    if (server->events >= 0)
        close(server->events);
    free(server);
}

static struct unverified_connection *accept_caller(struct tcp_listener *server)
{
    int fd = descriptors_above_stdio(
        accept4(server->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        error_fatal("too many open files for the connections from other nodes; raise ulimit -n");
    if (fd < 0)
        return NULL;
    if (server->caller_count == CALLERS_MAX)
        close(dismiss(server,
                      CONTAINER_OF(server->callers.first, struct unverified_connection, link)));
    struct unverified_connection *caller = memory_zeroed(1, sizeof *caller);
    caller->fd = fd;
    list_append(&server->callers, &caller->link);
    server->caller_count++;
    watch(server, fd, caller);
    return caller;
}

/* Takes the same time wherever they differ. */
static bool is_our_token(const struct tcp_listener *server, const struct token *shown)
{
    unsigned difference = 0;
    for (size_t i = 0; i < TOKEN_SIZE; i++)
        difference |= shown->bytes[i] ^ server->token.bytes[i];
    return difference == 0;
}

static int hear(struct tcp_listener *server, struct unverified_connection *caller,
                struct hello *hello)
{
    ssize_t got = recv(caller->fd, (char *)&caller->hello + caller->received,
                       sizeof *hello - caller->received, 0);
    if (got < 0 && errno == EAGAIN)
        return -1;
    if (got > 0 && (caller->received += got) < sizeof *hello)
        return -1;
    *hello = caller->hello;
    int fd = dismiss(server, caller);
    if (got > 0 && is_our_token(server, &hello->token))
        return fd;
    close(fd);
    return -1;
}

int tcp_listener_admit(struct tcp_listener *server, struct hello *hello)
{
    struct epoll_event event;
    for (int turn = 0; turn < CALLERS_MAX && epoll_wait(server->events, &event, 1, 0) == 1;
         turn++) {
        struct unverified_connection *caller =
            event.data.ptr ? event.data.ptr : accept_caller(server);
        int fd = caller ? hear(server, caller, hello) : -1;
        if (fd >= 0)
            return fd;
    }
    return -1;
}
