#include "base/socket.h"

#include "base/stdio_guard.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>

enum {
    IPV4_OFFSET = 12, /* in a mapped address */
    DEFER_SECONDS = 30,
    KEEPALIVE_SECONDS = 60,
};

union socket_address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

struct in6_addr socket_host_of(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return ((const struct sockaddr_in6 *)address)->sin6_addr;
    struct in6_addr host = HOST_LOOPBACK;
    const struct in_addr *ipv4 = &((const struct sockaddr_in *)address)->sin_addr;
    memcpy(&host.s6_addr[IPV4_OFFSET], ipv4, sizeof *ipv4);
    return host;
}

struct host_text socket_host_text(struct in6_addr host)
{
    struct host_text result;
    if (IN6_IS_ADDR_V4MAPPED(&host))
        inet_ntop(AF_INET, &host.s6_addr[IPV4_OFFSET], result.text, sizeof result.text);
    else
        inet_ntop(AF_INET6, &host, result.text, sizeof result.text);
    return result;
}

bool socket_parse_host(const char *text, struct in6_addr *host)
{
    *host = HOST_LOOPBACK;
    return inet_pton(AF_INET, text, &host->s6_addr[IPV4_OFFSET]) == 1 ||
           inet_pton(AF_INET6, text, host) == 1;
}

int socket_parse_ports(const char *text, struct port_range *range, struct error *err)
{
    size_t first = strcspn(text, ":-,");
    if (!text[first] || !bytes_to_number((struct bytes){text, first}, UINT16_MAX, &range->lowest) ||
        !text_to_number(text + first + 1, UINT16_MAX, &range->highest) ||
        range->lowest > range->highest)
        return error_set(err, "'%s' is not a range of ports such as 50000:50100",
                         text_excerpt(bytes_of(text)).text);
    return 0;
}

static union socket_address address_of(struct in6_addr host, uint16_t port)
{
    if (!IN6_IS_ADDR_V4MAPPED(&host))
        return (union socket_address){.ipv6 = {AF_INET6, htons(port), .sin6_addr = host}};
    union socket_address address = {.ipv4 = {.sin_family = AF_INET, .sin_port = htons(port)}};
    memcpy(&address.ipv4.sin_addr, &host.s6_addr[IPV4_OFFSET], sizeof address.ipv4.sin_addr);
    return address;
}

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

static int prepare(int fd)
{
    fd = descriptors_above_stdio(fd);
    if (fd >= 0)
        set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    return fd;
}

static int open_socket(const union socket_address *address)
{
    return prepare(socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

static int close_after_failure(int fd)
{
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

int socket_bind(struct in6_addr host, uint16_t *port)
{
    union socket_address address = address_of(host, *port);
    int fd = open_socket(&address);
    if (fd < 0 && IN6_IS_ADDR_UNSPECIFIED(&host)) {
        address.any.sa_family = AF_INET; /* this kernel has no IPv6 */
        fd = open_socket(&address);
    }
    if (fd < 0)
        return -1;
    if (address.any.sa_family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    /* The connections of an earlier job may linger on a port of the range. */
    if (*port)
        set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    socklen_t size = sizeof address;
    if (bind(fd, &address.any, size) < 0 || getsockname(fd, &address.any, &size) < 0)
        return close_after_failure(fd);
    *port = ntohs(address.ipv4.sin_port); /* which lies in the same place in both families */
    return fd;
}

static int listen_at(struct in6_addr host, uint16_t *port)
{
    int fd = socket_bind(host, port);
    return fd >= 0 && listen(fd, INT32_MAX) < 0 ? close_after_failure(fd) : fd;
}

/* Each port gets a new socket: two processes can bind to one, and only listen() tells the loser. */
int socket_listen(struct in6_addr host, struct port_range range, uint16_t *port)
{
    for (uint32_t next = range.lowest; next <= range.highest; next++) {
        *port = (uint16_t)next;
        int fd = listen_at(host, port);
        if (fd >= 0 || (errno != EADDRINUSE && errno != EACCES))
            return fd;
    }
    return -1;
}

void socket_defer_accept(int listener)
{
    set_option(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, DEFER_SECONDS);
}

int socket_accept(int listener)
{
    return prepare(accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

int socket_set_congestion_control(int fd, const char *name)
{
    return setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, name, strlen(name));
}

int socket_connect(struct in6_addr host, uint16_t port, const char *congestion_control)
{
    union socket_address address = address_of(host, port);
    int fd = open_socket(&address);
    if (fd >= 0 && congestion_control)
        socket_set_congestion_control(fd, congestion_control);
    if (fd >= 0 && connect(fd, &address.any, sizeof address) < 0 && errno != EINPROGRESS)
        return close_after_failure(fd);
    return fd;
}

void socket_keep_alive(int fd)
{
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS);
}
