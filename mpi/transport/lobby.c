#include "mpi/transport/lobby.h"

#include "base/list.h"
#include "base/memory.h"
#include "mpi/core/errors.h"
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

struct caller {
    struct list_link link;
    int fd;
    size_t received;
    struct hello hello;
};

struct lobby {
    int listener;
    int events;
    struct token token;
    struct list callers; /* oldest first */
    int caller_count;
};

static int watch(const struct lobby *lobby, int fd, struct caller *caller)
{
    return epoll_ctl(lobby->events, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){EPOLLIN, {.ptr = caller}});
}

struct lobby *lobby_open(char address[PEER_ADDRESS_SIZE], struct error *err)
{
    struct token token;
    int listener = address_listen(&token, address, err);
    if (listener < 0)
        return NULL;
    /* The kernel keeps callers that have said nothing, which no rank does for long. */
    setsockopt(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){SILENCE_SECONDS}, sizeof(int));
    struct lobby *lobby = memory_zeroed(1, sizeof *lobby);
    *lobby = (struct lobby){.listener = listener,
                            .events = descriptors_above_stdio(epoll_create1(EPOLL_CLOEXEC)),
                            .token = token};
    if (lobby->events >= 0 && watch(lobby, listener, NULL) == 0)
        return lobby;
    error_from_errno(err, "cannot listen for TCP connections");
    lobby_close(lobby);
    return NULL;
}

int lobby_descriptor(const struct lobby *lobby)
{
    return lobby->events;
}

/* Returns its descriptor. */
static int dismiss(struct lobby *lobby, struct caller *caller)
{
    int fd = caller->fd;
    epoll_ctl(lobby->events, EPOLL_CTL_DEL, fd, NULL);
    list_remove(&lobby->callers, &caller->link);
    lobby->caller_count--;
    free(caller);
    return fd;
}

void lobby_close(struct lobby *lobby)
{
    for (struct list_link *link = lobby->callers.first, *next; link; link = next) {
        next = link->next;
        close(dismiss(lobby, CONTAINER_OF(link, struct caller, link)));
    }
    /* A process that we have forked may have the listener too. */
    shutdown(lobby->listener, SHUT_RDWR);
    close(lobby->listener);
    if (lobby->events >= 0)
        close(lobby->events);
    free(lobby);
}

static struct caller *accept_caller(struct lobby *lobby)
{
    int fd =
        descriptors_above_stdio(accept4(lobby->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        error_fatal("too many open files for the connections from other nodes; raise ulimit -n");
    if (fd < 0)
        return NULL;
    if (lobby->caller_count == CALLERS_MAX)
        close(dismiss(lobby, CONTAINER_OF(lobby->callers.first, struct caller, link)));
    struct caller *caller = memory_zeroed(1, sizeof *caller);
    caller->fd = fd;
    list_append(&lobby->callers, &caller->link);
    lobby->caller_count++;
    watch(lobby, fd, caller);
    return caller;
}

/* Takes the same time wherever they differ. */
static bool is_our_token(const struct lobby *lobby, const struct token *shown)
{
    unsigned difference = 0;
    for (size_t i = 0; i < TOKEN_SIZE; i++)
        difference |= shown->bytes[i] ^ lobby->token.bytes[i];
    return difference == 0;
}

static int hear(struct lobby *lobby, struct caller *caller, struct hello *hello)
{
    ssize_t got = recv(caller->fd, (char *)&caller->hello + caller->received,
                       sizeof *hello - caller->received, 0);
    if (got < 0 && errno == EAGAIN)
        return -1;
    if (got > 0 && (caller->received += got) < sizeof *hello)
        return -1;
    *hello = caller->hello;
    int fd = dismiss(lobby, caller);
    if (got > 0 && is_our_token(lobby, &hello->token))
        return fd;
    close(fd);
    return -1;
}

int lobby_admit(struct lobby *lobby, struct hello *hello)
{
    struct epoll_event event;
    for (int turn = 0; turn < CALLERS_MAX && epoll_wait(lobby->events, &event, 1, 0) == 1; turn++) {
        struct caller *caller = event.data.ptr ? event.data.ptr : accept_caller(lobby);
        int fd = caller ? hear(lobby, caller, hello) : -1;
        if (fd >= 0)
            return fd;
    }
    return -1;
}
