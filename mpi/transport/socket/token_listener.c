#include "mpi/transport/socket/token_listener.h"

#include "base/list.h"
#include "base/memory.h"
#include "base/stdio_guard.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    UNVERIFIED_MAX = 128,
};

struct unverified_connection {
    struct list_link link;
    int fd;
    size_t received;
    struct hello hello;
};

struct token_listener {
    int listener;
    int events;
    struct token token;
    struct list clients; /* oldest first */
    int client_count;
};

static int watch(const struct token_listener *server, int fd, struct unverified_connection *client)
{
    return epoll_ctl(server->events, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){EPOLLIN, {.ptr = client}});
}

struct token_listener *token_listener_open(char address[PEER_ADDRESS_SIZE], struct error *err)
{
    struct token token;
    int listener = address_listen(&token, address, err);
    if (listener < 0)
        return NULL;
    socket_defer_accept(listener);
    struct token_listener *server = memory_zeroed(1, sizeof *server);
    *server =
        (struct token_listener){.listener = listener,
                                .events = descriptors_above_stdio(epoll_create1(EPOLL_CLOEXEC)),
                                .token = token};
    if (server->events >= 0 && watch(server, listener, NULL) == 0)
        return server;
    error_from_errno(err, "cannot listen for TCP connections");
    token_listener_close(server);
    return NULL;
}

int token_listener_descriptor(const struct token_listener *server)
{
    return server->events;
}

int token_listener_socket(const struct token_listener *server)
{
    return server->listener;
}

int token_listener_backlog(const struct token_listener *server)
{
    /* This is what the field means for a listener. */
    struct tcp_info info = {0};
    getsockopt(server->listener, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info.tcpi_sacked ? (int)info.tcpi_sacked : SOMAXCONN;
}

/* Returns its descriptor. */
static int remove_client(struct token_listener *server, struct unverified_connection *client)
{
    int fd = client->fd;
    epoll_ctl(server->events, EPOLL_CTL_DEL, fd, NULL);
    list_remove(&server->clients, &client->link);
    server->client_count--;
    free(client);
    return fd;
}

void token_listener_close(struct token_listener *server)
{
    for (struct list_link *link = server->clients.first, *next; link; link = next) {
        next = link->next;
        close(remove_client(server, CONTAINER_OF(link, struct unverified_connection, link)));
    }
    /* A process that we have forked may have the listener too. */
    shutdown(server->listener, SHUT_RDWR);
    close(server->listener);
    if (server->events >= 0)
        close(server->events);
    free(server);
}

static struct unverified_connection *accept_client(struct token_listener *server)
{
    int fd = socket_accept(server->listener);
    if (fd < 0)
        return NULL;
    if (server->client_count == UNVERIFIED_MAX)
        close(remove_client(
            server, CONTAINER_OF(server->clients.first, struct unverified_connection, link)));
    struct unverified_connection *client = memory_zeroed(1, sizeof *client);
    client->fd = fd;
    list_append(&server->clients, &client->link);
    server->client_count++;
    watch(server, fd, client);
    return client;
}

/* Takes the same time wherever they differ. */
static bool is_our_token(const struct token_listener *server, const struct token *shown)
{
    unsigned difference = 0;
    for (size_t i = 0; i < TOKEN_SIZE; i++)
        difference |= shown->bytes[i] ^ server->token.bytes[i];
    return difference == 0;
}

static int read_hello(struct token_listener *server, struct unverified_connection *client,
                      struct hello *hello)
{
    ssize_t got = recv(client->fd, (char *)&client->hello + client->received,
                       sizeof *hello - client->received, 0);
    if (got < 0 && errno == EAGAIN)
        return -1;
    if (got > 0 && (client->received += got) < sizeof *hello)
        return -1;
    *hello = client->hello;
    int fd = remove_client(server, client);
    if (got > 0 && is_our_token(server, &hello->token))
        return fd;
    close(fd);
    return -1;
}

int token_listener_admit(struct token_listener *server, struct hello *hello)
{
    struct epoll_event event;
    for (int turn = 0; turn < UNVERIFIED_MAX && epoll_wait(server->events, &event, 1, 0) == 1;
         turn++) {
        struct unverified_connection *client =
            event.data.ptr ? event.data.ptr : accept_client(server);
        if (!client && (errno == EMFILE || errno == ENFILE))
            return LISTENER_NO_DESCRIPTOR;
        int fd = client ? read_hello(server, client, hello) : -1;
        if (fd >= 0)
            return fd;
    }
    return LISTENER_EMPTY;
}
