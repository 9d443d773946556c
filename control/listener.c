#include "control/listener.h"

#include "base/memory.h"
#include "base/text.h"
#include "control/interfaces.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#define RETRY_SECONDS 0.2

enum {
    STRANGERS_MAX = 128,
    SILENCE_SECONDS = 30, /* for which the kernel keeps a caller that says nothing from us */
    ADDRESSES_MAX = 16,
    ACCEPTS_PER_TURN = 32,
};

struct pending_handshake {
    TAILQ_ENTRY(pending_handshake) others;
    struct listener *listener;
    struct handshake *handshake;
};

struct listener {
    struct event_base *loop;
    const struct job_secret *trust;
    listener_callback *callback;
    void *arg;
    int fd;
    struct event *readable;
    struct event *retry;
    struct buffer address;
    TAILQ_HEAD(, pending_handshake) callers; /* oldest first */
    size_t caller_count;
    size_t expected;
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static void drop(struct pending_handshake *caller)
{
    TAILQ_REMOVE(&caller->listener->callers, caller, others);
    caller->listener->caller_count--;
    handshake_destroy(caller->handshake);
    free(caller);
}

static void on_handshake(void *arg, struct handshake *handshake UNUSED,
                         struct connection *connection)
{
    struct listener *listener = ((struct pending_handshake *)arg)->listener;
    drop(arg);
    if (!connection)
        return;
    listener->expected -= listener->expected > 0;
    listener->callback(listener->arg, connection);
}

/* Drops the oldest stranger, or else the oldest caller, which calls again if it is one of ours. */
static void make_room(struct listener *listener)
{
    struct pending_handshake *caller = TAILQ_FIRST(&listener->callers);
    while (caller && !handshake_is_stranger(caller->handshake))
        caller = TAILQ_NEXT(caller, others);
    drop(caller ? caller : TAILQ_FIRST(&listener->callers));
}

static void add_caller(struct listener *listener, int fd)
{
    if (listener->caller_count >= listener->expected + STRANGERS_MAX)
        make_room(listener);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    struct pending_handshake *caller = memory_zeroed(1, sizeof *caller);
    caller->listener = listener;
    caller->handshake = handshake_create(listener->loop, fd, listener->trust,
                                         listener_address(listener), false, on_handshake, caller);
    TAILQ_INSERT_TAIL(&listener->callers, caller, others);
    listener->caller_count++;
}

static void resume(void *arg)
{
    const struct listener *listener = arg;
    event_add(listener->readable, NULL);
}

static void on_readable(void *arg)
{
    struct listener *listener = arg;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0) {
            add_caller(listener, fd);
            continue;
        }
        if (errno != EMFILE && errno != ENFILE)
            return;
        if (listener->caller_count > 0) {
            make_room(listener);
        } else {
            event_del(listener->readable);
            loop_after(listener->retry, RETRY_SECONDS);
        }
        return;
    }
}

/* Link-local addresses would need the caller's name for the interface. */
static bool is_usable(const struct ifaddrs *entry, const char *interface, int family)
{
    const union address *address = (const union address *)entry->ifa_addr;
    if (!address || address->any.sa_family != family || !(entry->ifa_flags & IFF_UP))
        return false;
    if (family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr))
        return false;
    return interfaces_allow(interface, entry);
}

/* Appends our addresses to TEXT, IPv4 first, and returns how many. *FIRST becomes the first. */
static size_t list_addresses(const char *interface, struct buffer *text, union address *first)
{
    static const int families[] = {AF_INET, AF_INET6};
    struct ifaddrs *all = NULL;
    size_t count = 0;
    getifaddrs(&all);
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        socklen_t size = families[i] == AF_INET ? sizeof first->v4 : sizeof first->v6;
        for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
            char host[NI_MAXHOST];
            if (count == ADDRESSES_MAX || !is_usable(entry, interface, families[i]) ||
                getnameinfo(entry->ifa_addr, size, host, sizeof host, NULL, 0, NI_NUMERICHOST) != 0)
                continue;
            if (count++ == 0)
                memcpy(first, entry->ifa_addr, size);
            buffer_printf(text, ",%s", host);
        }
    }
    if (all)
        freeifaddrs(all);
    return count;
}

