#include "mpi/transport/lobby.h"

#include "base/list.h"
#include "base/memory.h"
#include "mpi/core/errors.h"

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

static int listener = -1;
static int events = -1;
static struct token token;
static struct list callers; /* oldest first */
static int caller_count;

static int watch(int fd, struct caller *caller)
{
    return epoll_ctl(events, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.ptr = caller}});
}

int lobby_open(char **address, struct error *err)
{
    listener = address_listen(&token, address, err);
    if (listener < 0)
        return -1;
    /* The kernel keeps callers that have said nothing, which no rank does for long. */
    setsockopt(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){SILENCE_SECONDS}, sizeof(int));
    events = epoll_create1(EPOLL_CLOEXEC);
    if (events < 0 || watch(listener, NULL) < 0)
        return error_from_errno(err, "cannot listen for other nodes");
    return events;
}

/* Returns its descriptor. */
static int dismiss(struct caller *caller)
{
    int fd = caller->fd;
    epoll_ctl(events, EPOLL_CTL_DEL, fd, NULL);
    list_remove(&callers, &caller->link);
    caller_count--;
    free(caller);
    return fd;
}

static struct caller *accept_caller(void)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        error_fatal("too many open files for the connections from other nodes; raise ulimit -n");
    if (fd < 0)
        return NULL;
    if (caller_count == CALLERS_MAX)
        close(dismiss(CONTAINER_OF(callers.first, struct caller, link)));
    struct caller *caller = memory_zeroed(1, sizeof *caller);
    caller->fd = fd;
    list_append(&callers, &caller->link);
    caller_count++;
    watch(fd, caller);
    return caller;
}

/* Takes the same time wherever they differ. */
static bool is_our_token(const struct token *shown)
{
    unsigned difference = 0;
    for (size_t i = 0; i < TOKEN_SIZE; i++)
        difference |= shown->bytes[i] ^ token.bytes[i];
    return difference == 0;
}

static int hear(struct caller *caller, struct hello *hello)
{
    ssize_t got = recv(caller->fd, (char *)&caller->hello + caller->received,
                       sizeof *hello - caller->received, 0);
    if (got < 0 && errno == EAGAIN)
        return -1;
    if (got > 0 && (caller->received += got) < sizeof *hello)
        return -1;
    *hello = caller->hello;
    int fd = dismiss(caller);
    if (got > 0 && is_our_token(&hello->token))
        return fd;
    close(fd);
    return -1;
}

int lobby_admit(struct hello *hello)
{
    struct epoll_event event;
    for (int turn = 0; turn < CALLERS_MAX && epoll_wait(events, &event, 1, 0) == 1; turn++) {
        struct caller *caller = event.data.ptr ? event.data.ptr : accept_caller();
        int fd = caller ? hear(caller, hello) : -1;
        if (fd >= 0)
            return fd;
    }
    return -1;
}