/* On all addresses of both families, unless ADDRESS is one. */
static int open_socket(union address *address)
{
    const int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
    if (address->any.sa_family != AF_UNSPEC)
        return socket(address->any.sa_family, type, 0);
    int fd = socket(AF_INET6, type, 0);
    address->any.sa_family = fd < 0 ? AF_INET : AF_INET6;
    if (fd < 0)
        return socket(AF_INET, type, 0);
    setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    return fd;
}

/* Ours speak first, so their knock is there when we accept them, and no flood can come between. */
static int listen_at(union address *address, uint32_t port)
{
    int fd = open_socket(address);
    if (fd < 0)
        return -1;
    socklen_t size = address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
    address->v4.sin_port = htons((uint16_t)port); /* where IPv6 has it too */
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){SILENCE_SECONDS}, sizeof(int));
    if (bind(fd, &address->any, size) == 0 && listen(fd, INT32_MAX) == 0 &&
        getsockname(fd, &address->any, &size) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

/* Each port gets a new socket: two jobs can both bind to one, and only listen() tells the loser. */
static int listen_in_range(union address *address, const struct listen_options *options)
{
    const union address wanted = *address;
    for (uint32_t port = options->lowest_port; port <= options->highest_port; port++) {
        *address = wanted;
        int fd = listen_at(address, port);
        if (fd >= 0 || (errno != EADDRINUSE && errno != EACCES))
            return fd;
    }
    return -1;
}

static int open_port(struct listener *listener, const struct listen_options *options,
                     struct error *err)
{
    struct buffer hosts = {0};
    union address first = {.v6 = {0}};
    union address bound = first;
    size_t count = list_addresses(options->interface, &hosts, &first);
    if (count == 0 && *options->interface)
        return error_set(err, "there is no network interface %s with an address",
                         options->interface);
    if (count == 0) {
        buffer_printf(&hosts, ",127.0.0.1");
    } else if (interfaces_name_one(options->interface)) {
        bound = first;
        buffer_resize(&hosts, 1 + strcspn(hosts.data + 1, ","));
    }
    listener->fd = listen_in_range(&bound, options);
    int result = listener->fd < 0 ? -1 : 0;
    if (result < 0 && options->lowest_port)
        error_from_errno(err, "cannot listen on a port from %u to %u (MPIEXEC_PORT_RANGE)",
                         options->lowest_port, options->highest_port);
    else if (result < 0)
        error_from_errno(err, "cannot listen on a port");
    buffer_printf(&listener->address, "%u%s", ntohs(bound.v4.sin_port), hosts.data);
    buffer_free(&hosts);
    return result;
}

struct listener *listener_create(struct event_base *loop, const struct listen_options *options,
                                 const struct job_secret *trust, listener_callback *callback,
                                 void *arg, struct error *err)
{
    struct listener *listener = memory_zeroed(1, sizeof *listener);
    *listener =
        (struct listener){.loop = loop, .trust = trust, .callback = callback, .arg = arg, .fd = -1};
    TAILQ_INIT(&listener->callers);
    if (open_port(listener, options, err) < 0) {
        listener_destroy(listener);
        return NULL;
    }
    listener->readable = loop_watch(loop, listener->fd, on_readable, listener);
    listener->retry = loop_timer(loop, resume, listener);
    return listener;
}

void listener_destroy(struct listener *listener)
{
    if (!listener)
        return;
    for (struct pending_handshake *caller = TAILQ_FIRST(&listener->callers), *next; caller;
         caller = next) {
        next = TAILQ_NEXT(caller, others);
        drop(caller);
    }
    loop_forget(&listener->readable);
    loop_forget(&listener->retry);
    if (listener->fd >= 0)
        close(listener->fd);
    buffer_free(&listener->address);
    free(listener);
}

void listener_expect(struct listener *listener, size_t callers)
{
    listener->expected += callers;
}

const char *listener_address(const struct listener *listener)
{
    return listener->address.data;
}
